// The names of a classifier's classes, in tfvk's config.json and in Hugging Face's.
#pragma once

#include "blocks/task.h"
#include "io/json.h"

// As Hugging Face's config gives it.
tfvk_status their_class_count(const json_t *config, uint32_t *count, tfvk_error *err);

// An array with a text for each class; NULL if the config names none.
tfvk_status class_names_read(const json_t *config, const tfvk_settings *s, json_t **names,
                             tfvk_error *err);

void class_names_export(const json_t *names, const tfvk_settings *s, json_t *their_config);

// Its number, if there are no names. The caller releases it.
json_t *class_name(const json_t *names, size_t index);
