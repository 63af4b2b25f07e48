// An epilogue as GLSL: loads, then mathematics, then stores. The mathematics is the same text for a
// quad and for an element of a tile, which takes the first lane of a quad.
#include "compiler/codegen/holes.h"

static label value_name(uint32_t value)
{
    return value == VALUE_RESULT ? text_format("result")
           : value < VALUE_INPUT ? text_format("shown[%u]", value - VALUE_SHOWN)
           : value < VALUE_STEP  ? text_format("input%u", value - VALUE_INPUT)
                                 : text_format("step%u", value - VALUE_STEP);
}

// Its inputs, and then its outputs.
static const operand *epilogue_operands(const launch *what)
{
    const operand *end = what->operands;
    EACH_OPERAND (o, what)
        end++;
    return end - what->epilogue->input_count - what->epilogue->output_count;
}

static void write_libraries(FILE *out, const epilogue *e)
{
    ARRAY_EACH (step, e->steps, e->step_count)
        if (step->op->library)
            fprintf(out, "#include \"%s\"\n", step->op->library);
}

static void write_steps(FILE *out, const epilogue *e)
{
    for (uint32_t i = 0, immediates = 0; i < e->step_count; i++) {
        const epilogue_step *step = &e->steps[i];
        const label bits = text_format("launch.immediates[%u]", immediates);
        immediates += has_immediate(step);
        label terms[TERM_COUNT];
        const char *words[TERM_COUNT + 1] = {[TERM_COUNT] = bits.text};
        for (uint32_t t = 0; t < TERM_COUNT; t++) {
            terms[t] = step->terms[t] == VALUE_IMMEDIATE
                           ? text_format("vec4(uintBitsToFloat(%s))", bits.text)
                           : value_name(step->terms[t]);
            words[t] = terms[t].text;
        }
        fprintf(out, "    const vec4 %s = ", value_name(VALUE_STEP + i).text);
        fill_in(out, step->glsl, TERM_KEYS "i", words);
        fputs(";\n", out);
    }
}

// ---- A quad at a time --------------------------------------------------------------------------

static label quad_load(const operand *input)
{
    static const char *const places[] = {[FULL] = "(row, quad)",
                                         [ONE_COLUMN] = "(row, 0).xxxx",
                                         [ONE_ROW] = "(0, quad)",
                                         [SCALAR] = "(0, 0).xxxx"};
    return input->head_width
               ? text_format("QUAD_BY_HEAD(%s, %u, %u, quad)", input->name, input->window.cols,
                             input->head_width)
               : text_format("%s%s", input->name, places[broadcast_of(input->window)]);
}

static void write_sums(FILE *out, const epilogue *e)
{
    for (uint32_t i = 0; i < e->sum_count; i++) {
        const uint8_t *factors = e->sums[i].factors;
        fprintf(out, "    sum_terms[%u] = padded(%s%s%s, quad);\n", i, value_name(factors[0]).text,
                factors[1] ? " * " : "", factors[1] ? value_name(factors[1]).text : "");
    }
}

void write_epilogue(FILE *out, const launch *what)
{
    const epilogue *e = what->epilogue;
    if (!e || what->in_tiles)
        return;
    const operand *inputs = epilogue_operands(what), *outputs = inputs + e->input_count;
    write_libraries(out, e);
    if (e->sum_count)
        fprintf(out, "#define SUMS %u\nvec4 sum_terms[SUMS];\n", e->sum_count);
    fputs("void epilogue(uint row, uint quad, vec4 result)\n{\n", out);
    for (uint32_t i = 0; i < e->input_count; i++)
        fprintf(out, "    const vec4 %s = %s;\n", value_name(VALUE_INPUT + i).text,
                quad_load(&inputs[i]).text);
    write_steps(out, e);
    write_sums(out, e);
    for (uint32_t i = 0; i < e->output_count; i++)
        fprintf(out, "    %s(row, quad, padded(%s, quad));\n", outputs[i].name,
                value_name(e->outputs[i]).text);
    fputs("}\n", out);
}

// ---- A tile at a time --------------------------------------------------------------------------

static label element_load(const operand *input)
{
    static const char *const places[] = {
        [ONE_COLUMN] = "(row, 0)", [ONE_ROW] = "(0, quad)", [SCALAR] = "(0, 0)"};
    return input->access == READ_TILES ? text_format("%s_tile", input->name)
           : input->head_width
               ? text_format("%s(0, HEAD_AT(%u, %u, quad))", input->name, input->window.cols,
                             input->head_width)
               : text_format("%s%s", input->name, places[broadcast_of(input->window)]);
}

// For each input that comes in tiles. The pattern has $n for its name.
static void write_tile_inputs(FILE *out, const launch *what, const char *pattern)
{
    ARRAY_EACH (input, epilogue_operands(what), what->epilogue->input_count)
        if (input->access == READ_TILES)
            fill_in(out, pattern, "n", &input->name);
}

// One element of one output. `quad` is its column.
static void write_element_function(FILE *out, const launch *what, uint32_t output)
{
    const epilogue *e = what->epilogue;
    fprintf(out, "float element%u(const in uint r, const in uint c, const in float own", output);
    write_tile_inputs(out, what, ", const in float $n_tile");
    fputs(")\n{\n"
          "    const uint row = element_at(r, c).x, quad = element_at(r, c).y;\n"
          "    const vec4 result = vec4(own);\n",
          out);
    for (uint32_t i = 0; i < e->input_count; i++)
        fprintf(out, "    const vec4 %s = vec4(%s);\n", value_name(VALUE_INPUT + i).text,
                element_load(&epilogue_operands(what)[i]).text);
    write_steps(out, e);
    fprintf(out, "    return padded_element(c, %s.x);\n}\n", value_name(e->outputs[output]).text);
}

void write_tile_epilogue(FILE *out, const launch *what)
{
    const epilogue *e = what->epilogue;
    if (!e || !what->in_tiles)
        return;
    write_libraries(out, e);
    for (uint32_t i = 0; i < e->output_count; i++)
        write_element_function(out, what, i);
    fputs("void epilogue(Tile result)\n{\n    Tile value;\n", out);
    write_tile_inputs(out, what, "    Tile $n_tile;\n    load_input($n_tile, $n);\n");
    for (uint32_t i = 0; i < e->output_count; i++) {
        fprintf(out, "    coopMatPerElementNV(value, result, element%u", i);
        write_tile_inputs(out, what, ", $n_tile");
        fprintf(out, ");\n    store_output(value, %s);\n",
                epilogue_operands(what)[e->input_count + i].name);
    }
    fputs("}\n", out);
}
