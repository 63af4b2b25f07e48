// What is known of each token, and the operations that mix a sequence's tokens channel by channel.
#include "base/numbers.h"
#include "ops/ops.h"

void lower_token_facts(lowering *l, const node *n)
{
    const token_fact fact = *(const token_fact *)n->attributes;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "token_facts",
        .constants = {NUMBER(FACT, fact)},
        .operands = {READ_WHOLE_WORDS("ids", n->inputs[0]->place), step_operand(l)},
        .arguments = {PUSH(tokens, node_result(n)->shape.dims[1])},
    };
    emit_with_epilogue(l, &what, &fused);
}

void lower_convolve(lowering *l, const node *n)
{
    const convolution *how = n->attributes;
    const tensor *x = n->inputs[0];
    const bool filtered = n->input_count - n->epilogue.input_count > 1;
    const uint32_t taps = filtered ? n->inputs[1]->place.rows : 1;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "convolve",
        .constants = {MACRO(FILTERED, filtered)},
        .operands = {READ_ROWS("x", x->place), step_operand(l)},
        .arguments = {PUSH(tokens, how->length), PUSH(kept, x->shape.dims[1]),
                      PUSH(tap_count, taps), PUSH_INT(offset, how->offset),
                      PUSH_INT(stride, how->stride)},
    };
    if (filtered)
        launch_add_operand(&what, READ_WHOLE("taps", n->inputs[1]->place));
    require_short_loop(l, taps, "apply so long a filter");
    launch_add_epilogue(l, &what, &fused);
    emit_by_sequences(l, &what, x->shape.dims[0], how->length, how->length);
}

void lower_filter_gradient(lowering *l, const node *n)
{
    const tensor *x = n->inputs[0], *partial = n->outputs[0];
    const uint32_t length = x->shape.dims[1], runs = partial->shape.dims[1],
                   taps = partial->shape.dims[2];
    const launch what = {
        .shader.name = "convolve_taps",
        .constants = {NUMBER(RUN, TOKEN_RUN)},
        .operands = {READ_ROWS("x", x->place), READ_ROWS("dy", n->inputs[1]->place),
                     WRITE_ROWS("partial", partial->place)},
        .arguments = {PUSH(tokens, length), PUSH(tap_count, taps)},
        .push.cols = x->place.cols,
    };
    emit_by_sequences(l, &what, x->shape.dims[0], length, runs * taps);
}

uint32_t running_mean_parts(const node *n, const gpu_info *device)
{
    (void)device;
    return n->inputs[0]->shape.dims[0];
}

// A GPU needs many threads, so it cuts a sequence into runs. A software driver does best with one.
static uint32_t mean_runs(const gpu_info *device, uint32_t length, uint32_t quads)
{
    enum { MIN_RUN = 8, MAX_RUNS = 64, MAX_SERIAL_RUN = 8192 };
    const uint32_t wanted =
        device->type == GPU_SOFTWARE ? DIV_UP(length, MAX_SERIAL_RUN) : DIV_UP(length, MIN_RUN);
    uint32_t runs = 1;
    while (runs < wanted && runs < MAX_RUNS && 2 * runs * quads <= device->max_invocations)
        runs *= 2;
    return runs;
}

void lower_running_mean(lowering *l, const node *n)
{
    const gpu_info *device = &l->target->device;
    const tensor *x = n->inputs[0];
    const uint32_t batch = x->shape.dims[0], length = x->shape.dims[1];
    const uint32_t quads = device->type == GPU_SOFTWARE ? MAX(device->subgroup_size, 8) : 8;
    const uint32_t runs = mean_runs(device, length, quads);
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "running_mean",
        .constants = {FLAG(ADJOINT, ((const mean_form *)n->attributes)->adjoint),
                      NUMBER(QUADS, quads), NUMBER(RUNS, runs)},
        .operands = {READ_ROWS("x", x->place), step_operand(l)},
        .arguments = {PUSH(tokens, length)},
    };
    require_short_loop(l, 2 * DIV_UP(length, runs), "take the mean of so many tokens");
    launch_add_epilogue(l, &what, &fused);
    const uint32_t most = sequences_that_fit(l, &what, batch);
    for (uint32_t first = 0; first < batch; first += most) {
        launch part = what;
        part.push.rows = MIN(most, batch - first);
        part.push.first_row = first * length;
        part.groups = (uint64_t)part.push.rows * DIV_UP(quads_of(x->place.cols), quads);
        narrow_to_sequences(&part, batch, first, part.push.rows);
        emit(l, &part);
    }
}

// A scan over `length` rows in each sequence. An operand that is absent has no rows.
typedef struct scan {
    uint32_t batch, length;
    view gates, terms;
    bool reversed;
} scan;

static launch scan_launch(const scan *s, uint32_t run)
{
    launch what = {
        .shader.name = "scan",
        .constants = {MACRO(GATED, s->gates.rows > 0), FLAG(REVERSED, s->reversed)},
        .operands = {READ_ROWS("b", s->terms)},
        .arguments = {PUSH(tokens, s->length), PUSH(run_length, run)},
        .push.cols = s->terms.cols,
    };
    if (s->gates.rows)
        launch_add_operand(&what, READ_ROWS("a", s->gates));
    return what;
}

// What each run of tokens does as a whole is one step of a shorter scan.
static scan emit_summaries(lowering *l, const scan *s)
{
    const uint32_t runs = DIV_UP(s->length, TOKEN_RUN);
    scan shorter = {
        .batch = s->batch, .length = runs, .terms = scratch(l, s->batch * runs, s->terms.cols)};
    launch what = scan_launch(s, TOKEN_RUN);
    LAUNCH_DEFINE(&what, MACRO(SUMMARY, true));
    launch_add_operand(&what, WRITE_ROWS("run_b", shorter.terms));
    if (s->gates.rows) {
        shorter.gates = scratch(l, s->batch * runs, s->terms.cols);
        launch_add_operand(&what, WRITE_ROWS("run_a", shorter.gates));
    }
    emit_by_sequences(l, &what, s->batch, s->length, runs);
    return shorter;
}

// NOLINTNEXTLINE(misc-no-recursion): each call has a TOKEN_RUN-th of the length
static void emit_scan(lowering *l, const scan *s, const bound_epilogue *fused)
{
    const uint32_t runs = DIV_UP(s->length, TOKEN_RUN);
    launch what = scan_launch(s, TOKEN_RUN);
    if (runs > 1) {
        const scan shorter = emit_summaries(l, s);
        const bound_epilogue ends = plain_epilogue(scratch(l, s->batch * runs, s->terms.cols));
        emit_scan(l, &shorter, &ends);
        LAUNCH_DEFINE(&what, MACRO(CARRIED, true));
        launch_add_operand(&what, READ_ROWS("ends", ends.outputs[0]));
    }
    launch_add_epilogue(l, &what, fused);
    emit_by_sequences(l, &what, s->batch, s->length, runs);
}

// Decoding has few new tokens, so they are one run.
static void emit_resumed(lowering *l, const scan *s, view state, const bound_epilogue *fused)
{
    launch what = scan_launch(s, s->length);
    LAUNCH_DEFINE(&what, MACRO(RESUMED, true));
    LAUNCH_PUSH(&what, PUSH(kept, state.rows / s->batch));
    launch_add_operand(&what, READ_ROWS("state", state));
    launch_add_operand(&what, step_operand(l));
    launch_add_epilogue(l, &what, fused);
    emit_by_sequences(l, &what, s->batch, s->length, 1);
}

void lower_scan(lowering *l, const node *n)
{
    const scan_form *form = n->attributes;
    const tensor *terms = n->inputs[SCAN_TERMS];
    const bound_epilogue fused = epilogue_of(n);
    const scan s = {.batch = terms->shape.dims[0],
                    .length = terms->shape.dims[1],
                    .gates = form->gated ? n->inputs[SCAN_GATES]->place : (view){0},
                    .terms = terms->place,
                    .reversed = form->reversed};
    if (form->resumed)
        emit_resumed(l, &s, n->inputs[SCAN_GATES + form->gated]->place, &fused);
    else
        emit_scan(l, &s, &fused);
}
