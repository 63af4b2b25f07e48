#include "plan/sample.h"

#include "base/numbers.h"
#include "graph/step.h"
#include "kernels/compile.h"
#include "lower/nodes.h"
#include "plan/timing.h"

enum { SMALL_BATCH = 2, SMALL_EXPERTS = 3, SMALL_ROWS = 61 };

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

// ---- Making it small ---------------------------------------------------------------------------

// A GPU's kernel is made for whole tiles or for ragged ones, so the remainder is kept. A software
// driver has one kernel for all sizes, which a ragged size tests best.
static uint32_t small_size(const target *t, uint32_t size, uint32_t least)
{
    enum { LARGEST_TILE = 256, RAGGED = 77 };
    if (t->device.type == GPU_SOFTWARE)
        return MIN(size, least + RAGGED);
    return MIN(size, ROUND_UP(least, LARGEST_TILE) + LARGEST_TILE + size % LARGEST_TILE);
}

// Gains for each head need all the result's columns.
static uint32_t fixed_size(const node *n)
{
    const uint32_t cols = node_result(n)->place.cols;
    ARRAY_EACH (input, epilogue_inputs(n), n->epilogue.input_count)
        if (head_width_of((*input)->place, cols))
            return cols;
    return 0;
}

static void shrink_product(const target *t, draft *d)
{
    const uint32_t fixed = fixed_size(&d->node);
    ARRAY_EACH (each, d->tensors, d->count) {
        view *v = &(*each)->place;
        v->rows = v->rows == fixed ? fixed : small_size(t, v->rows, 0);
        v->cols = v->cols == fixed ? fixed : small_size(t, v->cols, 0);
    }
}

// Either the weight has a matrix for each expert, or the result has.
static void shrink_expert_product(const target *t, draft *d)
{
    const node *n = &d->node;
    const uint32_t all = n->inputs[EXPERT_STARTS]->place.cols - 1,
                   experts = MIN(all, SMALL_EXPERTS);
    const uint32_t fixed = fixed_size(n);
    const bool by_result = sums_over_rows(n);
    const uint32_t each_rows = (by_result ? node_result(n) : n->inputs[1])->place.rows / all;
    const uint32_t rows = experts * (each_rows == fixed ? fixed : small_size(t, each_rows, 0));
    shrink_product(t, d);
    n->inputs[EXPERT_STARTS]->place.cols = experts + 1;
    if (own_input_count(n) > EXPERT_BIAS)
        n->inputs[EXPERT_BIAS]->place.rows = experts;
    if (!by_result)
        n->inputs[1]->place.rows = rows;
    for (uint32_t i = own_input_count(n); by_result && i < d->count; i++)
        d->tensors[i]->place.rows = d->originals[i].rows > 1 ? rows : 1;
}

// It stays longer than its window.
static void shrink_attention(graph *g, const target *t, draft *d)
{
    attention a = *(const attention *)d->node.attributes;
    const uint32_t reach = a.rule.window < a.keys ? a.rule.window + a.rule.sink_tokens : 0;
    const uint32_t length = small_size(t, a.length, reach);
    const uint32_t keys = a.keys_wrap ? a.keys : small_size(t, a.keys, reach);
    ARRAY_EACH (each, d->tensors, d->count) {
        uint32_t *dims = (*each)->shape.dims;
        if ((*each)->shape.rank < 3)
            continue;
        dims[0] = MIN(a.batch, SMALL_BATCH);
        dims[1] = dims[1] == a.keys ? keys : length;
        (*each)->place.rows = (uint32_t)shape_rows((*each)->shape);
    }
    a.batch = MIN(a.batch, SMALL_BATCH);
    a.length = length;
    a.keys = keys;
    d->node.attributes = graph_copy(g, &a, sizeof a);
}

static void shrink_rows(const target *t, draft *d)
{
    ARRAY_EACH (each, d->tensors, d->count)
        (*each)->place.rows = MIN((*each)->place.rows, SMALL_ROWS);
    if (d->node.epilogue.sum_count)
        d->node.outputs[0]->place.rows = d->node.op->sum_parts(&d->node, &t->device);
}

static void shrink(graph *g, const target *t, draft *d)
{
    if (d->node.op->lower == lower_matmul)
        shrink_product(t, d);
    else if (d->node.op->lower == lower_expert_matmul)
        shrink_expert_product(t, d);
    else if (is_attention_kernel(&d->node))
        shrink_attention(g, t, d);
    else
        shrink_rows(t, d);
}

// ---- Giving it memory and a step ---------------------------------------------------------------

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

static void share_out_experts(graph *g, const node *n)
{
    tensor *starts = n->inputs[EXPERT_STARTS];
    const uint32_t experts = starts->place.cols - 1, rows = n->inputs[0]->place.rows;
    float *values = graph_alloc(g, experts + 1, sizeof *values);
    for (uint32_t i = 0; values && i <= experts; i++)
        values[i] = (float)(uint32_t)((uint64_t)rows * i / experts);
    const tensor *even = graph_constant(g, TFVK_SHAPE(experts + 1), values);
    if (even)
        starts->place = even->place;
}

// A small sample's last row is padded. A ring has gone round once and a half.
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
    if (is_attention_kernel(&d->node)) {
        const attention *a = d->node.attributes;
        length = a->keys_wrap ? a->keys + a->keys / 2 : a->keys;
        step->causal = !a->unmasked;
        step->position = a->unmasked ? 0 : length - MIN(a->length, length);
    }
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

    if (size == SMALL_SIZE)
        shrink(g, t, &d);
    for (uint32_t i = 0; i < d.count; i++)
        give_memory(g, &d, i);
    if (original->op->lower == lower_expert_matmul)
        share_out_experts(g, &d.node);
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
