#include "job/results.h"

#include "report/findings.h"

#include <math.h>
#include <stdlib.h>

void set_estimate(json_t *object, const char *key, estimate e)
{
    json_object_set_new(object, key, json_number(e.value));
    json_object_set_new(object, text_format("%s_interval", key).text,
                        json_pack("[oo]", json_number(e.low), json_number(e.high)));
}

json_t *results_json(const request *req, json_t *results)
{
    json_t *whole = json_pack("{s:s, s:i, s:s}", "tfvk", TFVK_VERSION, "format_version",
                              RESULTS_FORMAT_VERSION, "command", req->command->name);
    json_object_update(whole, req->provenance);
    json_object_set(whole, "results", results);
    return whole;
}

void tell_json(listener *l, uint32_t kind, json_t *object)
{
    char *text = l && l->callback.hear ? json_dumps(object, JSON_COMPACT | JSON_DIGITS) : NULL;
    if (text)
        tell_event(l, kind, bytes_of(text));
    free(text);
    json_decref(object);
}

void tell_step(listener *l, uint64_t step, uint64_t steps, double loss, double aux_loss)
{
    json_t *event = json_pack("{s:o, s:o, s:o}", "step", json_count(step), "steps",
                              json_count(steps), "loss", json_number(loss));
    if (!isnan(aux_loss))
        json_object_set_new(event, "aux_loss", json_number(aux_loss));
    tell_json(l, TFVK_EVENT_STEP, event);
}

void add_result(const request *req, json_t *results, json_t *result)
{
    json_array_append(results, result);
    tell_json(req->listener, TFVK_EVENT_RESULT, result);
}
