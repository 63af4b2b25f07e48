#include "compiler/codegen/launch.h"

#include "base/numbers.h"

enum { WORKGROUP = 128 };

// Keeps clear of gpu_info.short_loops.
enum { MAX_LOOP_PASSES = 60000 };

static const char *lacks_texels(const target *t)
{
    return t->device.max_texels * 4 * element_bytes(t->precision) >= t->device.max_binding
               ? NULL
               : "texel buffers as large as storage buffers";
}

const variant loads_variants[] = {
    {.name = "storage"}, {.name = "texel", .lacks = lacks_texels}, {0}};

static const char *obstacle(const lowering *l, const question *q, method m)
{
    const char *lack = method_lack(m, l->target);
    return lack || !q->misfit ? lack : q->misfit(l, m, q->detail);
}

choice decide(lowering *l, const question *q)
{
    const target *t = l->target;
    choice chosen = {.problem = text_format("%s %s %s", choice_name(CHOICE_NAMES, q->kind).text,
                                            choice_name(PRECISION_NAMES, t->precision).text,
                                            q->sizes.text),
                     .method = {.kind = q->kind, .variant = q->usual}};
    const method forced = {q->kind, t->forced[q->kind], t->forced_tiles[q->kind]};
    const choice *tuned = target_tuned(t, chosen.problem.text);
    if (forced.variant && obstacle(l, q, forced))
        graph_fail(l->graph, "%s cannot run on %s: it needs %s", method_text(forced).text,
                   t->device.name, obstacle(l, q, forced));
    else if (forced.variant)
        chosen.method = forced;
    else if (tuned && !obstacle(l, q, tuned->method))
        chosen = *tuned;
    return chosen;
}

void record_decision(lowering *l, const choice *chosen)
{
    LIST_EACH (earlier, l->decisions) {
        if (strcmp(earlier->choice.problem.text, chosen->problem.text) == 0) {
            earlier->uses++;
            return;
        }
    }
    GRAPH_PUSH(l->graph, l->decisions, (decision){.choice = *chosen, .node = l->node, .uses = 1});
}

void launch_add_operand(launch *what, operand o)
{
    size_t count = 0;
    EACH_OPERAND (each, what)
        count++;
    what->overflows |= count == GPU_MAX_BINDINGS;
    if (!what->overflows)
        what->operands[count] = o;
}

void launch_add_constants(launch *what, const constant *constants)
{
    constant *next = what->constants;
    while (next->name)
        next++;
    while (constants->name && next + 1 < what->constants + MAX_CONSTANTS)
        *next++ = *constants++;
    what->overflows |= constants->name != NULL;
}

void launch_set_arguments(launch *what, const push_argument *arguments)
{
    for (; arguments->name; arguments++) {
        size_t at = 0;
        while (at < ARGUMENT_WORDS && what->arguments[at].name &&
               strcmp(what->arguments[at].name, arguments->name) != 0)
            at++;
        what->overflows |= at == ARGUMENT_WORDS;
        if (!what->overflows)
            what->arguments[at] = *arguments;
    }
}

uint32_t argument_place(const launch *what, const push_argument *a)
{
    uint32_t place = 0;
    EACH_ARGUMENT (each, what) {
        const uint32_t words = each->kind == AN_ADDRESS ? 2 : 1;
        place = ROUND_UP(place, words);
        if (each == a)
            break;
        place += words;
    }
    return place;
}

static bool reads_texels(lowering *l, const launch *what)
{
    const variant *usual =
        FIRST_THAT_RUNS(l->target, CHOICE_LOADS,
                        l->target->device.slow_storage_loads ? "texel" : "storage", "storage");
    const choice chosen = decide(l, &(question){.kind = CHOICE_LOADS,
                                                .sizes = text_format("%s", what->shader.name),
                                                .usual = usual});
    record_decision(l, &chosen);
    return chosen.method.variant == variant_named(CHOICE_LOADS, "texel");
}

bool is_same_memory(view a, view b)
{
    const gpu_span first = a.root->storage, second = b.root->storage;
    return (a.root == b.root || (first.buffer && first.buffer == second.buffer)) &&
           first.offset + view_start(a) == second.offset + view_start(b);
}

// A compiler may assume that two bindings do not overlap, so what is updated in place has one.
// Only a driver with slow storage loads, which assumes no such thing, reads it as texels.
static void choose_bindings(lowering *l, launch *what)
{
    const bool texels = reads_texels(l, what);
    EACH_OPERAND (o, what) {
        if (o->access != READ_QUADS && o->access != READ_OCTETS && o->access != READ_TILES)
            continue;
        const bool may_be_texels = texels && o->access == READ_QUADS;
        EACH_OPERAND (other, what)
            if (is_written(other) && is_same_memory(o->window, other->window) &&
                !(may_be_texels && l->target->device.slow_storage_loads))
                o->writer = (uint8_t)(other - what->operands);
        o->as_texels = may_be_texels && !o->writer;
    }
}

// For half.glsl. A software driver keeps subnormals without being asked.
static void define_conversions(const target *t, launch *what)
{
    const gpu_half_modes modes = t->device.half;
    const bool f16 = t->precision == PRECISION_F16;
    const bool native =
        f16 && modes.nearest && (modes.subnormals || t->device.type == GPU_SOFTWARE);
    LAUNCH_DEFINE(what, MACRO(F16, f16), MACRO(BF16, !f16), MACRO(NATIVE_F16, native),
                  MACRO(ROUND_F32_TOO, native && modes.fp32_must_match),
                  MACRO(KEEP_SUBNORMALS, f16 && modes.subnormals),
                  MACRO(KEEP_HALF_INFINITIES, f16 && modes.infinities));
}

void emit(lowering *l, const launch *what)
{
    launch complete = *what;
    complete.node = l->node;
    complete.batch = MAX(l->batch, 1);
    complete.flops *= complete.batch;
    if (!what->shader.spirv && !graph_failed(l->graph))
        choose_bindings(l, &complete);
    bool converts = what->uses_matrices;
    EACH_OPERAND (o, what)
        converts |= is_narrow(o->window);
    if (!what->shader.spirv)
        LAUNCH_DEFINE(&complete, MACRO(KEEP_INFINITIES, l->target->device.keeps_infinities));
    if (converts)
        define_conversions(l->target, &complete);
    const bool binds_too_many = !what->shader.spirv && what->operands[BUILT_IN_BINDINGS].access;
    if (complete.overflows || binds_too_many || argument_place(what, NULL) > ARGUMENT_WORDS)
        graph_fail(l->graph, "kernel %s has too many operands, constants or arguments",
                   what->shader.name);
    GRAPH_PUSH(l->graph, l->launches, complete);
}

operand step_operand(const lowering *l)
{
    return (operand){
        .name = "step",
        .access = READ_STEP,
        .window = (l->node->scope.on_source ? l->graph->source_step : l->graph->step)->place};
}

void launch_with_matrices(const lowering *l, launch *what)
{
    const target *t = l->target;
    const gpu_matrices matrix = t->device.matrix;
    LAUNCH_DEFINE(what, NUMBER(LANES, matrix.lanes), NUMBER(MATRIX_M, matrix.m),
                  NUMBER(MATRIX_N, matrix.n), NUMBER(MATRIX_K, matrix.k),
                  MACRO(LOCKSTEP, t->device.type == GPU_SOFTWARE));
    what->uses_matrices = true;
    what->shader.engine =
        t->emulated_matrices ? t->emulated_matrices : "#include \"matrices.glsl\"\n";
    what->subgroups = t->emulated_matrices ? GPU_ANY_SUBGROUPS : GPU_MATRIX_SUBGROUPS;
}

void launch_with_tensors(const lowering *l, launch *what, uint32_t threads)
{
    const char *emulated = l->target->emulated_tensors;
    what->shader.engine = emulated ? emulated : "#include \"tensors.glsl\"\n";
    what->subgroups = GPU_MATRIX_SUBGROUPS;
    what->in_tiles = what->constant_strides = true;
    LAUNCH_DEFINE(what, NUMBER(THREADS, threads));
}

void launch_read_octets(launch *what, uint32_t index, bool aligned)
{
    operand *o = &what->operands[index];
    o->access = aligned && has_octets(o->window) ? READ_OCTETS : READ_QUAD_PAIRS;
}

void launch_specialize(const lowering *l, launch *what)
{
    what->constant_strides |= l->target->device.type != GPU_SOFTWARE;
}

uint32_t rows_that_fit(const lowering *l, view v)
{
    // A binding starts up to one alignment before the view. Staying under 2 GiB keeps a
    // kernel's indices in range.
    const uint64_t elements = (MIN(l->target->device.max_binding, 2 * GIB) - GPU_ALIGNMENT - 16) /
                              element_bytes(v.format);
    const uint64_t first_row = batch_reach(v) + v.cols;
    const uint64_t more_rows = elements > first_row ? (elements - first_row) / MAX(v.stride, 1) : 0;
    return (uint32_t)(more_rows + 1);
}

static uint32_t threads_of(const launch *what)
{
    return what->threads ? what->threads : WORKGROUP;
}

void emit_by_rows(lowering *l, const launch *what, uint32_t rows, uint32_t threads_per_row)
{
    uint32_t most = MAX((UINT32_C(1) << 31) / threads_per_row, 1);
    EACH_OPERAND (o, what)
        if (o->by_rows)
            most = MIN(most, rows_that_fit(l, o->window));

    for (uint32_t first = 0; first < rows; first += most) {
        launch part = *what;
        part.push.rows = MIN(most, rows - first);
        part.push.first_row += first;
        part.groups = DIV_UP((uint64_t)part.push.rows * threads_per_row, threads_of(what));
        EACH_OPERAND (o, &part)
            if (o->by_rows)
                o->window = view_rows(o->window, first, part.push.rows);
        emit(l, &part);
    }
}

uint32_t sequences_that_fit(const lowering *l, const launch *what, uint32_t batch)
{
    uint32_t most = batch;
    EACH_OPERAND (o, what)
        if (o->by_rows)
            most = MIN(most, rows_that_fit(l, o->window) / (o->window.rows / batch));
    return MAX(most, 1);
}

void narrow_to_sequences(launch *what, uint32_t batch, uint32_t first, uint32_t count)
{
    EACH_OPERAND (o, what) {
        const uint32_t rows_each = o->window.rows / batch;
        if (o->by_rows)
            o->window = view_rows(o->window, first * rows_each, count * rows_each);
    }
}

void emit_by_sequences(lowering *l, const launch *what, uint32_t batch, uint32_t tokens,
                       uint32_t parts)
{
    const uint32_t most = sequences_that_fit(l, what, batch);
    for (uint32_t first = 0; first < batch; first += most) {
        const uint32_t count = MIN(most, batch - first);
        launch part = *what;
        part.push.rows = count * parts;
        part.push.first_row = first * tokens;
        part.groups = DIV_UP((uint64_t)part.push.rows * quads_of(part.push.cols), WORKGROUP);
        narrow_to_sequences(&part, batch, first, count);
        emit(l, &part);
    }
}

void emit_per_quad(lowering *l, launch *what, view result)
{
    what->push.cols = result.cols;
    emit_by_rows(l, what, result.rows, quads_of(result.cols));
}

void require_short_loop(lowering *l, uint64_t passes, const char *task)
{
    if (l->target->device.short_loops && passes > MAX_LOOP_PASSES)
        graph_fail(l->graph, "this driver cuts long loops short, so it cannot %s", task);
}

static view scratch_layout(const lowering *l, uint32_t rows, uint32_t cols)
{
    const view one = {.rows = rows,
                      .cols = cols,
                      .stride = 4 * quads_of(cols),
                      .step = (uint64_t)rows * 4 * quads_of(cols)};
    return view_batch(one, 0, l->batch);
}

view scratch(lowering *l, uint32_t rows, uint32_t cols)
{
    view place = scratch_layout(l, rows, cols);
    place.root = graph_tensor(l->graph, TFVK_SHAPE(MAX(l->batch, 1), rows, cols));
    return place;
}
