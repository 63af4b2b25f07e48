// A token program as GLSL. Each quad of each tensor is a variable, and each node a line for each of
// its result's quads.
#include "base/native.h"
#include "compiler/codegen/holes.h"
#include "ops/ops.h"

#include <stdlib.h>

static const char *const operand_names[] = {"x0", "x1", "x2", "x3", "x4",
                                            "x5", "x6", "x7", "x8", "x9"};
_Static_assert(COUNT_OF(operand_names) == NODE_MAX_BUFFERS, "each operand needs a name");

// Variables are numbered in the order of their use, so that layers share a kernel.
typedef struct writer {
    FILE *out;
    const token_program *program;
    graph *graph;
    LIST(const tensor *) known;
} writer;

static uint32_t rows_of(const writer *w, program_slot slot)
{
    return slot.value->place.rows / (slot.is_shared ? 1 : w->program->tokens);
}

// The arguments that read or write a quad of that slot.
static label place_text(const writer *w, program_slot slot, uint32_t quad)
{
    const uint32_t across = quads_of(slot.value->place.cols);
    return slot.is_packed
               ? text_format("token, %u", slot.first_quad + quad)
               : text_format("%u * token + %u, %u", slot.is_shared ? 0 : rows_of(w, slot),
                             quad / across, quad % across);
}

static size_t define(writer *w, const tensor *t)
{
    GRAPH_PUSH(w->graph, w->known, t);
    return w->known.count - 1;
}

// It is loaded when it is first needed.
static size_t number_of(writer *w, const tensor *t)
{
    for (size_t i = w->known.count; i-- > 0;)
        if (w->known.items[i] == t)
            return i;
    const size_t number = define(w, t);
    LIST_EACH (slot, w->program->loads)
        for (uint32_t quad = 0;
             slot->value == t && quad < rows_of(w, *slot) * quads_of(t->place.cols); quad++)
            fprintf(w->out, "    const vec4 t%zu_%u = %s(%s);\n", number, quad,
                    operand_names[slot->operand], place_text(w, *slot, quad).text);
    return number;
}

static label element_text(writer *w, const tensor *t, uint32_t index)
{
    const uint32_t cols = t->place.cols, col = index % cols;
    return text_format("t%zu_%u.%c", number_of(w, t), index / cols * quads_of(cols) + col / 4,
                       "xyzw"[col % 4]);
}

static void write_map(writer *w, const node *n, uint32_t row, uint32_t quad)
{
    const epilogue_step *step = n->epilogue.steps;
    label terms[TERM_COUNT];
    const char *words[TERM_COUNT];
    for (uint32_t i = 0; i < TERM_COUNT; i++) {
        words[i] = terms[i].text;
        terms[i] = text_format("vec4(uintBitsToFloat(%uu))", step->immediate);
        if (!is_input(step->terms[i]))
            continue;
        const tensor *t = n->inputs[step->terms[i] - VALUE_INPUT];
        const uint32_t first = (t->place.rows > 1 ? row : 0) * quads_of(t->place.cols);
        terms[i] = t->place.cols > 1 ? text_format("t%zu_%u", number_of(w, t), first + quad)
                                     : text_format("t%zu_%u.xxxx", number_of(w, t), first);
    }
    fill_in(w->out, step->glsl, TERM_KEYS, words);
}

static void write_terms(writer *w, const node *n, uint32_t row, uint32_t quad)
{
    const uint32_t cols = node_result(n)->place.cols;
    for (uint32_t col = 4 * quad; col < 4 * quad + 4; col++) {
        fputs(col % 4 ? ", " : "vec4(", w->out);
        input_element found;
        for (uint32_t term = 0; col < cols && n->op->find_term(n, row * cols + col, term, &found);
             term++) {
            fprintf(w->out, "%s%s", term ? " + " : "",
                    element_text(w, n->inputs[found.input], found.index).text);
            if (n->op->sums && n->input_count > 1)
                fprintf(w->out, " * %s", element_text(w, n->inputs[1], found.index).text);
        }
        fputs(col < cols ? "" : "0", w->out);
    }
    fputs(")", w->out);
}

static void write_node(writer *w, const node *n)
{
    ARRAY_EACH (input, n->inputs, n->input_count)
        number_of(w, *input);
    const tensor *y = node_result(n);
    const size_t number = define(w, y);
    const uint32_t across = quads_of(y->place.cols);
    for (uint32_t quad = 0; quad < quads_per_token(y, w->program->tokens); quad++) {
        fprintf(w->out, "    const vec4 t%zu_%u = ", number, quad);
        (n->op == &map_operation ? write_map : write_terms)(w, n, quad / across, quad % across);
        fputs(";\n", w->out);
        LIST_EACH (slot, w->program->stores)
            if (slot->value == y)
                fprintf(w->out, "    %s(%s, mix(vec4(0), t%zu_%u, within(%u, %u)));\n",
                        operand_names[slot->operand], place_text(w, *slot, quad).text, number, quad,
                        quad % across, y->place.cols);
    }
}

static const char *program_text(graph *g, const token_program *p)
{
    memory_file file;
    char *text;
    if (open_memory_file(&file)) {
        writer w = {.out = file.file, .program = p, .graph = g};
        LIST_EACH (n, p->nodes)
            if ((*n)->epilogue.step_count && (*n)->epilogue.steps->op->library)
                fprintf(w.out, "#include \"%s\"\n", (*n)->epilogue.steps->op->library);
        fputs("void run_program(uint token)\n{\n", w.out);
        LIST_EACH (n, p->nodes)
            write_node(&w, *n);
        fputs("}\n", w.out);
    }
    memory_file_finish(&file, TFVK_OK, &text, &g->error);
    const char *kept = text ? graph_copy(g, text, strlen(text) + 1) : NULL;
    free(text);
    return kept;
}

static void lower(lowering *l, const node *n)
{
    const token_program *p = n->attributes;
    launch what = {.shader = {.name = "token_program", .engine = program_text(l->graph, p)},
                   .push.cols = 1};
    for (uint32_t i = 0; i < n->input_count; i++)
        launch_add_operand(&what, READ_ROWS(operand_names[i], n->inputs[i]->place));
    for (uint32_t i = 0; i < n->output_count; i++)
        launch_add_operand(&what,
                           WRITE_ROWS(operand_names[n->input_count + i], n->outputs[i]->place));
    LIST_EACH (slot, p->loads)
        what.operands[slot->operand].by_rows = !slot->is_shared;
    emit_by_sequences(l, &what, p->tokens, 1, 1);
}

const operation program_operation = {.name = "program", .lower = lower};
