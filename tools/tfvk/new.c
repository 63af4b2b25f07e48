#include "base/folder.h"
#include "base/system.h"
#include "commands.h"
#include "output.h"
#include "plugin/catalog.h"

#include <string.h>

typedef struct project {
    path folder, prefix;
    const char *name;
} project;

static void write_filled_in(const project *p, bytes text, FILE *stream)
{
    static const char name[] = "@NAME@", prefix[] = "@PREFIX@";
    for (const char *at = (const char *)text.data, *end = at + text.size; at < end;) {
        const size_t left = (size_t)(end - at);
        if (left >= strlen(name) && !memcmp(at, name, strlen(name))) {
            fputs(p->name, stream);
            at += strlen(name);
        } else if (left >= strlen(prefix) && !memcmp(at, prefix, strlen(prefix))) {
            for (const char *c = p->prefix.text; *c; c++) // Inside CMake's quotes.
                fprintf(stream, strchr("\\\"$", *c) ? "\\%c" : "%c", *c);
            at += strlen(prefix);
        } else {
            fputc(*at++, stream);
        }
    }
}

static tfvk_status copy_template(const project *p, const char *source, json_t *files,
                                 tfvk_error *err)
{
    const char *own = strrchr(source, '/') + 1;
    const path target = strcmp(own, "block.c") ? path_format("%s/%s", p->folder.text, own)
                                               : path_format("%s/%s.c", p->folder.text, p->name);
    input_file from;
    output_file to;
    TRY(file_open(source, &from, err));
    const tfvk_status status = file_create(target.text, &to, err);
    if (status == TFVK_OK)
        write_filled_in(p, from.content, to.stream);
    file_close(&from);
    TRY(status);
    json_array_append_new(files, json_text(target.text));
    return file_commit(&to, err);
}

static tfvk_status write_project(const project *p, const char *kind, arena *memory, json_t *files,
                                 tfvk_error *err)
{
    name_list templates = {0};
    if (folder_has_entries(p->folder.text))
        return FAIL_INPUT(err, "%s exists and is not empty; choose another name", p->folder.text);
    const path folder = path_format("%s/share/tfvk/templates/%s", p->prefix.text, kind);
    TRY(folder_list(memory, folder.text, "", &templates, err));
    if (templates.count == 0)
        return FAIL(err, TFVK_ERR_SYSTEM, "this tfvk is incomplete: it has no templates in %s",
                    folder.text);
    TRY(folder_create(p->folder.text, err));
    LIST_EACH (source, templates)
        TRY(copy_template(p, *source, files, err));
    return TFVK_OK;
}

static tfvk_status name_project(const char *typed, project *p, tfvk_error *err)
{
    *p = (project){path_format("%s", typed), install_prefix()};
    for (size_t end = strlen(p->folder.text); end > 1 && p->folder.text[end - 1] == '/';)
        p->folder.text[--end] = '\0';
    const char *slash = strrchr(p->folder.text, '/');
    p->name = slash ? slash + 1 : p->folder.text;
    if (!is_plain_name(p->name) || *p->name == '-')
        return FAIL_INPUT(
            err, "'%s' cannot name a block; use under 64 letters, digits, '-' and '_'", p->name);
    return TFVK_OK;
}

static tfvk_status new_project(const arguments *args, tfvk_error *err)
{
    project p;
    TRY(name_project(args->operands.items[0], &p, err));
    arena memory = {0};
    json_t *files = json_array();
    const tfvk_status status = write_project(
        &p, argument_text(args, "with-kernel") ? "kernel" : "plain", &memory, files, err);
    arena_free(&memory);
    const char *folder = p.folder.text, *quote = strpbrk(folder, " &;()*?$\"") ? "'" : "";
    const path plugin_file = path_format("%s/build/%s.so", folder, p.name);
    if (status == TFVK_OK && !wants_json(args)) {
        const path in = path_format("%s%s%s", quote, folder, quote),
                   built = path_format("%s%s%s", quote, plugin_file.text, quote);
        printf("The block is in %s/%s.c. To build, check and time it:\n\n", folder, p.name);
        printf("  cmake -S %s -B %s/build && cmake --build %s/build\n", in.text, in.text, in.text);
        printf("  tfvk check --block %s\n  tfvk bench --block standard --block %s\n", built.text,
               built.text);
    }
    return finish_results(args, status,
                          json_pack("[{s:o, s:o, s:o}]", "name", json_text(p.name), "files", files,
                                    "plugin", json_text(plugin_file.text)),
                          err);
}

static const flag new_flags[] = {
    {"with-kernel", NULL, "add an operation of its own in GLSL, with its backward"},
    {0},
};

const command new_command = {
    "new",
    "Writes a working plugin project into a new folder",
    "tfvk new mine --with-kernel",
    {{"Project", new_flags}},
    new_project,
    .operands = "NAME",
};
