#include "report/findings.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_RESULTS = 10000 };

estimate estimate_at(const json_t *object, const char *key)
{
    const json_t *pair = json_object_get(object, text_format("%s_interval", key).text);
    const json_t *low = json_array_get(pair, 0), *high = json_array_get(pair, 1);
    const bool given = json_is_number(low) && json_is_number(high);
    return (estimate){.value = json_number_at(object, key),
                      .low = given ? json_number_value(low) : NAN,
                      .high = given ? json_number_value(high) : NAN};
}

path settings_summary(const json_t *settings)
{
    path summary = {""};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)settings, key, value)
        summary = path_format("%s%s%s=%s", summary.text, *summary.text ? " " : "", key,
                              json_brief(value).text);
    return summary;
}

// Results of 0.1 have KEY_verdict in place of KEY_conclusion.
bool is_baseline_of(const measurement *m, const char *key)
{
    const char *said = json_text_at(m->json, text_format("%s_conclusion", key).text);
    return !strcmp(*said ? said : json_text_at(m->json, text_format("%s_verdict", key).text),
                   "baseline");
}

// `keys` are separated by bars. JSON_REAL stands for any number.
static tfvk_status require(const json_t *object, const char *keys, json_type type, tfvk_error *err)
{
    static const char *const kinds[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "text",
                                        [JSON_REAL] = "a number"};
    for (bytes rest = bytes_of(keys); rest.size;) {
        const bytes key = take_until(&rest, '|');
        const json_t *value = json_object_getn(object, (const char *)key.data, key.size);
        if (!value || (json_is_number(value) ? JSON_REAL : json_typeof(value)) != type)
            return FAIL_INPUT(err, "%.*s must be %s, and is %s", (int)key.size,
                              (const char *)key.data, kinds[type], json_brief(value).text);
    }
    return TFVK_OK;
}

static tfvk_status check_subject(const json_t *result, tfvk_error *err)
{
    TRY(require(result, "spec|precision", JSON_STRING, err));
    TRY(require(result, "config|device", JSON_OBJECT, err));
    TRY_IN(require(json_object_get(result, "device"), "name|vendor|type|driver", JSON_STRING, err),
           err, "device");
    return require(result, "parameters", JSON_REAL, err);
}

static tfvk_status check_measurement(const json_t *result, tfvk_error *err)
{
    const json_t *workload = json_object_get(result, "workload");
    TRY(check_subject(result, err));
    TRY(require(result, "mode|status", JSON_STRING, err));
    TRY(require(result, "step_seconds|parts|kernels", JSON_ARRAY, err));
    TRY(require(result, "workload", JSON_OBJECT, err));
    TRY_IN(require(workload, "name", JSON_STRING, err), err, "workload");
    TRY_IN(require(workload, "version|batch|length", JSON_REAL, err), err, "workload");
    TRY_IN(require(workload, "changes", JSON_OBJECT, err), err, "workload");
    return TFVK_OK;
}

static tfvk_status check_times(const measurement *m, tfvk_error *err)
{
    const estimate times[] = {m->speed, m->step_seconds};
    for (const estimate *e = times; e < times + COUNT_OF(times); e++)
        if (!(e->low > 0 && e->low <= e->value && e->value <= e->high))
            return FAIL_INPUT(err, "its %s is not a positive number within its interval",
                              e == times ? "tokens_per_second" : "median_step_seconds");
    return TFVK_OK;
}

static bool have_same(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static const char *name_workload(arena *memory, const json_t *workload)
{
    const path changes = settings_summary(json_object_get(workload, "changes"));
    return arena_format(memory, "%s v%.0f%s%s, %.0f x %.0f tokens", json_text_at(workload, "name"),
                        json_number_at(workload, "version"), *changes.text ? " with " : "",
                        changes.text, json_number_at(workload, "batch"),
                        json_number_at(workload, "length"));
}

// Losses compare only on the same tokens, after as many of them.
static const char *name_course(arena *memory, const json_t *recipe)
{
    const char *data = own_name(json_text_at(recipe, "data"));
    const char *unit = json_object_get(recipe, "seconds")  ? "seconds"
                       : json_object_get(recipe, "epochs") ? "epochs"
                                                           : "steps";
    const double rows = strtod(json_text_at(recipe, "batch"), NULL) *
                        strtod(json_text_at(recipe, "accumulate"), NULL);
    const char *length = json_text_at(recipe, unit);
    return arena_format(memory, "%s (%.8s), %s %.*s, %.0f rows in a step", data,
                        json_text_at(recipe, "data_hash"), length,
                        (int)strlen(unit) - !strcmp(length, "1"), unit, rows);
}

static tfvk_status add_named(findings *all, measurement m, measurement_list *list, tfvk_error *err)
{
    const path varied = settings_summary(json_object_get(m.json, "varied"));
    m.model = arena_format(&all->memory, "%s%s%s", json_text_at(m.json, "spec"),
                           *varied.text ? " " : "", varied.text);
    m.mode = json_text_at(m.json, "mode");
    m.precision = json_text_at(m.json, "precision");
    char *config = json_dumps(json_object_get(m.json, "config"), JSON_COMPACT | JSON_SORT_KEYS);
    m.config = config ? arena_format(&all->memory, "%s", config) : NULL;
    free(config);
    return m.config && m.model && m.workload && LIST_PUSH(&all->memory, *list, m)
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static tfvk_status add_sweep_result(findings *all, json_t *result, tfvk_error *err)
{
    TRY(check_subject(result, err));
    TRY(require(result, "runs|rates", JSON_ARRAY, err));
    TRY(require(result, "lr", JSON_REAL, err));
    TRY_IN(require(json_object_get(result, "recipe"), "data_hash", JSON_STRING, err), err,
           "recipe");
    return add_named(
        all,
        (measurement){.json = result,
                      .workload = name_course(&all->memory, json_object_get(result, "recipe"))},
        json_object_get(result, "equal") ? &all->compared : &all->sweeps, err);
}

static tfvk_status add_log(findings *all, json_t *result, tfvk_error *err)
{
    TRY(require(result, "steps|validations", JSON_ARRAY, err));
    return LIST_PUSH(&all->memory, all->logs, result) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status add_count(findings *all, json_t *result, tfvk_error *err)
{
    TRY(require(result, "spec", JSON_STRING, err));
    TRY(require(result, "parameters", JSON_REAL, err));
    TRY_IN(require(json_object_get(result, "config"), "layers|d_model", JSON_REAL, err), err,
           "config");
    return LIST_PUSH(&all->memory, all->counts, result) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status add_measurement(findings *all, json_t *result, tfvk_error *err)
{
    TRY(check_measurement(result, err));
    measurement m = {
        .json = result,
        .workload = name_workload(&all->memory, json_object_get(result, "workload")),
        .timed = !strcmp(json_text_at(result, "status"), "ok"),
        .speed = estimate_at(result, "tokens_per_second"),
        .step_seconds = estimate_at(result, "median_step_seconds"),
    };
    if (m.timed)
        TRY(check_times(&m, err));
    else
        m.speed = m.step_seconds = (estimate){.value = NAN, .low = NAN, .high = NAN};
    return add_named(all, m, &all->measurements, err);
}

static tfvk_status check_file(const json_t *file, tfvk_error *err)
{
    const char *made_by = json_text_at(file, "command");
    TRY(json_check_version(file, RESULTS_FORMAT_VERSION, err));
    if (!*made_by || !json_array_size(json_object_get(file, "results")))
        return FAIL_INPUT(err, "not a tfvk result file: it lacks a command or results");
    if (!is_choice(made_by, "bench|sweep|compare|params|report"))
        return FAIL_INPUT(err,
                          "it holds results of `tfvk %s`; a report is made from those of `tfvk "
                          "bench`, `sweep`, `compare` and `params`, or from a run's folder",
                          made_by);
    return TFVK_OK;
}

tfvk_status findings_add(findings *all, const json_t *file, tfvk_error *err)
{
    TRY(check_file(file, err));
    json_t *results = json_object_get(file, "results");
    all->results = all->results ? all->results : json_array();
    if (json_array_extend(all->results, results) != 0)
        return FAIL_MEMORY(err);
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result)
        TRY_IN((json_object_get(result, "runs")      ? add_sweep_result
                : json_object_get(result, "run")     ? add_log
                : json_object_get(result, "tensors") ? add_count
                                                     : add_measurement)(all, result, err),
               err, "result %zu is damaged", i + 1);
    return TFVK_OK;
}

tfvk_status findings_parse(findings *all, bytes content, tfvk_error *err)
{
    TRY(decode_text(&all->memory, &content, err));
    if (json_array_size(all->results) + json_count_objects(content, 2) > MAX_RESULTS)
        return FAIL_INPUT(err, "with it, the results pass the limit of %d in one report",
                          MAX_RESULTS);
    json_t *file;
    TRY(json_parse_object(content, &file, err));
    const tfvk_status status = findings_add(all, file, err);
    json_decref(file);
    return status;
}

void findings_free(findings *all)
{
    json_decref(all->results);
    arena_free(&all->memory);
    *all = (findings){0};
}

bool are_comparable(const measurement *a, const measurement *b)
{
    return !strcmp(a->mode, b->mode) && !strcmp(a->precision, b->precision) &&
           (*a->mode ? have_same(a->json, b->json, "workload") : !strcmp(a->workload, b->workload));
}
