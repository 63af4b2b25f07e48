#include "kernels/holes.h"

void write_constants(FILE *out, const launch *what)
{
    for (const constant *c = what->constants; c->name; c++) {
        if (c->kind == A_NUMBER)
            fprintf(out, "const uint %s = %u;\n", c->name, c->value);
        else if (c->kind == A_FLAG)
            fprintf(out, "const bool %s = %s;\n", c->name, c->value ? "true" : "false");
        else if (c->value)
            fprintf(out, "#define %s\n", c->name);
    }
}

// Writes `pattern`, with the word of each key in place of '$' and that key.
static void fill_in(FILE *out, const char *pattern, const char *keys, const char *const *words)
{
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2)
        fprintf(out, "%.*s%s", (int)(mark - pattern), pattern, words[strchr(keys, mark[1]) - keys]);
    fputs(pattern, out);
}

// ---- Operands ----------------------------------------------------------------------------------

// In a function, $n is the operand's name, $o that of its binding's owner, and $m its memory.
typedef struct accessor {
    const char *type; // Of what the memory is an array of,
    uint32_t width;   // and the elements in each of those.
    const char *function;
} accessor;

static const accessor f32_accessors[] = {
    [READ_QUADS] = {"vec4", 4, "vec4 $n(uint row, uint quad) { return $m; }"},
    [READ_ELEMENTS] = {"float", 1,
                       "float $n(uint row, uint col) { return $n_memory[$n_at(row, col)]; }"},
    [READ_WORDS] = {"uint", 1,
                    "uint $n(uint row, uint col) { return $n_memory[$n_at(row, col)]; }"},
    [WRITE_QUADS] = {"vec4", 4, "void $n(uint row, uint quad, vec4 value) { $m = value; }"},
    [WRITE_ELEMENTS] =
        {"float", 1,
         "void $n(uint row, uint col, float value) { $n_memory[$n_at(row, col)] = value; }"},
};

static const accessor narrow_accessors[] = {
    [READ_QUADS] = {"uvec2", 4, "vec4 $n(uint row, uint quad) { return unpack_quad($m.xy); }"},
    [READ_OCTETS] = {"uvec4", 8,
                     "uvec4 $n(uint row, uint first, uint octet, uint last) { return "
                     "$o_memory[$o_at(row, first / 2 + octet)]; }"},
    [READ_QUAD_PAIRS] =
        {"uvec2", 4,
         "uvec4 $n(uint row, uint first, uint octet, uint last) { const uint quad = first + 2 * "
         "octet; return uvec4($m, $n_memory[$n_at(row, min(quad + 1, last))]); }"},
    [READ_ELEMENTS] = {"uint", 1,
                       "float $n(uint row, uint col) { const uint at = $n_at(row, col); return "
                       "unpack_pair($n_memory[at / 2])[at % 2]; }"},
    [WRITE_QUADS] = {"uvec2", 4,
                     "void $n(uint row, uint quad, vec4 value) { $m = pack_quad(value); }"},
    [WRITE_OCTETS] = {"uvec4", 8, "void $n(uint row, uint quad, uvec4 value) { $m = value; }"},
};

static const accessor *accessor_of(const operand *o)
{
    return &(is_narrow(o->window) ? narrow_accessors : f32_accessors)[o->access];
}

static bool is_updated(const launch *what, const operand *written)
{
    EACH_OPERAND (o, what)
        if (o->writer && &what->operands[o->writer] == written)
            return true;
    return false;
}

static void declare(FILE *out, const launch *what, const operand *o)
{
    const int binding = (int)(o - what->operands);
    const accessor *how = accessor_of(o);
    if (o->as_texels)
        fprintf(out, "layout(binding = %d) uniform %stextureBuffer %s_texels;\n", binding,
                is_narrow(o->window) ? "u" : "", o->name);
    else
        fprintf(out, "layout(binding = %d) %sbuffer %s_block { %s %s_memory[]; };\n", binding,
                is_updated(what, o) ? ""
                : is_written(o)     ? "writeonly "
                                    : "readonly ",
                o->name, how->type, o->name);
    const label pitch = what->constant_pitches
                            ? text_format("%u", pitch_of(o->window) / how->width)
                            : text_format("pitch_of(%d, %u)", binding, how->width);
    fprintf(out, "uint %s_at(uint row, uint col) { return start_of(%d, %u) + row * %s + col; }\n",
            o->name, binding, how->width, pitch.text);
}

static void define(FILE *out, const launch *what, const operand *o)
{
    const char *owner = o->writer ? what->operands[o->writer].name : o->name;
    const label memory =
        o->as_texels ? text_format("texelFetch(%s_texels, int(%s_at(row, quad)))", owner, owner)
                     : text_format("%s_memory[%s_at(row, quad)]", owner, owner);
    fill_in(out, accessor_of(o)->function, "nom", (const char *[]){o->name, owner, memory.text});
    fputc('\n', out);
}

void write_operands(FILE *out, const launch *what)
{
    EACH_OPERAND (o, what) {
        if (is_narrow(o->window))
            fputs("#include \"half.glsl\"\n", out);
        if (o->access == READ_STEP)
            fprintf(out, "#define STEP_BINDING %d\n", (int)(o - what->operands));
        else if (!o->writer)
            declare(out, what, o);
    }
    EACH_OPERAND (o, what)
        if (o->access != READ_STEP)
            define(out, what, o);
}

// ---- The epilogue ------------------------------------------------------------------------------

static label value_name(uint32_t value)
{
    return value == VALUE_RESULT ? text_format("result")
           : value < VALUE_INPUT ? text_format("shown[%u]", value - VALUE_SHOWN)
           : value < VALUE_STEP  ? text_format("input%u", value - VALUE_INPUT)
                                 : text_format("step%u", value - VALUE_STEP);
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

static void write_load(FILE *out, const operand *input, label value)
{
    static const char *const places[] = {[FULL] = "(row, quad)",
                                         [ONE_COLUMN] = "(row, 0).xxxx",
                                         [ONE_ROW] = "(0, quad)",
                                         [SCALAR] = "(0, 0).xxxx"};
    if (input->head_width)
        fprintf(out, "    const vec4 %s = QUAD_BY_HEAD(%s, %u, %u, quad);\n", value.text,
                input->name, input->window.cols, input->head_width);
    else
        fprintf(out, "    const vec4 %s = %s%s;\n", value.text, input->name,
                places[broadcast_of(input->window)]);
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
    if (!e)
        return;
    const operand *inputs = what->operands;
    EACH_OPERAND (o, what)
        inputs++;
    inputs -= e->input_count + e->output_count;

    ARRAY_EACH (step, e->steps, e->step_count)
        if (step->op->library)
            fprintf(out, "#include \"%s\"\n", step->op->library);
    if (e->sum_count)
        fprintf(out, "#define SUMS %u\nvec4 sum_terms[SUMS];\n", e->sum_count);
    fputs("void epilogue(uint row, uint quad, vec4 result)\n{\n", out);
    for (uint32_t i = 0; i < e->input_count; i++)
        write_load(out, &inputs[i], value_name(VALUE_INPUT + i));
    write_steps(out, e);
    write_sums(out, e);
    for (uint32_t i = 0; i < e->output_count; i++)
        fprintf(out, "    %s(row, quad, padded(%s, quad));\n", inputs[e->input_count + i].name,
                value_name(e->outputs[i]).text);
    fputs("}\n", out);
}

void write_engine(FILE *out, const launch *what)
{
    if (what->shader.engine)
        fputs(what->shader.engine, out);
}
