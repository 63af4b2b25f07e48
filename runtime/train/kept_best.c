#include "train/kept_best.h"

#include "base/folder.h"
#include "checkpoint/checkpoint.h"

#include <errno.h>

#define KEPT_SUFFIX ".kept-best"

static path kept_file(const char *run_folder, size_t validations)
{
    return path_format("%s/%zu" KEPT_SUFFIX, run_folder, validations);
}

path best_weights(const char *run_folder)
{
    return path_format("%s/model.safetensors",
                       folder_current(path_format("%s/best", run_folder).text).text);
}

tfvk_status keep_best(const char *run_folder, size_t saved_validations, tfvk_error *err)
{
    const path kept = kept_file(run_folder, saved_validations), best = best_weights(run_folder);
    if (saved_validations == 0 || path_exists(kept.text) || !path_exists(best.text))
        return TFVK_OK;
    input_file weights;
    TRY(file_open(best.text, &weights, err));
    const tfvk_status status = file_write(kept.text, weights.content, err);
    file_close(&weights);
    return status;
}

tfvk_status restore_best(const char *run_folder, size_t saved_validations, tfvk_error *err)
{
    const path kept = kept_file(run_folder, saved_validations), best = best_weights(run_folder);
    if (saved_validations == 0)
        TRY(checkpoint_remove(path_format("%s/best", run_folder).text, err));
    else if (path_exists(kept.text) && path_exists(best.text) && !move_path(kept.text, best.text))
        return cannot_write(best.text, errno, err);
    forget_kept_best(run_folder);
    return TFVK_OK;
}

void forget_kept_best(const char *run_folder)
{
    arena memory = {0};
    name_list files = {0};
    folder_list(&memory, run_folder, "", &files, &(tfvk_error){0});
    LIST_EACH (file, files) {
        const char *name = own_name(*file), *suffix = name + strspn(name, "0123456789");
        if (suffix > name && (!strcmp(suffix, KEPT_SUFFIX) || is_attempt_at(suffix, KEPT_SUFFIX)))
            remove(*file);
    }
    arena_free(&memory);
}
