#include "checkpoint/base.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/random.h"
#include "model/network.h"

#include <inttypes.h>

enum { MAX_BASES = 8 };

// Eight bytes at a time, since a model has gigabytes. Checkpoints keep it, so it can never change.
static uint64_t hash_of_tensor(const stored_tensor *t)
{
    uint64_t hash = hash_bytes(t->name, strlen(t->name)), word;
    size_t at = 0;
    for (; at + sizeof word <= t->data.size; at += sizeof word) {
        memcpy(&word, t->data.data + at, sizeof word);
        hash = (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15;
    }
    hash = mix_hashes(hash, hash_bytes(t->data.data + at, t->data.size - at));
    stored_release(t);
    return hash;
}

uint64_t checkpoint_hash(const checkpoint *saved)
{
    uint64_t hash = 0;
    for (; saved; saved = saved->base)
        LIST_EACH (t, saved->tensors.tensors)
            hash = mix_hashes(hash, hash_of_tensor(t));
    return hash;
}

tfvk_status refuse_replacing_base(const checkpoint *saved, const char *folder, tfvk_error *err)
{
    for (; saved && saved->base; saved = saved->base) {
        const path base = real_path(saved->base->folder.text);
        const bool is_in_run = is_choice(own_name(base.text), "best|last") &&
                               is_same_file(folder_of(base.text).text, folder);
        if (is_adapted(&saved->blueprint.block.adaptation) &&
            (is_same_file(base.text, folder) || is_in_run))
            return FAIL_INPUT(err,
                              "%s holds the frozen weights, which the result would still need; "
                              "name another folder",
                              folder);
    }
    return TFVK_OK;
}

tfvk_status open_base_config(checkpoint *saved, const char *name, checkpoint_source source,
                             catalog *c, listener *warnings, tfvk_error *err)
{
    if (source.depth == MAX_BASES)
        return FAIL_INPUT(err, "it builds on itself, or on more than %d models", MAX_BASES);
    if (!(saved->base = ARENA_NEW(&saved->memory, checkpoint, 1)))
        return FAIL_MEMORY(err);
    saved->owns_base = true;
    const checkpoint_source own = {.folder = source.base ? source.base : name,
                                   .depth = source.depth + 1};
    TRY_IN(checkpoint_open_config(own, c, warnings, saved->base, err), err,
           "%s holds only what was trained, and its base, which --weights can give, does not open",
           saved->folder.text);
    return TFVK_OK;
}

void inherit_facts(checkpoint *saved)
{
    const checkpoint *base = saved->base;
    saved->generation = json_incref(base->generation);
    saved->class_names = json_incref(base->class_names);
    saved->trained_on = json_incref(base->trained_on);
    saved->framing = base->framing;
    saved->steps = base->steps;
    saved->has_new_head = base->has_new_head;
    saved->training_keys = base->training_keys;
}

static tfvk_status identify_base(checkpoint *saved, tfvk_error *err)
{
    const checkpoint *base = saved->base;
    const label hash = text_format("%016" PRIx64, checkpoint_hash(base));
    const json_t *known = saved->base_identity;
    if (known && strcmp(json_text_at(known, "hash"), hash.text) != 0)
        return FAIL_INPUT(
            err, "%s was trained on other weights than %s has now; give those as --weights",
            saved->folder.text, base->folder.text);
    json_t *identity = json_pack(
        "{s:o, s:o, s:s}", "name", json_text(known ? json_text_at(known, "name") : base->name.text),
        "path", json_text(real_path(base->folder.text).text), "hash", hash.text);
    json_decref(saved->base_identity);
    return (saved->base_identity = identity) ? TFVK_OK : FAIL_MEMORY(err);
}

// NULL unless the checkpoint has values for it.
static const origin *origin_named(const checkpoint *saved, const char *name)
{
    const parameter *p = blueprint_find(&saved->blueprint, name);
    const origin *found = p ? &saved->origins[p - saved->blueprint.parameters.items] : NULL;
    return found && found->pieces.count ? found : NULL;
}

tfvk_status inherit_tensors(checkpoint *saved, tfvk_error *err)
{
    const checkpoint *base = saved->base;
    TRY(identify_base(saved, err));
    for (size_t i = 0; i < saved->blueprint.parameters.count; i++) {
        const parameter *p = &saved->blueprint.parameters.items[i];
        const origin *theirs = saved->origins[i].pieces.count ? NULL : origin_named(base, p->name);
        if (!theirs)
            continue;
        const tfvk_shape shape = blueprint_find(&base->blueprint, p->name)->shape;
        if (!shape_equal(shape, p->shape))
            return FAIL_INPUT(
                err, "%s is %s in block %s, and %s in %s; give it that shape, or another name",
                p->name, shape_text(p->shape).text, saved->blueprint.block.plugin->block.name,
                shape_text(shape).text, base->name.text);
        saved->origins[i] = *theirs;
        // A base that is opened without a new head has no classifier.
        saved->origins[i].is_in_base =
            !base->has_new_head || !text_matches(p->name, "classifier.*");
    }
    return TFVK_OK;
}

static label for_any_layer(const char *name)
{
    const char *at = strstr(name, "layers.");
    if (!at)
        return text_format("%s", name);
    at += strlen("layers.");
    return text_format("%.*s*%s", (int)(at - name), name, at + strspn(at, "0123456789"));
}

// What is new in every layer goes by one pattern.
static tfvk_status find_fresh(const checkpoint *base, const blueprint *b, patterns *fresh,
                              tfvk_error *err)
{
    LIST_EACH (p, b->parameters) {
        if (p->is_adapter || origin_named(base, p->name))
            continue;
        const label anywhere = for_any_layer(p->name);
        bool base_has_it = false;
        LIST_EACH (other, base->blueprint.parameters)
            base_has_it |= other->layer && text_matches(other->name, anywhere.text);
        const label whole_layer = text_format("*layers.%u.*", p->layer - 1);
        TRY_IN(patterns_add(fresh,
                            p->layer > layer_count(&base->blueprint.settings) ? whole_layer.text
                            : base_has_it                                     ? p->name
                                                                              : anywhere.text,
                            err),
               err, "the block has too many new tensors for --lora");
    }
    return TFVK_OK;
}

tfvk_status checkpoint_derive(checkpoint *base, block_spec block, const tfvk_settings *settings,
                              bool reshape, checkpoint *out, tfvk_error *err)
{
    *out = (checkpoint){.base = base, .name = base->name, .folder = base->folder};
    inherit_facts(out);
    TRY(blueprint_make(&block, settings, reshape, &out->blueprint, err));
    if (block.adaptation.rank) {
        TRY(find_fresh(base, &out->blueprint, &block.adaptation.fresh, err));
        blueprint_free(&out->blueprint);
        TRY(blueprint_make(&block, settings, reshape, &out->blueprint, err));
    }
    if (!(out->origins = ARENA_NEW(&out->memory, origin, out->blueprint.parameters.count)))
        return FAIL_MEMORY(err);
    return inherit_tensors(out, err);
}

static void list_once(json_t *names, const char *name)
{
    const label general = for_any_layer(name);
    JSON_EACH (listed, names)
        if (!strcmp(json_string_value(listed), general.text))
            return;
    json_array_append_new(names, json_text(general.text));
}

json_t *derivation_json(const checkpoint *derived)
{
    json_t *fresh = json_array(), *left_out = json_array();
    size_t loaded = 0;
    LIST_EACH (p, derived->blueprint.parameters) {
        if (origin_named(derived, p->name))
            loaded++;
        else
            list_once(fresh, p->name);
    }
    LIST_EACH (p, derived->base->blueprint.parameters)
        if (!blueprint_find(&derived->blueprint, p->name))
            list_once(left_out, p->name);
    return json_pack("{s:o, s:o, s:o, s:o}", "from", json_text(derived->base->name.text), "loaded",
                     json_count(loaded), "new", fresh, "left_out", left_out);
}
