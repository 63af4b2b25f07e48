#include "ops/launch.h"

#include "base/numbers.h"

enum { WORKGROUP = 128 };

// Keeps clear of gpu_info.short_loops.
enum { MAX_QUADS_PER_THREAD = 4096 };

static const char *lacks_texels(const target *t)
{
    return t->device.max_texels * 16 >= t->device.max_binding
               ? NULL
               : "texel buffers as large as storage buffers";
}

const variant loads_variants[] = {
    {.name = "storage"}, {.name = "texel", .lacks = lacks_texels}, {0}};
const variant rows_variants[] = {{.name = "team"}, {.name = "serial"}, {0}};

void emit(lowering *l, const launch *what)
{
    static const char *const texels_first[] = {"texel", "storage", NULL};
    const variant *loads = target_choose(l->target, FAMILY_LOADS,
                                         texels_first + !l->target->device.slow_storage_loads);
    launch complete = *what;
    complete.node = l->node;
    complete.texels = what->shader->texel && loads != &loads_variants[0];
    GRAPH_PUSH(l->graph, l->launches, complete);
}

uint32_t rows_that_fit(const lowering *l, view v)
{
    // A binding starts up to one alignment before the view. Staying under 2^29 words keeps a
    // kernel's indices in range.
    const uint64_t words =
        (MIN(l->target->device.max_binding, 2 * GIB) - GPU_ALIGNMENT) / sizeof(float) - 4;
    const uint64_t more_rows = words > v.cols ? (words - v.cols) / MAX(v.stride, 1) : 0;
    return (uint32_t)(more_rows + 1);
}

void emit_by_rows(lowering *l, const launch *what, uint32_t rows, uint32_t threads_per_row)
{
    uint32_t most = MAX((UINT32_C(1) << 31) / threads_per_row, 1);
    for (size_t i = 0; i < GPU_MAX_BINDINGS; i++)
        if (what->operands[i].by_rows)
            most = MIN(most, rows_that_fit(l, what->operands[i].window));

    for (uint32_t first = 0; first < rows; first += most) {
        launch part = *what;
        part.push.rows = MIN(most, rows - first);
        part.push.first_row += first;
        part.groups = DIV_UP((uint64_t)part.push.rows * threads_per_row, WORKGROUP);
        EACH_OPERAND (o, &part)
            if (o->by_rows)
                o->window = view_rows(o->window, first, part.push.rows);
        emit(l, &part);
    }
}

void emit_per_quad(lowering *l, launch *what, view result)
{
    what->push.cols = result.cols;
    emit_by_rows(l, what, result.rows, quads_of(result.cols));
}

void emit_per_row(lowering *l, launch *what, view result)
{
    const char *const usual[] = {l->target->device.type == GPU_SOFTWARE ? "serial" : "team", NULL};
    const variant *chosen = target_choose(l->target, FAMILY_ROWS, usual);
    const uint32_t quads = quads_of(result.cols);
    uint32_t team = quads > 512 ? WORKGROUP : 32;
    if (chosen != &rows_variants[0] && quads <= MAX_QUADS_PER_THREAD)
        team = 1;
    what->variant = chosen->name;
    what->constants[0] = team;
    what->push.cols = result.cols;
    emit_by_rows(l, what, result.rows, team);
}

view scratch(lowering *l, uint32_t rows, uint32_t cols)
{
    const tensor *t = graph_tensor(l->graph, TFVK_SHAPE(rows, cols));
    return t ? t->place : (view){NULL, 0, rows, cols, 4 * quads_of(cols)};
}
