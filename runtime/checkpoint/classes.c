#include "checkpoint/classes.h"

tfvk_status their_class_count(const json_t *config, uint32_t *count, tfvk_error *err)
{
    const json_t *given = json_object_get(config, "num_labels");
    const size_t named = json_object_size(json_object_get(config, "id2label"));
    int64_t number = named ? (int64_t)MIN(named, MAX_CLASSES + 1) : USUAL_CLASSES;
    if (given)
        TRY_IN(parse_integer(json_brief(given).text, 1, MAX_CLASSES, &number, err), err,
               "num_labels");
    *count = (uint32_t)number;
    const char *problem = json_text_at(config, "problem_type");
    if (*problem &&
        strcmp(problem, number == 1 ? "regression" : "single_label_classification") != 0)
        return FAIL_INPUT(
            err, "its problem_type is %s with %u labels, and tfvk gives one class or one number",
            problem, *count);
    return TFVK_OK;
}

tfvk_status class_names_read(const json_t *config, const tfvk_settings *s, json_t **names,
                             tfvk_error *err)
{
    const json_t *ours = json_object_get(config, "labels"),
                 *theirs = json_object_get(config, "id2label");
    *names = NULL;
    if (s->classes < 2 || (!ours && !json_object_size(theirs)))
        return TFVK_OK;
    *names = json_array();
    for (uint32_t i = 0; i < s->classes; i++) {
        json_t *name =
            ours ? json_array_get(ours, i) : json_object_get(theirs, text_format("%u", i).text);
        if (!json_is_string(name) || json_array_size(ours) + json_object_size(theirs) != s->classes)
            return FAIL_INPUT(err, "%s does not have a text for each of the %u classes",
                              ours ? "labels" : "id2label", s->classes);
        json_array_append(*names, name);
    }
    return TFVK_OK;
}

json_t *class_name(const json_t *names, size_t index)
{
    return names ? json_incref(json_array_get(names, index))
                 : json_string(text_format("%zu", index).text);
}

void class_names_export(const json_t *names, const tfvk_settings *s, json_t *their_config)
{
    json_t *by_id = json_object(), *by_name = json_object();
    for (uint32_t i = 0; i < s->classes; i++) {
        json_t *name = class_name(names, i);
        json_object_set_new(by_name, json_string_value(name), json_count(i));
        json_object_set_new(by_id, text_format("%u", i).text, name);
    }
    json_object_update_new(
        their_config,
        json_pack("{s:o, s:o, s:s}", "id2label", by_id, "label2id", by_name, "problem_type",
                  gives_number(s) ? "regression" : "single_label_classification"));
}
