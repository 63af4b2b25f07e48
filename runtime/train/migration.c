#include "train/migration.h"

#include "base/folder.h"

static bool is_old(const json_t *recipe)
{
    return !json_object_get(recipe, "reading");
}

void migrate_groups(const json_t *recipe, blueprint *b)
{
    LIST_EACH (p, b->parameters)
        if (is_old(recipe))
            p->is_matrix = p->decays && p->shape.rank >= 2 &&
                           p->shape.dims[p->shape.rank - 2] > 1 && shape_cols(p->shape) > 1;
}

static bool began_with(const json_t *recipe, const dataset *d)
{
    return !strcmp(dataset_hash_text(d).text, json_text_at(recipe, "data_hash"));
}

// A recipe does not say whether 0.2 or 0.1 began its run. The tokens do.
tfvk_status dataset_open_as_before(dataset_spec spec, const json_t *recipe, dataset *out,
                                   tfvk_error *err)
{
    spec.reading.columns.rules = is_old(recipe) ? AS_IN_0_2 : AS_TODAY;
    const tfvk_status status = dataset_open(&spec, out, err);
    if (!is_old(recipe) || is_pipe(*spec.data.items) ||
        (status == TFVK_OK && began_with(recipe, out)))
        return status;
    dataset oldest;
    spec.reading.columns.rules = AS_IN_0_1;
    const bool matches =
        dataset_open(&spec, &oldest, &(tfvk_error){0}) == TFVK_OK && began_with(recipe, &oldest);
    dataset_free(matches ? out : &oldest);
    if (matches)
        *out = oldest;
    return matches ? TFVK_OK : status;
}
