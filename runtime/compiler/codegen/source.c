#include "compiler/codegen/source.h"

#include "base/native.h"
#include "base/numbers.h"
#include "base/random.h"
#include "compiler/codegen/holes.h"
#include "compiler/codegen/templates.h"

#include <stdlib.h>

enum { MAX_INCLUDED = 32 };

typedef void (*text_writer)(FILE *out, const launch *what);

static const struct hole {
    const char *name;
    text_writer write;
} holes[] = {
    {"generated/constants", write_constants}, {"generated/operands", write_operands},
    {"generated/epilogue", write_epilogue},   {"generated/tile_epilogue", write_tile_epilogue},
    {"generated/engine", write_engine},
};

static char *written_by(text_writer write, const launch *what)
{
    memory_file out;
    char *text;
    if (open_memory_file(&out))
        write(out.file, what);
    memory_file_finish(&out, TFVK_OK, &text, &(tfvk_error){0});
    return text;
}

const char *template_named(const char *name)
{
    for (const template_file *file = template_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file->text;
    return NULL;
}

static const char *stem_of(const launch *what)
{
    return what->shader.stem ? what->shader.stem : what->shader.name;
}

typedef struct expansion {
    FILE *out;
    const launch *launch;
    label included[MAX_INCLUDED]; // Each file is included once.
    size_t count;
} expansion;

static void include(expansion *e, label name);

static void expand(expansion *e, const char *text) // NOLINT(misc-no-recursion): MAX_INCLUDED deep
{
    static const char directive[] = "#include \"";
    while (*text) {
        const int length = (int)strcspn(text, "\n");
        if (bytes_start_with((bytes){(const uint8_t *)text, (size_t)length}, bytes_of(directive))) {
            const char *name = text + strlen(directive);
            include(e, text_format("%.*s", (int)strcspn(name, "\""), name));
        } else {
            fprintf(e->out, "%.*s\n", length, text);
        }
        text += length + (text[length] != '\0');
    }
}

static void include(expansion *e, label name) // NOLINT(misc-no-recursion)
{
    ARRAY_EACH (earlier, e->included, e->count)
        if (strcmp(earlier->text, name.text) == 0)
            return;
    const char *text = template_named(name.text);
    char *generated = NULL;
    ARRAY_EACH (hole, holes, COUNT_OF(holes))
        if (strcmp(hole->name, name.text) == 0)
            text = generated = written_by(hole->write, e->launch);

    if (text && e->count < MAX_INCLUDED) {
        e->included[e->count++] = name;
        expand(e, text);
    } else {
        fprintf(e->out, "#error cannot include %s\n", name.text);
    }
    free(generated);
}

static void write_source(FILE *out, const launch *what)
{
    expansion e = {.out = out, .launch = what};
    fputs("#version 460\n", out);
    include(&e, text_format("generated/constants"));
    include(&e, text_format("float_controls.glsl"));
    include(&e, text_format("%s.comp", stem_of(what)));
}

char *kernel_source(const launch *what)
{
    return written_by(write_source, what);
}

// The digest stands for the text of every template.
static void write_identity(FILE *out, const launch *what)
{
    fprintf(out, "%s %s %s\n", TFVK_GLSLANG_VERSION, templates_digest, stem_of(what));
    ARRAY_EACH (hole, holes, COUNT_OF(holes))
        hole->write(out, what);
}

tfvk_status kernel_hash(const launch *what, uint64_t *out, tfvk_error *err)
{
    if (what->shader.spirv) {
        *out = hash_bytes(what->shader.spirv, what->shader.spirv_size);
        return TFVK_OK;
    }
    char *identity = written_by(write_identity, what);
    if (!identity)
        return FAIL_MEMORY(err);
    *out = hash_bytes(identity, strlen(identity));
    free(identity);
    return TFVK_OK;
}

// Lines that a shader needs when it is built ahead of time. They are left blank here.
static bool is_supplied(const char *line, size_t length)
{
    static const char *const starts[] = {"#version", "#extension GL_GOOGLE_include_directive",
                                         "#include \"tfvk/kernel.glsl\"",
                                         "#include <tfvk/kernel.glsl>"};
    const size_t indent = strspn(line, " \t");
    ARRAY_EACH (start, starts, COUNT_OF(starts))
        if (bytes_start_with((bytes){(const uint8_t *)line + indent, length - indent},
                             bytes_of(*start)))
            return true;
    return false;
}

char *plugin_kernel_source(const char *glsl)
{
    static const char format[] = "#version 460\n%s#line 1\n";
    const char *prelude = template_named("kernel.glsl");
    const size_t size = sizeof format + strlen(prelude) + strlen(glsl) + 1;
    char *source = malloc(size);
    for (size_t at = source ? (size_t)snprintf(source, size, format, prelude) : 0;
         source && *glsl;) {
        const size_t length = strcspn(glsl, "\n");
        at += (size_t)snprintf(source + at, size - at, "%.*s\n",
                               is_supplied(glsl, length) ? 0 : (int)length, glsl);
        glsl += length + (glsl[length] != '\0');
    }
    return source;
}

uint64_t plugin_kernel_hash(const char *glsl)
{
    const label compiler = text_format("%s %s", TFVK_GLSLANG_VERSION, templates_digest);
    return hash_bytes(glsl, strlen(glsl)) ^ hash_bytes(compiler.text, strlen(compiler.text));
}
