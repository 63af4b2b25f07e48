#include "support/rig.h"

#include "compiler/graph/padded.h"
#include "ops/ops.h"

enum { GUARD_BYTES = 4 * GPU_ALIGNMENT };

static gpu_span guarded(rig *r, tfvk_shape shape)
{
    gpu_span whole;
    ASSERT_OK(gpu_buffer_create(r->fx->device, padded_bytes(shape) + 2 * (uint64_t)GUARD_BYTES,
                                GPU_ON_DEVICE, &whole, &err));
    ASSERT_OK(gpu_fill(whole, POISON, &err));
    assert_true(LIST_PUSH(&r->fx->memory, r->buffers, whole));
    return gpu_subspan(whole, GUARD_BYTES, padded_bytes(shape));
}

tensor *rig_words(rig *r, const uint32_t *words, uint32_t count)
{
    const gpu_span span = guarded(r, TFVK_SHAPE(count));
    ASSERT_OK(gpu_write(gpu_subspan(span, 0, count * sizeof *words), words, &err));
    return graph_external(r->graph, TFVK_SHAPE(count), span);
}

void rig_open(rig *r, fixture *fx, step_spec step)
{
    *r = (rig){.fx = fx, .graph = &r->plan.graph};
    step_header *header = test_alloc(fx, 1, sizeof *header + sizeof step.lengths);
    r->graph->precision = fx->target.precision;
    header->causal = !step.bidirectional;
    header->loss_weight = 1;
    step_set_dropout(header, step.dropout, TEST_SEED);
    memcpy(header->lengths, step.lengths, sizeof step.lengths);
    r->graph->step =
        rig_words(r, (const uint32_t *)header, STEP_HEADER_WORDS + COUNT_OF(step.lengths));
}

tensor *rig_input(rig *r, tfvk_shape shape, const double *values)
{
    float *narrowed = test_alloc(r->fx, shape_elements(shape), sizeof *narrowed);
    for (size_t i = 0; i < shape_elements(shape); i++)
        narrowed[i] = (float)values[i];
    const gpu_span span = guarded(r, shape);
    ASSERT_OK(write_padded(span, shape, narrowed, &err));
    return graph_external(r->graph, shape, span);
}

gpu_span rig_output(rig *r, tensor *t)
{
    ASSERT_OK(graph_status(r->graph, &err));
    const gpu_span span = guarded(r, t->shape);
    op_store(r->graph, t, span);
    return span;
}

void rig_run(rig *r)
{
    ASSERT_OK(schedule_graph(r->graph, &r->fx->target, &r->plan.schedule, &err));
    ASSERT_OK(plan_build(&r->plan, r->fx->device, &err));
    ASSERT_OK(plan_poison(&r->plan, &err));
    ASSERT_OK(gpu_run(r->plan.program, &err));
}

float *rig_read(rig *r, gpu_span span, tfvk_shape shape)
{
    const size_t cols = shape_cols(shape);
    const size_t stride = 4 * (size_t)quads_of(shape_cols(shape));
    float *padded = test_alloc(r->fx, 1, span.size);
    float *values = test_alloc(r->fx, shape_elements(shape), sizeof *values);
    ASSERT_OK(gpu_read(span, padded, &err));
    for (size_t i = 0; i < span.size / sizeof *padded; i++) {
        if (i / stride >= shape_rows(shape))
            assert_true(isnan(padded[i]));
        else if (i % stride >= cols)
            assert_near("padding", padded[i], 0, 0);
        else
            values[i / stride * cols + i % stride] = padded[i];
    }
    return values;
}

void rig_close(rig *r)
{
    plan_destroy(&r->plan);
    LIST_EACH (whole, r->buffers) {
        float guards[2][GUARD_BYTES / sizeof(float)];
        ASSERT_OK(gpu_read(gpu_subspan(*whole, 0, GUARD_BYTES), guards[0], &err));
        ASSERT_OK(
            gpu_read(gpu_subspan(*whole, whole->size - GUARD_BYTES, GUARD_BYTES), guards[1], &err));
        for (size_t i = 0; i < COUNT_OF(guards[0]); i++)
            assert_true(isnan(guards[0][i]) && isnan(guards[1][i]));
        gpu_buffer_destroy(whole->buffer);
    }
}

double *random_values(fixture *fx, size_t count, double std)
{
    float *drawn = test_alloc(fx, count, sizeof *drawn);
    double *values = test_alloc(fx, count, sizeof *values);
    rng_fill_normal(&fx->random, drawn, count, 0, std);
    for (size_t i = 0; i < count; i++)
        values[i] = drawn[i];
    return values;
}
