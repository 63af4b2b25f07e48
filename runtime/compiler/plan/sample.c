#include "compiler/plan/sample.h"

#include "base/numbers.h"
#include "compiler/codegen/compile.h"
#include "compiler/graph/step.h"
#include "compiler/plan/timing.h"

enum { SMALL_ROWS = 61 };

// A node whose tensors are copies, with no memory yet.
typedef struct draft {
    node node;
    tensor *tensors[NODE_MAX_INPUTS + NODE_MAX_OUTPUTS];
    view originals[NODE_MAX_INPUTS + NODE_MAX_OUTPUTS];
    uint32_t count;
} draft;

static tensor *copy_tensor(graph *g, draft *d, const tensor *original)
{
    tensor *t = graph_tensor(g, original->shape);
    if (t) {
        t->dense = original->dense;
        t->place = d->originals[d->count] = original->place;
        t->place.offset %= 8;
        d->tensors[d->count++] = t;
    }
    return t;
}

const sample_rules *sample_rules_of(const node *n)
{
    static const sample_rules none = {0};
    return n->op->sample ? n->op->sample : &none;
}

static void shrink_rows(const target *t, draft *d)
{
    ARRAY_EACH (each, d->tensors, d->count)
        (*each)->place.rows = MIN((*each)->place.rows, SMALL_ROWS);
    if (d->node.epilogue.sum_count)
        d->node.outputs[0]->place.rows = d->node.op->sum_parts(&d->node, &t->device);
}

// What the original updates in place, the copy does too.
static void give_memory(graph *g, const draft *d, uint32_t index)
{
    view *v = &d->tensors[index]->place;
    for (uint32_t i = 0; index >= d->node.input_count && i < d->node.input_count; i++) {
        if (is_same_memory(d->originals[i], d->originals[index])) {
            v->root = d->tensors[i]->place.root;
            return;
        }
    }
    const uint32_t width = v->rows > 1 ? v->stride : v->cols;
    v->root = graph_tensor(g, TFVK_SHAPE(v->rows, width + 16)); // With room for its offset.
    if (v->root) {
        tensor_set_format(v->root, v->format);
        v->root->kept = true;
    }
}

// A small sample's last row is padded.
static tensor *make_step(graph *g, const draft *d, sample_size size)
{
    uint32_t batch = 1, length = 1;
    ARRAY_EACH (each, d->tensors, d->count) {
        if ((*each)->shape.rank >= 3) {
            batch = MAX(batch, (*each)->shape.dims[0]);
            length = MAX(length, (*each)->shape.dims[1]);
        }
    }
    step_header *step = graph_alloc(g, STEP_HEADER_WORDS + batch, sizeof(uint32_t));
    if (!step)
        return NULL;
    *step = (step_header){.causal = true, .loss_weight = 1};
    step_set_dropout(step, 0.25, 1);
    if (sample_rules_of(&d->node)->adjust_step)
        length = sample_rules_of(&d->node)->adjust_step(&d->node, step);
    for (uint32_t row = 0; row < batch; row++)
        step->lengths[row] = length;
    if (size == SMALL_SIZE && batch > 1 && step->position == 0)
        step->lengths[batch - 1] = DIV_UP(length, 3);
    return graph_constant(g, TFVK_SHAPE(STEP_HEADER_WORDS + batch), (const float *)step);
}

tfvk_status sample_schedule(const node *original, sample_size size, const target *t, sample *out,
                            tfvk_error *err)
{
    *out = (sample){.plan.graph.precision = t->precision};
    graph *g = &out->plan.graph;
    draft d = {.node = *original};
    for (uint32_t i = 0; i < original->input_count; i++)
        d.node.inputs[i] = copy_tensor(g, &d, original->inputs[i]);
    for (uint32_t i = 0; i < original->output_count; i++)
        d.node.outputs[i] = copy_tensor(g, &d, original->outputs[i]);
    TRY(graph_status(g, err));

    const sample_rules *rules = sample_rules_of(original);
    if (size == SMALL_SIZE && rules->shrink)
        rules->shrink(g, t, &d.node);
    else if (size == SMALL_SIZE)
        shrink_rows(t, &d);
    for (uint32_t i = 0; i < d.count; i++)
        give_memory(g, &d, i);
    if (rules->fix_inputs)
        rules->fix_inputs(g, &d.node);
    TRY(graph_status(g, err));
    g->step = g->source_step = make_step(g, &d, size);
    const tensor *result = graph_add(g, &d.node);
    TRY(graph_status(g, err));
    out->node = result->producer;
    return schedule_nodes(g, t, &out->plan.schedule, err);
}

tfvk_status samples_compile(gpu *device, const sample *samples, size_t count, tfvk_error *err)
{
    arena memory = {0};
    launch_list all = {0};
    bool listed = true;
    ARRAY_EACH (s, samples, count)
        LIST_EACH (what, s->plan.schedule.launches)
            listed &= LIST_PUSH(&memory, all, *what);
    const gpu_pipeline **pipelines = ARENA_NEW(&memory, const gpu_pipeline *, all.count);
    const tfvk_status status =
        listed && pipelines ? compile_launches(device, &all, pipelines, err) : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}

tfvk_status sample_time(sample *s, gpu *device, workspace *shared, double hopeless, double *seconds,
                        tfvk_error *err)
{
    TRY(workspace_grow(shared, device, &s->plan.schedule, err));
    TRY(plan_build_in(&s->plan, device, shared, err));
    TRY(plan_fill(&s->plan, 0, err));
    return time_node(&s->plan, device, s->node, hopeless, seconds, err);
}
