#include "compiler/codegen/holes.h"

#include <inttypes.h>

#include "base/numbers.h"

// An address is that of the workgroup's own matrix of the batch.
static void write_arguments(FILE *out, const launch *what)
{
    static const char *const types[] = {
        [A_UINT] = "uint", [AN_INT] = "int", [A_FLOAT] = "float", [AN_ADDRESS] = "uint64_t"};
    fputs("#define ARGUMENTS", out);
    EACH_ARGUMENT (a, what)
        fprintf(out, " %s %s;", types[a->kind], a->name);
    fputc('\n', out);
    EACH_ARGUMENT (a, what) {
        if (a->kind != AN_ADDRESS)
            continue;
        const view window = what->operands[a->bits].window;
        // A 64-bit literal would come before its extension.
        fprintf(out,
                "#define %s_address (launch.%s + uint64_t(batch_index()) * %" PRIu64 "u * %uu)\n",
                a->name, a->name, window.step, (unsigned)element_bytes(window.format));
    }
}

void write_constants(FILE *out, const launch *what)
{
    write_arguments(out, what);
    fprintf(out, "const uint BATCH = %u;\n", what->batch);
    for (const constant *c = what->constants; c->name; c++) {
        if (c->kind == A_NUMBER)
            fprintf(out, "const uint %s = %u;\n", c->name, c->value);
        else if (c->kind == A_FLAG)
            fprintf(out, "const bool %s = %s;\n", c->name, c->value ? "true" : "false");
        else if (c->value)
            fprintf(out, "#define %s\n", c->name);
    }
}

void fill_in(FILE *out, const char *pattern, const char *keys, const char *const *words)
{
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2)
        fprintf(out, "%.*s%s", (int)(mark - pattern), pattern, words[strchr(keys, mark[1]) - keys]);
    fputs(pattern, out);
}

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

static void declare_buffer(FILE *out, const launch *what, const operand *o, const char *type)
{
    fprintf(out, "layout(binding = %d) %sbuffer %s_block { %s %s_memory[]; };\n",
            (int)(o - what->operands),
            is_updated(what, o) ? ""
            : is_written(o)     ? "writeonly "
                                : "readonly ",
            o->name, type, o->name);
}

// Where the workgroup's own matrix starts in the binding, in units of `width` elements.
static label start_text(const launch *what, const operand *o, uint32_t width)
{
    const label first = text_format("start_of(%d, %u)", (int)(o - what->operands), width);
    return o->window.batch ? text_format("(%s + batch_index() * %" PRIu64 ")", first.text,
                                         o->window.step / width)
                           : first;
}

static bool is_in_tiles(const operand *o)
{
    return o->access == READ_TILES || o->access == WRITE_TILES;
}

// Tiles are addressed from a multiple of 16 bytes, and the operand starts `shift` elements after
// it.
static void declare_tiles(FILE *out, const launch *what, const operand *o)
{
    const view v = o->window;
    const uint32_t grain = 16 / element_bytes(v.format);
    if (o->writer)
        fprintf(out, "#define %s_memory %s_memory\n", o->name, what->operands[o->writer].name);
    else
        declare_buffer(out, what, o, is_narrow(v) ? "float16_t" : "float");
    fprintf(out, "const bool %s_is_narrow = %s;\n", o->name, is_narrow(v) ? "true" : "false");
    fprintf(out, "const uint %s_stride = %u, %s_shift = %u;\n", o->name,
            v.rows > 1 ? v.stride : ROUND_UP(v.cols, 8) + 8, o->name, (uint32_t)(v.offset % grain));
    fprintf(out, "uint %s_base() { return %s * %u; }\n", o->name, start_text(what, o, grain).text,
            grain);
}

static void declare(FILE *out, const launch *what, const operand *o)
{
    const int binding = (int)(o - what->operands);
    const accessor *how = accessor_of(o);
    if (o->as_texels)
        fprintf(out, "layout(binding = %d) uniform %stextureBuffer %s_texels;\n", binding,
                is_narrow(o->window) ? "u" : "", o->name);
    else
        declare_buffer(out, what, o, how->type);
    const label stride = what->constant_strides
                             ? text_format("%u", stride_of(o->window) / how->width)
                             : text_format("stride_of(%d, %u)", binding, how->width);
    fprintf(out, "uint %s_at(uint row, uint col) { return %s + row * %s + col; }\n", o->name,
            start_text(what, o, how->width).text, stride.text);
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
    if (what->in_tiles)
        fputs("#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n", out);
    EACH_OPERAND (o, what) {
        if (is_narrow(o->window))
            fputs("#include \"half.glsl\"\n", out);
        if (o->access == READ_STEP)
            fprintf(out, "#define STEP_BINDING %d\n", (int)(o - what->operands));
        else if (is_in_tiles(o))
            declare_tiles(out, what, o);
        else if (!o->writer)
            declare(out, what, o);
    }
    EACH_OPERAND (o, what)
        if (o->access != READ_STEP && !is_in_tiles(o))
            define(out, what, o);
}

void write_engine(FILE *out, const launch *what)
{
    if (what->shader.engine)
        fputs(what->shader.engine, out);
}
