#include "compiler/codegen/compile.h"

#include "base/cache.h"
#include "base/system.h"
#include "compiler/codegen/source.h"
#include "compiler/glslang/module.h"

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

// Frees the source, which is NULL if memory ran out.
static tfvk_status compile_source(char *source, spirv_code *out, tfvk_error *err)
{
    void *module; // Stays loaded.
    tfvk_status status = library_open(module_file("glslang").text, &module, err);
    const glsl_compiler *compile =
        status == TFVK_OK ? library_symbol(module, GLSL_COMPILER_SYMBOL) : NULL;
    if (status != TFVK_OK)
        error_prefix(err, "cannot load the GLSL compiler, lib/tfvk/glslang" LIBRARY_SUFFIX);
    else if (!compile)
        status =
            FAIL(err, TFVK_ERR_SYSTEM, "lib/tfvk/glslang" LIBRARY_SUFFIX " is not this tfvk's");
    else
        status = source ? (*compile)(source, out, err) : FAIL_MEMORY(err);
    free(source);
    return status;
}

typedef char *(*source_maker)(const void *from);

// Takes SPIR-V from the cache, or else compiles the source and caches that.
static tfvk_status find_code(uint64_t hash, source_maker make, const void *from, arena *memory,
                             bytes *out, tfvk_error *err)
{
    const path file = cache_path(text_format("kernels/%016" PRIx64 ".spv", hash).text);
    cache_entry cached;
    spirv_code fresh = {0};
    tfvk_status status = TFVK_OK;
    if (cache_open(file.text, &cached)) {
        *out = cached.data;
    } else if ((status = compile_source(make(from), &fresh, err)) == TFVK_OK) {
        *out = (bytes){(const uint8_t *)fresh.words, fresh.size};
        cache_save(file.text, *out);
    }
    if (status == TFVK_OK && !(out->data = arena_copy(memory, out->data, out->size)))
        status = FAIL_MEMORY(err);
    cache_close(&cached);
    free(fresh.words);
    return status;
}

static char *source_of_launch(const void *what)
{
    return kernel_source(what);
}

static char *source_of_text(const void *glsl)
{
    return plugin_kernel_source(glsl);
}

tfvk_status compile_plugin_kernel(const char *glsl, arena *memory, bytes *out, tfvk_error *err)
{
    return find_code(plugin_kernel_hash(glsl), source_of_text, glsl, memory, out, err);
}

static tfvk_status create(gpu *device, kernel *k, const void *spirv, size_t size)
{
    k->desc.spirv = spirv;
    k->desc.spirv_size = size;
    return gpu_pipeline_create(device, &k->desc, &k->pipeline, &k->error);
}

static tfvk_status create_built_in(gpu *device, kernel *k)
{
    arena memory = {0};
    bytes code;
    tfvk_status status =
        find_code(k->desc.code_hash, source_of_launch, k->first, &memory, &code, &k->error);
    if (status == TFVK_OK)
        status = create(device, k, code.data, code.size);
    arena_free(&memory);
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
