// Hugging Face's config.json, to and from a block, by the tables of its plugin.
#pragma once

#include "base/listener.h"
#include "model/blueprint.h"

// By model_type and then by architecture, among all the plugins.
tfvk_status family_find(const catalog *c, const json_t *config, const plugin **owner,
                        const tfvk_family **out, tfvk_error *err);

// The family of the same type that has a classifier's head; or else `f`.
const tfvk_family *family_for_classifier(const plugin *owner, const tfvk_family *f);

// Warns of keys that the family does not know. Free the blueprint whether or not this succeeds.
tfvk_status family_read_config(const plugin *owner, const tfvk_family *f, const json_t *config,
                               listener *warnings, blueprint *out, tfvk_error *err);

// The keys that ask for training of a kind that tfvk does not do, with their values; or "".
label family_training_keys(const tfvk_family *f, const json_t *config);

// Replaces the config of a model that also sees images by that of its text part, if tfvk reads
// that.
void family_take_text_part(const catalog *c, json_t **config);

// The first of the block's families that can state this model, or else why none can.
tfvk_status family_write_config(const blueprint *b, const tfvk_family **f, json_t **out,
                                tfvk_error *err);

// Where a value is translated as "theirs=ours", or is the same for both.
label their_value(const char *values, uint32_t index);
label our_value(const char *values, uint32_t index);
