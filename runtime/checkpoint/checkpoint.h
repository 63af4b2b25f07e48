// A model on disk: a folder with config.json and model.safetensors, tfvk's or Hugging Face's.
#pragma once

#include "base/folder.h"
#include "checkpoint/origins.h"
#include "model/model.h"

enum { CHECKPOINT_FORMAT_VERSION = 1 };

// The contents of config.json.
json_t *config_json(const blueprint *b);

// A config names its block, which must be in the catalog: it can never make tfvk load a path.
// `from` is set for a config of Hugging Face's.
tfvk_status config_parse(const json_t *config, catalog *c, listener *warnings, blueprint *out,
                         const tfvk_family **from, tfvk_error *err);

// Zero is a closed checkpoint.
typedef struct checkpoint {
    blueprint blueprint;
    safetensors tensors;
    origin *origins;           // By parameter.
    const tfvk_family *family; // NULL for tfvk's own.
    json_t *generation;        // As generation_read gives it.
    json_t *class_names;       // As class_names_read gives them.
    json_t *trained_on;        // The marks of the files; or NULL.
    framing framing;
    uint64_t steps;      // Of training, if its block reads them.
    bool has_new_head;   // A classifier's, which the tensors lack.
    label training_keys; // As family_training_keys gives them.
    // The model that it was made from, which has the tensors that this one lacks; or NULL.
    struct checkpoint *base;
    bool owns_base, is_peft_adapter;
    json_t *base_identity; // Its "name" as it was typed, its "path", and the "hash" of its tensors.
    path name;             // As it was typed.
    path folder;
    arena memory;
} checkpoint;

// `folder` may be a model's name in Hugging Face's cache.
// Checks that the tensors are the blueprint's, and warns if the block has changed. `block`, as
// --block takes it, supplies the plugin that the checkpoint names; or is NULL. Close it whether or
// not this succeeds.
tfvk_status checkpoint_open(const char *folder, const char *block, catalog *c, listener *warnings,
                            checkpoint *out, tfvk_error *err);
void checkpoint_close(checkpoint *saved);

// Its two steps. Between them, an encoder may be given a new head.
typedef struct checkpoint_source {
    const char *folder, *block;
    const char *base; // Where its base is now, if that has moved; or NULL.
    bool may_lack_base;
    uint32_t depth; // How many checkpoints have it as their base.
} checkpoint_source;
tfvk_status checkpoint_open_config(checkpoint_source source, catalog *c, listener *warnings,
                                   checkpoint *out, tfvk_error *err);
tfvk_status checkpoint_make_classifier(checkpoint *saved, uint32_t classes, tfvk_error *err);
tfvk_status checkpoint_open_tensors(checkpoint *saved, listener *warnings, tfvk_error *err);

// A new head is drawn from the seed.
tfvk_status checkpoint_load(const checkpoint *saved, const model *m, uint64_t seed,
                            tfvk_error *err);

// What tokenizer_open should be given: the one that the user named, or the checkpoint's own, or
// bytes. Either of the first two may be NULL.
tfvk_status choose_tokenizer(const checkpoint *saved, const char *given, const char **out,
                             tfvk_error *err);

// These take a safetensors file, with a tensor for each parameter that has the part.
tfvk_status weights_read(const model *m, const char *file, tfvk_error *err);
tfvk_status moments_read(const model *m, bank_part part, const char *file, tfvk_error *err);

// The weights of the same model, or of the encoder that a classifier is made from.
tfvk_status parameters_read_pretrained(const model *m, const char *file, tfvk_error *err);
tfvk_status parameters_write(const model *m, bank_part part, const char *file, tfvk_error *err);

// Writes the config, the weights and the tokenizer into a folder that exists.
tfvk_status checkpoint_write(const model *m, const char *folder, tfvk_error *err);

// Replaces a folder by that. It refuses one that a run resumes from, which holds more.
tfvk_status checkpoint_save(const model *m, const char *folder, tfvk_error *err);

// As folder_replace. These refuse a folder that holds another program's model.
tfvk_status checkpoint_replace(const char *folder, folder_writer write, void *context,
                               tfvk_error *err);
tfvk_status checkpoint_remove(const char *folder, tfvk_error *err);

// Writes a folder for transformers, with any adapters merged and the weights in `format`. It needs
// no device. `written` is NULL if the folder has its own code, as it does where no family fits.
tfvk_status checkpoint_export(const checkpoint *saved, const tokenizer *t, precision format,
                              bool as_code, const char *folder, const tfvk_family **written,
                              tfvk_error *err);
