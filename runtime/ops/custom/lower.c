// A plugin's own kernel, on as many rows of the batch at a time as fit.
#include "base/numbers.h"
#include "ops/ops.h"

// The most batch rows for one launch. A piece must start where every operand can be bound.
static uint32_t batch_that_fits(const lowering *l, const launch *what, uint32_t batch)
{
    uint64_t most = GPU_MAX_GROUPS;
    uint32_t grain = 1;
    EACH_OPERAND (o, what) {
        if (!o->by_rows)
            continue;
        const uint32_t rows_each = o->window.rows / batch;
        most = MIN(most, rows_that_fit(l, o->window) / rows_each);
        while ((uint64_t)grain * rows_each * o->window.cols * sizeof(float) % GPU_ALIGNMENT)
            grain *= 2;
    }
    return most >= batch ? batch : (uint32_t)MAX(most / grain, 1) * grain;
}

void lower_dispatch(lowering *l, const node *n)
{
    const dispatch *d = n->attributes;
    tfvk_error lack;
    if (spirv_check_device(&d->code, &l->target->device, &lack) != TFVK_OK)
        graph_fail(l->graph, "kernel %s: %s", n->kernel, lack.message);
    launch what = {.shader = d->shader, .push = d->push, .groups = d->groups};
    const uint32_t count = n->input_count + n->output_count;
    for (uint32_t i = 0; i < count; i++) {
        const bool input = i < n->input_count;
        const tensor *t = input ? n->inputs[i] : n->outputs[i - n->input_count];
        what.operands[i] = (operand){.access = input ? READ_ELEMENTS : WRITE_ELEMENTS,
                                     .window = t->place,
                                     .by_rows = has_batch(d, n, i)};
        if (has_batch(d, n, i) && t->shape.rank == 1)
            what.operands[i].window = (view){.root = t->place.root,
                                             .offset = t->place.offset,
                                             .rows = d->batch,
                                             .cols = 1,
                                             .stride = 1};
    }
    what.operands[count] = step_operand(l);

    const uint32_t most = batch_that_fits(l, &what, d->batch);
    for (uint32_t first = 0; first < d->batch; first += most) {
        launch part = what;
        part.layers = MIN(most, d->batch - first);
        memcpy(&part.push, &first, sizeof first);
        narrow_to_sequences(&part, d->batch, first, part.layers);
        emit(l, &part);
    }
}
