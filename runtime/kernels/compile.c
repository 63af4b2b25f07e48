#include "kernels/compile.h"

#include "base/cache.h"
#include "base/system.h"
#include "glslang/module.h"
#include "kernels/source.h"

#include <inttypes.h>
#include <stdlib.h>

// A distinct pipeline among the launches.
typedef struct kernel {
    const launch *first;
    gpu_pipeline_desc desc;
    const gpu_pipeline *pipeline;
    tfvk_error error;
} kernel;

typedef struct batch {
    gpu *device;
    LIST(kernel) kernels;
    arena memory;
} batch;

static tfvk_status compile_source(const launch *what, spirv_code *out, tfvk_error *err)
{
    void *module; // Stays loaded.
    TRY_IN(library_open(path_format("%s/lib/tfvk/glslang.so", install_prefix().text).text, &module,
                        err),
           err, "cannot load the GLSL compiler, lib/tfvk/glslang.so");
    const glsl_compiler *compile = library_symbol(module, GLSL_COMPILER_SYMBOL);
    if (!compile)
        return FAIL(err, TFVK_ERR_SYSTEM, "lib/tfvk/glslang.so is not this tfvk's");
    char *source = kernel_source(what);
    const tfvk_status status = source ? (*compile)(source, out, err) : FAIL_MEMORY(err);
    free(source);
    return status;
}

static tfvk_status create(gpu *device, kernel *k, const void *spirv, size_t size)
{
    k->desc.spirv = spirv;
    k->desc.spirv_size = size;
    return gpu_pipeline_create(device, &k->desc, &k->pipeline, &k->error);
}

static tfvk_status create_built_in(gpu *device, kernel *k)
{
    const path file = cache_path(text_format("kernels/%016" PRIx64 ".spv", k->desc.code_hash).text);
    cache_entry cached;
    spirv_code fresh = {0};
    tfvk_status status;
    if (cache_open(file.text, &cached)) {
        status = create(device, k, cached.data.data, cached.data.size);
    } else if ((status = compile_source(k->first, &fresh, &k->error)) == TFVK_OK) {
        cache_save(file.text, (bytes){(const uint8_t *)fresh.words, fresh.size});
        status = create(device, k, fresh.words, fresh.size);
    }
    cache_close(&cached);
    free(fresh.words);
    return status;
}

static void create_if_missing(void *context, size_t index)
{
    const batch *all = context;
    kernel *k = &all->kernels.items[index];
    const shader *code = &k->first->shader;
    if (!k->pipeline && (code->spirv ? create(all->device, k, code->spirv, code->spirv_size)
                                     : create_built_in(all->device, k)) != TFVK_OK)
        error_prefix(&k->error, "kernel %s", code->name);
}

static tfvk_status describe(const launch *what, gpu_pipeline_desc *out, tfvk_error *err)
{
    *out = (gpu_pipeline_desc){.subgroups = what->subgroups};
    EACH_OPERAND (o, what) {
        const uint32_t bit = 1U << (o - what->operands);
        if (o->as_texels) {
            out->texel_bindings |= bit;
            out->narrow_texels |= is_narrow(o->window) ? bit : 0;
        } else if (!o->writer) {
            out->storage_bindings |= bit;
        }
    }
    return kernel_hash(what, &out->code_hash, err);
}

static tfvk_status find_kernel(batch *all, const launch *what, size_t *index, tfvk_error *err)
{
    kernel fresh = {.first = what};
    TRY(describe(what, &fresh.desc, err));
    for (*index = 0; *index < all->kernels.count; ++*index)
        if (gpu_same_pipeline(&all->kernels.items[*index].desc, &fresh.desc))
            return TFVK_OK;
    fresh.pipeline = gpu_pipeline_find(all->device, &fresh.desc);
    return LIST_PUSH(&all->memory, all->kernels, fresh) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status compile_batch(batch *all, const launch_list *launches,
                                 const gpu_pipeline **pipelines, tfvk_error *err)
{
    size_t *indices = ARENA_NEW(&all->memory, size_t, launches->count);
    if (!indices)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < launches->count; i++)
        TRY(find_kernel(all, &launches->items[i], &indices[i], err));
    for_each_in_parallel(all->kernels.count, create_if_missing, all);
    for (size_t i = 0; i < launches->count; i++) {
        const kernel *k = &all->kernels.items[indices[i]];
        if (!(pipelines[i] = k->pipeline))
            return (*err = k->error).status;
    }
    return TFVK_OK;
}

tfvk_status compile_launches(gpu *device, const launch_list *launches,
                             const gpu_pipeline **pipelines, tfvk_error *err)
{
    batch all = {.device = device};
    const tfvk_status status = compile_batch(&all, launches, pipelines, err);
    arena_free(&all.memory);
    return status;
}
