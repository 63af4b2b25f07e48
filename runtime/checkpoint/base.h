// Checkpoints that take tensors from another: grafts, and runs that train only a part of a model.
#pragma once

#include "checkpoint/checkpoint.h"

// A model of that block, with the base's tensors wherever their names match. It borrows the base.
// Close it whether or not this succeeds.
tfvk_status checkpoint_derive(checkpoint *base, block_spec block, const tfvk_settings *settings,
                              bool reshape, checkpoint *out, tfvk_error *err);
// The tensors that it "loaded", as a count; and the "new" and the "left_out", with '*' for a layer.
json_t *derivation_json(const checkpoint *derived);

uint64_t checkpoint_hash(const checkpoint *saved); // Of its tensors and its bases'.
// Fails if removing what is in the folder would take a base from the checkpoint.
tfvk_status refuse_replacing_base(const checkpoint *saved, const char *folder, tfvk_error *err);

// ---- For the rest of this folder ---------------------------------------------------------------

// Of the base that `name` gives, unless the source says where it has moved.
tfvk_status open_base_config(checkpoint *saved, const char *name, checkpoint_source source,
                             catalog *c, listener *warnings, tfvk_error *err);
// Gives the checkpoint all that the base says beside its tensors.
void inherit_facts(checkpoint *saved);
// Sets each origin that has no pieces to the base's, if that has the name. It checks the base's
// hash if the checkpoint knows one.
tfvk_status inherit_tensors(checkpoint *saved, tfvk_error *err);
