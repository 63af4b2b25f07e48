// Taking in a plugin's tables of Hugging Face's model types.
#include "base/numbers.h"
#include "blocks/options.h"

enum { MAX_FAMILIES = 64, MAX_ENTRIES = 1024 };

// A table ends at an entry whose struct_size is 0.
static tfvk_status count_entries(const void *table, size_t *count, tfvk_error *err)
{
    const uint32_t stride = table ? *(const uint32_t *)table : 0;
    for (*count = 0; stride && *(const uint32_t *)((const char *)table + *count * stride);)
        if (++*count > MAX_ENTRIES)
            return FAIL_INPUT(err, "a table has more than %d entries, or does not end in {0}",
                              MAX_ENTRIES);
    return *count ? TFVK_OK : FAIL_INPUT(err, "its table of keys or of modules is empty");
}

static tfvk_status import_keys(plugin *p, tfvk_family *f, tfvk_error *err)
{
    size_t count;
    TRY(count_entries(f->keys, &count, err));
    tfvk_key *keys = ARENA_NEW(&p->memory, tfvk_key, count + 1);
    if (!keys)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        TRY(READ_SIZED(tfvk_key, if_unset, &keys[i],
                       (const char *)f->keys + i * f->keys->struct_size, err));
        TRY(check_flags("tfvk_key", keys[i].flags, TFVK_KEY_TRAINING | TFVK_KEY_LAYER_LIST, err));
        if (!keys[i].theirs)
            return FAIL_INPUT(err, "key %zu has no name", i);
    }
    f->keys = keys;
    return TFVK_OK;
}

static tfvk_status import_modules(plugin *p, tfvk_family *f, tfvk_error *err)
{
    size_t count;
    TRY(count_entries(f->modules, &count, err));
    tfvk_module *modules = ARENA_NEW(&p->memory, tfvk_module, count + 1);
    if (!modules)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        tfvk_module *m = &modules[i];
        TRY(READ_SIZED(tfvk_module, shares, m,
                       (const char *)f->modules + i * f->modules->struct_size, err));
        TRY(check_flags("tfvk_module", m->flags,
                        TFVK_TRANSPOSED | TFVK_LESS_ONE | TFVK_COPY | TFVK_FILTER | TFVK_BARE,
                        err));
        if (!m->ours || !*m->theirs)
            return FAIL_INPUT(err, "module %zu lacks our name or theirs", i);
    }
    f->modules = modules;
    return TFVK_OK;
}

static tfvk_status import_family(plugin *p, const tfvk_family *given, tfvk_error *err)
{
    tfvk_family f;
    TRY(READ_SIZED(tfvk_family, forced_tokenizer, &f, given, err));
    if (!f.model_type || !f.architectures)
        return FAIL_INPUT(err, "it lacks a model_type or architectures");
    const char **optional[] = {&f.prefix,          &f.fixed,       &f.harmless_keys,
                               &f.derived_tensors, &f.other_heads, &f.forced_tokenizer,
                               &f.text_part_of};
    ARRAY_EACH (text, optional, COUNT_OF(optional))
        **text = **text ? **text : "";
    TRY(import_keys(p, &f, err));
    TRY(import_modules(p, &f, err));
    return LIST_PUSH(&p->memory, p->families, f) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status plugin_import_families(plugin *p, tfvk_error *err)
{
    for (size_t i = 0; p->block.families && p->block.families[i]; i++) {
        if (i == MAX_FAMILIES)
            return FAIL_INPUT(err, "it has more than %d families", MAX_FAMILIES);
        TRY_IN(import_family(p, p->block.families[i], err), err, "family %zu", i);
    }
    return TFVK_OK;
}

bool plugin_is_family(const plugin *p)
{
    LIST_EACH (f, p->families)
        if (names_match(f->model_type, p->block.name))
            return true;
    return false;
}
