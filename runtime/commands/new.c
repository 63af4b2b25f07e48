#include "base/folder.h"
#include "base/system.h"
#include "blocks/catalog.h"
#include "commands/commands.h"

#include <string.h>

typedef struct project {
    path folder, prefix; // In Python, the "folder" is the file, without its .py.
    const char *name;
    label example; // Or empty.
} project;

// Steps over `word`, if the text goes on with it.
static bool takes(bytes *rest, const char *word)
{
    if (!bytes_start_with(*rest, bytes_of(word)))
        return false;
    *rest = (bytes){rest->data + strlen(word), rest->size - strlen(word)};
    return true;
}

static void write_filled_in(const project *p, bytes text, FILE *stream)
{
    const label quoted = text_format("\"%s\"", p->example.text);
    while (text.size) {
        if (takes(&text, "@NAME@")) {
            fputs(p->name, stream);
        } else if (*p->example.text && takes(&text, text_format("name = %s", quoted.text).text)) {
            fprintf(stream, "name = \"%s\"", p->name);
        } else if (*p->example.text && takes(&text, text_format("name=%s", quoted.text).text)) {
            fprintf(stream, "name=\"%s\"", p->name);
        } else if (takes(&text, "@PREFIX@")) {
            for (const char *c = p->prefix.text; *c; c++) // Inside CMake's quotes.
                fprintf(stream, strchr("\\\"$", *c) ? "\\%c" : "%c", *c);
        } else {
            fputc(*text.data++, stream);
            text.size--;
        }
    }
}

static path example_file(const project *p, const char *name)
{
    return path_format("%s/share/tfvk/examples/%s", p->prefix.text, name);
}

// The block's source: the example's, or else the template's.
static path source_of(const project *p, const char *template, const char *suffix)
{
    return *p->example.text ? example_file(p, text_format("%s%s", p->example.text, suffix).text)
                            : path_format("%s", template);
}

static tfvk_status copy_template(const project *p, const char *source, path target, json_t *files,
                                 tfvk_error *err)
{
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
    LIST_EACH (source, templates) {
        const char *own = own_name(*source);
        TRY(strcmp(own, "block.c")
                ? copy_template(p, *source, path_format("%s/%s", p->folder.text, own), files, err)
                : copy_template(p, source_of(p, *source, ".c").text,
                                path_format("%s/%s.c", p->folder.text, p->name), files, err));
    }
    name_list examples = {0};
    TRY(*p->example.text ? folder_list(memory, example_file(p, "").text, "", &examples, err)
                         : TFVK_OK);
    LIST_EACH (file, examples)
        if (bytes_start_with(bytes_of(own_name(*file)), bytes_of(p->example.text)) &&
            (text_ends_with(*file, ".comp") || text_ends_with(*file, ".glsl")))
            TRY(copy_template(p, *file, path_format("%s/%s", p->folder.text, own_name(*file)),
                              files, err));
    return TFVK_OK;
}

static tfvk_status name_project(const char *typed, project *p, tfvk_error *err)
{
    *p = (project){.folder = without_last_slashes(typed), .prefix = install_prefix()};
    p->name = own_name(p->folder.text);
    if (!is_plain_name(p->name) || *p->name == '-')
        return FAIL_INPUT(
            err, "'%s' cannot name a block; use under 64 letters, digits, '-' and '_'", p->name);
    return TFVK_OK;
}

static tfvk_status write_python(const project *p, path target, json_t *files, tfvk_error *err)
{
    if (path_exists(target.text))
        return FAIL_INPUT(err, "%s exists; choose another name", target.text);
    TRY(folder_create(path_format("%.*s", (int)(p->name - p->folder.text), p->folder.text).text,
                      err));
    const path template = path_format("%s/share/tfvk/templates/python/block.py", p->prefix.text);
    return copy_template(p, source_of(p, template.text, ".py").text, target, files, err);
}

static tfvk_status find_example(const char *typed, const char *suffix, arena *memory, project *p,
                                tfvk_error *err)
{
    name_list sources = {0};
    TRY(folder_list(memory, example_file(p, "").text, suffix, &sources, err));
    error_set(err, TFVK_ERR_INPUT, "--from: there is no example %s%s; choose one of", typed,
              suffix);
    LIST_EACH (source, sources) {
        p->example = text_format("%.*s", (int)strcspn(own_name(*source), "."), own_name(*source));
        if (names_match(p->example.text, typed))
            return TFVK_OK;
        error_append(err, "%s %s", source == sources.items ? "" : ",", p->example.text);
    }
    return TFVK_ERR_INPUT;
}

static tfvk_status new_project(request *req, tfvk_error *err)
{
    const bool in_python = option_text(req, "python") != NULL;
    path typed = path_format("%s", req->operands.items[0]);
    if (in_python && text_ends_with(typed.text, ".py"))
        *strrchr(typed.text, '.') = '\0';
    project p;
    TRY(refuse_together(req, "python", "with-kernel", err));
    TRY(refuse_together(req, "from", "with-kernel", err));
    TRY(name_project(typed.text, &p, err));
    if (option_text(req, "from"))
        TRY(find_example(option_text(req, "from"), in_python ? ".py" : ".c", &req->memory, &p,
                         err));
    const path plugin_file = in_python
                                 ? path_format("%s.py", p.folder.text)
                                 : path_format("%s/build/%s" LIBRARY_SUFFIX, p.folder.text, p.name);
    json_t *files = json_array();
    json_array_append_new(req->results,
                          json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(p.name), "files",
                                    files, "plugin", json_text(plugin_file.text), "folder",
                                    in_python ? json_null() : json_text(p.folder.text)));
    if (json_array_size(req->results) == 0)
        return FAIL_MEMORY(err);
    return in_python ? write_python(&p, plugin_file, files, err)
                     : write_project(&p, option_text(req, "with-kernel") ? "kernel" : "plain",
                                     &req->memory, files, err);
}

static const option new_options[] = {
    {"from", "EXAMPLE", "start from a block of the gallery, such as gated-deltanet"},
    {"python", NULL, "write NAME.py, which needs no compiler"},
    {"with-kernel", NULL, "add an operation of its own in GLSL, with its backward"},
    {0},
};

const command new_command = {
    .name = "new",
    .summary = "Writes a working block to start from: a folder with a C project, or a Python file",
    .example = "tfvk new mine --with-kernel",
    .groups = {{"Project", new_options}},
    .run = new_project,
    .operands = "NAME",
};
