#include "plan/plan.h"

#include "base/numbers.h"
#include "graph/padded.h"

#include <math.h>

// A byte moved counts as this much arithmetic when a submission's work is bounded.
enum { FLOPS_PER_BYTE = 16 };

// Where a tensor that owns its memory starts.
static gpu_span home_of(const plan *p, const tensor *root)
{
    const address where = p->schedule.addresses[root->id];
    if (where.borrowed)
        return (gpu_span){where.borrowed, where.offset, padded_bytes(root->shape)};
    return root->storage.buffer
               ? root->storage
               : gpu_subspan(where.constant ? p->constants : p->slabs->slabs.items[where.slab],
                             where.offset, padded_bytes(root->shape));
}

gpu_pipeline_desc pipeline_of(const launch *what)
{
    const shader *code = what->shader;
    gpu_pipeline_desc desc = {
        .name = code->name,
        .spirv = what->texels ? code->texel : code->storage,
        .spirv_size = what->texels ? code->texel_size : code->storage_size,
        .specialized = !what->foreign,
        .full_subgroups = what->full_subgroups,
    };
    memcpy(desc.constants, what->constants, sizeof desc.constants);
    for (uint32_t i = 0; i < GPU_MAX_BINDINGS; i++) {
        if (what->operands[i].access == READ_QUADS && what->texels)
            desc.texel_bindings |= 1U << i;
        else if (what->operands[i].access)
            desc.storage_bindings |= 1U << i;
    }
    return desc;
}

static tfvk_status make_command(const plan *p, gpu *device, const launch *what, gpu_command *out,
                                tfvk_error *err)
{
    const uint64_t folds = DIV_UP(what->groups, GPU_MAX_GROUPS);
    *out = (gpu_command){
        .groups = {(uint32_t)DIV_UP(what->groups, folds), (uint32_t)folds, MAX(what->layers, 1)}};
    launch_push push = what->push;

    for (uint32_t i = 0; i < GPU_MAX_BINDINGS; i++) {
        const view window = what->operands[i].window;
        if (!what->operands[i].access)
            continue;
        const gpu_span range = bound_range(window);
        out->spans[i] = window.root->storage.buffer
                            ? range
                            : gpu_subspan(home_of(p, window.root), range.offset, range.size);
        if (what->operands[i].address_argument) {
            const uint64_t start =
                gpu_address(home_of(p, window.root)) + window.offset * sizeof(float);
            memcpy(&push.arguments[what->operands[i].address_argument], &start, sizeof start);
        }
        if (!what->foreign)
            push.operands[i] =
                (window.rows > 1 ? window.stride << 6 : 0) | (uint32_t)(window.offset % 64);
    }
    memcpy(out->push, &push, sizeof out->push);
    const gpu_pipeline_desc desc = pipeline_of(what);
    return gpu_pipeline_get(device, &desc, &out->pipeline, err);
}

static tfvk_status write_constants(plan *p, gpu *device, tfvk_error *err)
{
    if (p->schedule.constant_bytes)
        TRY(gpu_buffer_create(device, p->schedule.constant_bytes, GPU_ON_DEVICE, &p->constants,
                              err));
    LIST_EACH (t, p->graph.tensors)
        if ((*t)->content && p->schedule.addresses[(*t)->id].used)
            TRY(write_padded(home_of(p, *t), (*t)->shape, (*t)->content, err));
    return TFVK_OK;
}

void plan_prepare_pipelines(plan *p, gpu *device)
{
    const size_t count = p->schedule.order.count;
    gpu_pipeline_desc *descs = graph_alloc(&p->graph, count, sizeof *descs);
    for (size_t i = 0; descs && i < count; i++)
        descs[i] = pipeline_of(p->schedule.order.items[i].launch);
    gpu_pipelines_prepare(device, descs, descs ? count : 0);
}

tfvk_status plan_build(plan *p, gpu *device, tfvk_error *err)
{
    TRY(workspace_grow(&p->own_slabs, device, &p->schedule, err));
    return plan_build_in(p, device, &p->own_slabs, err);
}

tfvk_status plan_build_in(plan *p, gpu *device, const workspace *shared, tfvk_error *err)
{
    const schedule *s = &p->schedule;
    p->slabs = shared;
    if (!(p->commands = graph_alloc(&p->graph, s->order.count, sizeof *p->commands)))
        return FAIL_MEMORY(err);
    TRY(write_constants(p, device, err));
    plan_prepare_pipelines(p, device);
    double submitted = 0;
    for (size_t i = 0; i < s->order.count; i++) {
        const scheduled *entry = &s->order.items[i];
        gpu_command *command = &p->commands[i];
        TRY(make_command(p, device, entry->launch, command, err));
        const double work =
            fmax(entry->launch->flops, (double)launch_bytes(entry->launch) * FLOPS_PER_BYTE);
        command->barrier = i > 0 && entry->level != entry[-1].level;
        command->new_submission = submitted + work > 2 * MAX_LAUNCH_FLOPS;
        submitted = command->new_submission ? work : submitted + work;
    }
    return gpu_program_create(device, p->commands, s->order.count, false, &p->program, err);
}

void plan_destroy(plan *p)
{
    gpu_program_destroy(p->program);
    gpu_buffer_destroy(p->constants.buffer);
    workspace_free(&p->own_slabs);
    graph_free(&p->graph);
    *p = (plan){0};
}

tfvk_status plan_fill(const plan *p, float value, tfvk_error *err)
{
    LIST_EACH (slab, p->slabs->slabs)
        TRY(gpu_fill(*slab, float_bits(value), err));
    return TFVK_OK;
}

tfvk_status plan_poison(const plan *p, tfvk_error *err)
{
    return plan_fill(p, NAN, err);
}

tfvk_status plan_read(const plan *p, const tensor *t, float *values, tfvk_error *err)
{
    if (t->dense)
        return gpu_read(gpu_subspan(home_of(p, t), 0, shape_elements(t->shape) * sizeof *values),
                        values, err);
    return read_padded(home_of(p, t), t->shape, values, err);
}

tfvk_status plan_read_row(const plan *p, const tensor *t, uint32_t row, float *values,
                          tfvk_error *err)
{
    const uint64_t offset = view_rows(t->place, row, 1).offset * sizeof *values;
    return gpu_read(gpu_subspan(home_of(p, t), offset, t->place.cols * sizeof *values), values,
                    err);
}
