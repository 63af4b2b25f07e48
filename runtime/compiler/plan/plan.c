#include "compiler/plan/plan.h"

#include "base/numbers.h"
#include "compiler/codegen/compile.h"
#include "compiler/graph/padded.h"

#include <math.h>

// A byte moved counts as this much arithmetic when a submission's work is bounded.
enum { FLOPS_PER_BYTE = 16 };

gpu_span plan_home(const plan *p, const tensor *root)
{
    const address where = p->schedule.addresses[root->id];
    if (where.borrowed)
        return (gpu_span){
            .buffer = where.borrowed, .offset = where.offset, .size = tensor_bytes(root)};
    return root->storage.buffer
               ? root->storage
               : gpu_subspan(where.constant ? p->constants : p->slabs->slabs.items[where.slab],
                             where.offset, tensor_bytes(root));
}

static void pack_arguments(const plan *p, const launch *what, uint32_t *words)
{
    EACH_ARGUMENT (a, what) {
        uint32_t *place = words + argument_place(what, a);
        *place = a->bits;
        if (a->kind == AN_ADDRESS) {
            const view window = what->operands[a->bits].window;
            const uint64_t start = gpu_address(plan_home(p, window.root)) + view_start(window);
            memcpy(place, &start, sizeof start);
        }
    }
}

static gpu_command make_command(const plan *p, const launch *what, const gpu_pipeline *pipeline)
{
    const uint32_t most = what->shader.spirv ? GPU_MAX_GROUPS : p->schedule.most_groups;
    const uint64_t folds = DIV_UP(what->groups, most);
    gpu_command command = {.pipeline = pipeline,
                           .groups = {(uint32_t)DIV_UP(what->groups, folds), (uint32_t)folds,
                                      MAX(what->layers, 1) * what->batch}};
    launch_push push = what->push;
    pack_arguments(p, what, push.arguments);

    EACH_OPERAND (o, what) {
        const ptrdiff_t binding = o - what->operands;
        const view window = o->window;
        const gpu_span range = bound_range(window), home = plan_home(p, window.root);
        command.spans[binding] =
            window.root->storage.buffer ? range : gpu_subspan(home, range.offset, range.size);
        if (!what->shader.spirv)
            push.operands[binding] =
                stride_of(window) << PUSHED_OFFSET_BITS |
                (uint32_t)(view_start(window) % GPU_ALIGNMENT / element_bytes(window.format));
    }
    memcpy(command.push, &push, sizeof command.push);
    return command;
}

static tfvk_status write_constants(plan *p, gpu *device, tfvk_error *err)
{
    if (p->schedule.constant_bytes)
        TRY(gpu_buffer_create(device, p->schedule.constant_bytes, GPU_ON_DEVICE, &p->constants,
                              err));
    LIST_EACH (t, p->graph.tensors)
        if ((*t)->content && p->schedule.addresses[(*t)->id].used)
            TRY(write_padded(plan_home(p, *t), (*t)->shape, (*t)->content, err));
    return TFVK_OK;
}

tfvk_status plan_compile(plan *p, gpu *device, tfvk_error *err)
{
    p->pipelines = graph_alloc(&p->graph, p->schedule.launches.count, sizeof(gpu_pipeline *));
    return p->pipelines ? compile_launches(device, &p->schedule.launches, p->pipelines, err)
                        : FAIL_MEMORY(err);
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
    TRY(plan_compile(p, device, err));
    double submitted = 0;
    for (size_t i = 0; i < s->order.count; i++) {
        const scheduled *entry = &s->order.items[i];
        gpu_command *command = &p->commands[i];
        *command = make_command(p, entry->launch, p->pipelines[entry->launch - s->launches.items]);
        const double work =
            fmax(entry->launch->flops, (double)launch_bytes(entry->launch) * FLOPS_PER_BYTE);
        command->barrier = i > 0 && entry->level != entry[-1].level;
        command->new_submission = submitted + work > s->submission_flops;
        submitted = command->new_submission ? work : submitted + work;
    }
    return gpu_program_create(device, p->commands, s->order.count, false, &p->program, err);
}

tfvk_status plan_part_program(plan *p, gpu *device, size_t first, size_t end, gpu_program **out,
                              tfvk_error *err)
{
    LIST_EACH (known, p->parts) {
        *out = known->program;
        if (known->first == first && known->end == end)
            return TFVK_OK;
    }
    TRY(gpu_program_create(device, p->commands + first, end - first, false, out, err));
    if (LIST_PUSH(&p->graph.memory, p->parts, (plan_part){first, end, *out}))
        return TFVK_OK;
    gpu_program_destroy(*out);
    return FAIL_MEMORY(err);
}

plan_part plan_users(const plan *p, gpu_span storage)
{
    plan_part found = {.first = p->schedule.order.count};
    for (size_t i = 0; i < p->schedule.order.count; i++) {
        ARRAY_EACH (span, p->commands[i].spans, GPU_MAX_BINDINGS)
            if (span->buffer && span->buffer == storage.buffer &&
                span->offset < storage.offset + storage.size &&
                storage.offset < span->offset + span->size)
                found = (plan_part){.first = MIN(found.first, i), .end = i + 1};
    }
    return found;
}

void plan_destroy(plan *p)
{
    LIST_EACH (part, p->parts)
        gpu_program_destroy(part->program);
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
    return plan_fill(p, bits_float(POISON), err);
}

tfvk_status plan_read(const plan *p, const tensor *t, float *values, tfvk_error *err)
{
    if (t->dense)
        return gpu_read(gpu_subspan(plan_home(p, t), 0, shape_elements(t->shape) * sizeof *values),
                        values, err);
    return read_padded(plan_home(p, t), t->shape, values, err);
}

tfvk_status plan_read_row(const plan *p, const tensor *t, uint32_t row, float *values,
                          tfvk_error *err)
{
    const uint64_t offset = view_rows(t->place, row, 1).offset * sizeof *values;
    return gpu_read(gpu_subspan(plan_home(p, t), offset, t->place.cols * sizeof *values), values,
                    err);
}
