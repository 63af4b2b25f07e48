#include "support/op_check.h"

#include "compiler/passes/passes.h"

// Against the largest wanted value: a few roundings of fp32 sums, or of 16-bit operands.
// bf16 has three bits fewer than f16.
static const double tolerances[] = {
    [PRECISION_F32] = 2e-5, [PRECISION_F16] = 4e-3, [PRECISION_BF16] = 8 * 4e-3};

typedef struct trial {
    fixture *fx;
    const op_case *c;
    double *in[CASE_MAX_INPUTS];
    double *dy, *y;
    size_t outputs;
} trial;

// The slope of dy . y along a direction in one input.
static double reference_slope(trial *t, size_t input, const double *direction)
{
    const double step = 1e-6;
    const size_t count = shape_elements(t->c->inputs[input]);
    double *const original = t->in[input];
    t->in[input] = test_alloc(t->fx, count, sizeof(double));
    double slope = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (size_t i = 0; i < count; i++)
            t->in[input][i] = original[i] + side * step * direction[i];
        t->c->reference(t->c, t->in, t->y);
        for (size_t i = 0; i < t->outputs; i++)
            slope += side * t->dy[i] * t->y[i] / (2 * step);
    }
    t->in[input] = original;
    return slope;
}

// Random directions cover every element at once. Single elements cover the two ends closely.
static void check_gradient(trial *t, size_t input, const float *got, const char *what)
{
    const size_t count = shape_elements(t->c->inputs[input]);
    double norm = 1; // Room for a gradient that is zero by cancellation.
    for (size_t i = 0; i < count; i++)
        norm = hypot(norm, got[i]);
    assert_true(isfinite(norm));

    for (size_t probe = 0; probe < 5; probe++) {
        double *direction = random_values(t->fx, count, probe < 2 ? 0 : 1);
        if (probe < 2)
            direction[probe * (count - 1)] = 1;
        double slope = 0;
        for (size_t i = 0; i < count; i++)
            slope += got[i] * direction[i];
        assert_near(
            path_format("%s: input %zu's gradient along probe %zu", what, input, probe).text, slope,
            reference_slope(t, input, direction), tolerances[t->fx->target.precision] * norm);
    }
}

static path describe(const fixture *fx, const op_case *c)
{
    path text = path_format("%s %s", shape_text(c->inputs[0]).text, shape_text(c->inputs[1]).text);
    for (choice_kind kind = 0; kind < CHOICE_COUNT; kind++)
        if (fx->target.forced[kind])
            text = path_format("%s, %s", text.text, fx->target.forced[kind]->name);
    return text;
}

size_t check_op(fixture *fx, const op_case *c)
{
    rig r;
    rig_open(&r, fx, c->step);
    trial t = {.fx = fx, .c = c};
    tensor *inputs[CASE_MAX_INPUTS] = {0};
    size_t count = 0;
    for (; count < CASE_MAX_INPUTS && c->inputs[count].rank; count++) {
        t.in[count] = random_values(fx, shape_elements(c->inputs[count]), c->std > 0 ? c->std : 1);
        inputs[count] = rig_input(&r, c->inputs[count], t.in[count]);
    }
    tensor *y = c->build(&r, c, inputs);
    ASSERT_OK(graph_status(r.graph, &err));
    t.outputs = shape_elements(y->shape);
    t.y = test_alloc(fx, t.outputs, sizeof *t.y);
    t.dy = random_values(fx, t.outputs, 1);

    const size_t differentiated = c->forward_only ? 0 : count;
    tensor *gradients[CASE_MAX_INPUTS] = {0};
    gpu_span gradient_spans[CASE_MAX_INPUTS];
    if (differentiated)
        derive_gradients(r.graph,
                         &(known_gradient){.of = y, .gradient = rig_input(&r, y->shape, t.dy)}, 1,
                         inputs, count, gradients);
    for (size_t i = 0; i < differentiated; i++)
        gradient_spans[i] = rig_output(&r, gradients[i]);
    const gpu_span result = rig_output(&r, y);
    rig_run(&r);

    const path what = describe(fx, c);
    c->reference(c, t.in, t.y);
    assert_all_close(what.text, rig_read(&r, result, y->shape), t.y, t.outputs,
                     tolerances[fx->target.precision]);
    for (size_t i = 0; i < differentiated; i++)
        check_gradient(&t, i, rig_read(&r, gradient_spans[i], c->inputs[i]), what.text);
    const size_t launches = r.plan.schedule.order.count;
    rig_close(&r);
    return launches;
}
