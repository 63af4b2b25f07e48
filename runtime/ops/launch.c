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
const variant rows_variants[] = {
    {.name = "team"}, {.name = "serial"}, {"streamed", lacks_fast_addresses}, {0}};

choice decide(lowering *l, family kind, const char *sizes, const variant *usual)
{
    const target *t = l->target;
    choice chosen = {text_format("%s %s %s", choice_name(FAMILY_NAMES, kind).text,
                                 choice_name(PRECISION_NAMES, t->precision).text, sizes),
                     usual};
    const choice *tuned = target_tuned(t, chosen.problem.text);
    if (t->forced[kind])
        chosen.variant = t->forced[kind];
    else if (tuned && variant_runs(tuned->variant, t))
        chosen = *tuned;
    if (kind == FAMILY_MATMUL && t->forced_splits)
        chosen.splits = t->forced_splits;
    return chosen;
}

void record_decision(lowering *l, family kind, const choice *chosen)
{
    LIST_EACH (earlier, l->decisions)
        if (strcmp(earlier->choice.problem.text, chosen->problem.text) == 0)
            return;
    GRAPH_PUSH(l->graph, l->decisions, (decision){kind, *chosen, l->node});
}

static bool reads_texels(lowering *l, const shader *code)
{
    if (!code->texel)
        return false;
    const variant *usual =
        FIRST_THAT_RUNS(l->target, FAMILY_LOADS,
                        l->target->device.slow_storage_loads ? "texel" : "storage", "storage");
    const choice chosen = decide(l, FAMILY_LOADS, code->name, usual);
    record_decision(l, FAMILY_LOADS, &chosen);
    return chosen.variant == variant_named(FAMILY_LOADS, "texel");
}

void emit(lowering *l, const launch *what)
{
    launch complete = *what;
    complete.node = l->node;
    complete.texels = reads_texels(l, what->shader);
    GRAPH_PUSH(l->graph, l->launches, complete);
}

operand step_operand(const lowering *l)
{
    return READ_WHOLE_WORDS(
        (l->node->scope.on_source ? l->graph->source_step : l->graph->step)->place);
}

void launch_with_matrices(const lowering *l, launch *what)
{
    enum { FIRST_CONSTANT = 7 };
    const gpu_info *device = &l->target->device;
    const uint32_t sizes[] = {device->subgroup_size, device->matrix.m, device->matrix.n,
                              device->matrix.k};
    memcpy(what->constants + FIRST_CONSTANT, sizes, sizeof sizes);
    what->full_subgroups = true;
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

const variant *choose_rows(lowering *l, const launch *what, view result)
{
    const variant *usual = l->target->device.type == GPU_SOFTWARE
                               ? FIRST_THAT_RUNS(l->target, FAMILY_ROWS, "streamed", "serial")
                               : variant_named(FAMILY_ROWS, "team");
    const choice chosen =
        decide(l, FAMILY_ROWS,
               text_format("%s %ux%u", what->shader->name, result.rows, result.cols).text, usual);
    record_decision(l, FAMILY_ROWS, &chosen);
    return chosen.variant;
}

// A kernel that has no streamed form runs serially in its place.
void emit_per_row(lowering *l, launch *what, view result)
{
    const bool in_teams = choose_rows(l, what, result) == variant_named(FAMILY_ROWS, "team");
    const uint32_t quads = quads_of(result.cols);
    uint32_t team = quads > 512 ? WORKGROUP : 32;
    if (!in_teams && quads <= MAX_QUADS_PER_THREAD)
        team = 1;
    what->variant = in_teams ? "team" : "serial";
    what->constants[0] = team;
    what->push.cols = result.cols;
    emit_by_rows(l, what, result.rows, team);
}

view scratch(lowering *l, uint32_t rows, uint32_t cols)
{
    const tensor *t = graph_tensor(l->graph, TFVK_SHAPE(rows, cols));
    return t ? t->place : (view){NULL, 0, rows, cols, 4 * quads_of(cols)};
}
