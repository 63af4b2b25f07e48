#include "config/request.h"

#include "base/spelling.h"
#include "blocks/settings.h"
#include "config/run_options.h"

static bool setting_at(size_t index, label *name, option *out)
{
    static const char *const values[] = {
        [SETTING_SIZE] = "N", [SETTING_SWITCH] = "true|false", [SETTING_NUMBER] = "X"};
    if (index == SETTING_COUNT)
        return false;
    const setting *s = &all_settings[index];
    *name = with_dashes(s->name);
    *out = (option){
        .name = name->text, .value = s->choices ? s->choices : values[s->kind], .help = s->help};
    return true;
}

bool option_at(const option_group *group, size_t index, label *name, option *out)
{
    if (!group->options && !group->places)
        return setting_at(index, name, out);
    for (const option *own = group->options; own && own->name; own++) {
        *out = *own;
        if (index-- == 0)
            return true;
    }
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++) {
        const run_option *row = &run_option_table[id];
        if (!(row->place & group->places) || index-- > 0)
            continue;
        *name = run_option_name(id);
        *out = (option){.name = name->text,
                        .value = row->takes,
                        .help = row->help,
                        .repeats = row->type == TYPE_TEXTS,
                        .usual = row->usual};
        return true;
    }
    return false;
}

static tfvk_status add_option(request *req, const option *o, const char *value, tfvk_error *err)
{
    if (!o->value && value)
        return FAIL_INPUT(err, "--%s takes no value", o->name);
    if (o->value && (!value || (!*value && strcmp(o->value, "TEXT") != 0)))
        return FAIL_INPUT(err, "--%s needs a value", o->name);
    if (o->value && !o->repeats && option_text(req, o->name))
        return FAIL_INPUT(err, "--%s is given twice, as '%s' and '%s'; give it once", o->name,
                          option_text(req, o->name), value);
    const char *name = arena_format(&req->memory, "%s", o->name);
    return name && LIST_PUSH(&req->memory, req->given,
                             (argument){.name = name, .value = value ? value : ""})
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static tfvk_status take_option(request *req, const tfvk_argument *a, tfvk_error *err)
{
    label name;
    option o;
    ARRAY_EACH (group, req->command->groups, COUNT_OF(req->command->groups))
        for (size_t i = 0; group->title && option_at(group, i, &name, &o); i++)
            if (names_match(o.name, a->name))
                return add_option(req, &o, a->value, err);
    return FAIL_INPUT(err, "%s has no option --%s", req->command->name, a->name);
}

static tfvk_status take_operand(request *req, const char *text, tfvk_error *err)
{
    const command *c = req->command;
    if (!text)
        return FAIL_INPUT(err, "an argument has neither a name nor a value");
    if (!c->operands || (req->operands.count && !text_ends_with(c->operands, "...")))
        return FAIL_INPUT(err, "unexpected argument '%s'; %s takes %s%s beside its options", text,
                          c->name, c->operands ? "one " : "none", c->operands ? c->operands : "");
    return LIST_PUSH(&req->memory, req->operands, text) ? TFVK_OK : FAIL_MEMORY(err);
}

// The examples are command lines.
static tfvk_status with_example(const request *req, tfvk_status status, tfvk_error *err)
{
    if (spells_as_flags())
        error_append(err, ", as in: %s", req->command->example);
    return status;
}

// A preset that is a paper's recipe also has the flags of its training.
static void take_presets_flags(request *req)
{
    static const struct {
        const char *preset;
        tfvk_argument flag;
        const char *rivals; // Flags that stand in for it.
    } rows[] = {
        {"he-hofmann", {"init-std", "0.02"}},
        {"he-hofmann", {"lr", "1e-3"}},
        {"he-hofmann", {"min-lr", "0"}},
        {"he-hofmann", {"beta2", "0.999"}},
        {"he-hofmann", {"schedule", "linear"}},
        {"he-hofmann", {"warmup-share", "0.05"}, "warmup"},
        {"he-hofmann", {"epochs", "1"}, "steps|seconds"},
    };
    const char *preset = option_text(req, "preset");
    ARRAY_EACH (row, rows, COUNT_OF(rows)) {
        bool applies = preset && names_match(preset, row->preset);
        LIST_EACH (a, req->given)
            applies &= !row->rivals || !is_choice(a->name, row->rivals);
        if (applies) // This fails if it is given already, or if the command has no such flag.
            take_option(req, &row->flag, &(tfvk_error){0});
    }
}

tfvk_status request_take_arguments(request *req, const tfvk_argument *arguments, size_t count,
                                   tfvk_error *err)
{
    ARRAY_EACH (a, arguments, count)
        TRY(a->name ? take_option(req, a, err) : take_operand(req, a->value, err));
    req->typed_count = req->given.count;
    take_presets_flags(req);
    if (req->command->operands && !req->operands.count)
        return with_example(req, FAIL_INPUT(err, "%s is missing", req->command->operands), err);
    return TFVK_OK;
}

const char *option_text(const request *req, const char *name)
{
    const char *value = NULL;
    LIST_EACH (a, req->given)
        value = names_match(a->name, name) ? a->value : value;
    return value;
}

tfvk_status option_texts(const request *req, const char *name, arena *memory, name_list *out,
                         tfvk_error *err)
{
    *out = (name_list){0};
    LIST_EACH (a, req->given)
        if (names_match(a->name, name) && !LIST_PUSH(memory, *out, a->value))
            return FAIL_MEMORY(err);
    return TFVK_OK;
}

tfvk_status option_integer(const request *req, const char *name, int64_t min, int64_t max,
                           uint64_t *value, tfvk_error *err)
{
    const char *text = option_text(req, name);
    int64_t parsed = (int64_t)*value;
    if (text)
        TRY_IN(parse_integer(text, min, max, &parsed, err), err, "--%s", name);
    *value = (uint64_t)parsed;
    return TFVK_OK;
}

tfvk_status option_number(const request *req, const char *name, double min, double max,
                          double *value, tfvk_error *err)
{
    const char *text = option_text(req, name);
    if (text)
        TRY_IN(parse_number(text, min, max, value, err), err, "--%s", name);
    return TFVK_OK;
}

tfvk_status option_choice(const request *req, const char *name, const char *choices,
                          uint32_t *value, tfvk_error *err)
{
    const char *text = option_text(req, name);
    if (text)
        TRY_IN(parse_choice(text, choices, value, err), err, "--%s", name);
    return TFVK_OK;
}

tfvk_status option_output(const request *req, const char *name, tfvk_error *err)
{
    const char *file = option_text(req, name);
    output_file trial = {0};
    if (file)
        TRY_IN(file_create(file, &trial, err), err, "--%s", name);
    file_discard(&trial);
    return TFVK_OK;
}

tfvk_status refuse_together(const request *req, const char *first, const char *second,
                            tfvk_error *err)
{
    if (option_text(req, first) && option_text(req, second))
        return FAIL_INPUT(err, "--%s cannot be used with --%s", second, first);
    return TFVK_OK;
}

tfvk_status require_option(const request *req, const char *name, tfvk_error *err)
{
    return option_text(req, name)
               ? TFVK_OK
               : with_example(req, FAIL_INPUT(err, "--%s is missing", name), err);
}

json_t *options_json(const request *req, const char *left_out)
{
    json_t *given = json_object();
    LIST_EACH (a, req->given)
        if (!is_choice(a->name, left_out))
            json_object_set_new(given, text_format("--%s", a->name).text, json_text(a->value));
    return given;
}
