// LayerNorm and RMSNorm, a row at a time.
#include "base/numbers.h"
#include "ops/ops.h"
#include "ops/rows/rows.h"

void lower_norm(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const bool has_bias = own_input_count(n) > NORM_BIAS;
    const view x = n->inputs[NORM_X]->place;
    launch what = {
        .shader.name = "norm",
        .constants = {FLAG(CENTRED, norm->centred), MACRO(HAS_BIAS, has_bias)},
        .operands = {READ_ROWS("x", x), READ_WHOLE("weight", n->inputs[NORM_WEIGHT]->place),
                     WRITE_ROWS("stats", n->outputs[NORM_STATS]->place)},
        .arguments = {PUSH_FLOAT(eps, norm->eps)},
    };
    if (has_bias)
        launch_add_operand(&what, READ_WHOLE("bias", n->inputs[NORM_BIAS]->place));
    const bound_epilogue fused = epilogue_of(n);
    launch_add_epilogue(l, &what, &fused);
    emit_per_row(l, &what, x);
}

// ---- Backward ----------------------------------------------------------------------------------

// With column sums, a workgroup takes a strip of rows, and each thread holds a few quads of a row.
enum { MAX_STRIPS = 256, MIN_STRIP_ROWS = 4, MAX_HELD_QUADS = 2, MAX_THREADS = 1024 };

static uint32_t held_quads(const gpu_info *device, view x)
{
    return DIV_UP(quads_of(x.cols), MIN(device->max_invocations, MAX_THREADS));
}

// A software driver does better with a thread for each row, and the sums apart.
uint32_t norm_backward_parts(const node *n, const gpu_info *device)
{
    const view x = n->inputs[NORM_BACKWARD_X]->place;
    const uint32_t strip = MAX(DIV_UP(x.rows, MAX_STRIPS), MIN_STRIP_ROWS);
    // The operands may yet become slices of wider tensors.
    const bool strip_fits = 16 * view_bytes(view_rows(x, 0, strip)) <= device->max_binding;
    return device->type != GPU_SOFTWARE && held_quads(device, x) <= MAX_HELD_QUADS && strip_fits
               ? DIV_UP(x.rows, strip)
               : 0;
}

static void emit_in_strips(lowering *l, launch *what, view x, view parts)
{
    const uint32_t held = held_quads(&l->target->device, x), strip = DIV_UP(x.rows, parts.rows);
    what->shader.name = "norm_backward_strips";
    LAUNCH_PUSH(what, PUSH(strip, strip));
    LAUNCH_DEFINE(what, NUMBER(HELD, held));
    launch_in_whole_teams(l, what, x, ROUND_UP(DIV_UP(quads_of(x.cols), held), 32));

    uint32_t most = MIN(parts.rows, rows_that_fit(l, parts));
    EACH_OPERAND (o, what)
        if (o->by_rows && o->window.root != parts.root && rows_that_fit(l, o->window) < x.rows)
            most = MIN(most, MAX(rows_that_fit(l, o->window) / strip, 1));
    for (uint32_t first = 0; first < parts.rows; first += most) {
        launch part = *what;
        part.groups = MIN(most, parts.rows - first);
        part.push.first_row = first * strip;
        part.push.rows = MIN(most * strip, x.rows - first * strip);
        EACH_OPERAND (o, &part)
            if (o->by_rows)
                o->window = o->window.root == parts.root
                                ? view_rows(parts, first, (uint32_t)part.groups)
                                : view_rows(o->window, part.push.first_row, part.push.rows);
        emit(l, &part);
    }
}

void lower_norm_backward(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const view x = n->inputs[NORM_BACKWARD_X]->place;
    launch what = {
        .shader.name = "norm_backward",
        .constants = {FLAG(CENTRED, norm->centred)},
        .operands = {READ_ROWS("x", x), READ_ROWS("dy", n->inputs[NORM_BACKWARD_DY]->place),
                     READ_WHOLE("weight", n->inputs[NORM_BACKWARD_WEIGHT]->place),
                     READ_ROWS("stats", n->inputs[NORM_BACKWARD_STATS]->place)},
    };
    const bound_epilogue fused = epilogue_of(n);
    launch_add_epilogue(l, &what, &fused);
    if (n->epilogue.sum_count)
        emit_in_strips(l, &what, x, fused.sum_parts);
    else
        emit_per_row(l, &what, x);
}
