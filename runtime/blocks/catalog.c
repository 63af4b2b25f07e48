#include "blocks/catalog.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/system.h"
#include "blocks/options.h"

#include <stdlib.h>

void plugin_hold(const plugin *p)
{
    if (p)
        ++*p->holders;
}

void plugin_release(const plugin *p)
{
    if (!p || --*p->holders > 0)
        return;
    library_close(p->library);
    arena memory = p->memory; // The plugin lies in it.
    arena_free(&memory);
}

bool is_plain_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    return name && *name && strlen(name) < 64 && name[strspn(name, allowed)] == '\0';
}

static bool has_two_initials(const char *choices)
{
    const char *bar = choices ? strchr(choices, '|') : NULL;
    return bar && bar > choices && bar[1] && bar[1] != *choices && !strchr(bar + 1, '|');
}

static tfvk_status import_options(plugin *p, tfvk_error *err)
{
    tfvk_block *block = &p->block;
    if (block->option_count > MAX_BLOCK_OPTIONS || (block->option_count && !block->options))
        return FAIL_INPUT(err, "its table of options is missing, or has more than %d",
                          MAX_BLOCK_OPTIONS);
    tfvk_option_desc *options = ARENA_NEW(&p->memory, tfvk_option_desc, block->option_count);
    if (!options)
        return FAIL_MEMORY(err);

    for (uint32_t i = 0; i < block->option_count; i++) {
        tfvk_option_desc *option = &options[i];
        const char *given = (const char *)block->options + (size_t)i * block->options->struct_size;
        TRY_IN(READ_SIZED(tfvk_option_desc, max, option, given, err), err, "option %u", i);
        if (!is_plain_name(option->name) || option->type > TFVK_OPTION_PATTERN ||
            (option->type == TFVK_OPTION_CHOICE && !option->choices) ||
            (option->type == TFVK_OPTION_PATTERN && !has_two_initials(option->choices)))
            return FAIL_INPUT(err, "option %u lacks a plain name, a known type or its choices", i);
        option->help = option->help ? option->help : "";
    }
    block->options = options;
    block_spec defaults;
    return block_spec_defaults(p, &defaults, err);
}

static tfvk_status import_block(plugin *p, const tfvk_block *given, tfvk_error *err)
{
    if (!given) {
        TRY(library_open(p->path, &p->library, err));
        given = library_symbol(p->library, "tfvk_plugin");
    }
    if (!given)
        return FAIL_INPUT(err, "it is no tfvk plugin: it does not use TFVK_EXPORT_BLOCK");
    if (given->abi > TFVK_ABI)
        return FAIL_INPUT(
            err, "it was built for ABI %u, and this tfvk has ABI %d; update tfvk or rebuild it",
            given->abi, TFVK_ABI);
    TRY(READ_SIZED(tfvk_block, record, &p->block, given, err));
    if (!is_plain_name(p->block.name) || !p->block.record)
        return FAIL_INPUT(err,
                          "its block lacks `record`, or a name of letters, digits, '-' and '_'");
    p->block.help = p->block.help ? p->block.help : "";
    TRY(import_options(p, err));
    return plugin_import_families(p, err);
}

// With no `given` block, it is the file's.
static tfvk_status add_plugin(catalog *c, const char *file, const tfvk_block *given,
                              const plugin **out, tfvk_error *err)
{
    arena memory = {0};
    plugin *p = ARENA_NEW(&memory, plugin, 1);
    if (!p || !(p->path = arena_format(&memory, "%s", file)) ||
        !(p->holders = ARENA_NEW(&memory, atomic_size_t, 1))) {
        arena_free(&memory);
        return FAIL_MEMORY(err);
    }
    p->memory = memory;
    plugin_hold(p);
    tfvk_status status = import_block(p, given, err);
    if (status == TFVK_OK && !LIST_PUSH(&c->memory, c->plugins, p))
        status = FAIL_MEMORY(err);
    if (status != TFVK_OK) {
        error_prefix(err, "cannot load %s", file);
        plugin_release(p);
        return status;
    }
    *out = p;
    return TFVK_OK;
}

static const plugin *newest_named(const catalog *c, const char *name, size_t among)
{
    while (among-- > 0)
        if (names_match(c->plugins.items[among]->block.name, name))
            return c->plugins.items[among];
    return NULL;
}

static tfvk_status scan_file(catalog *c, const char *file, tfvk_error *err)
{
    const plugin *p;
    TRY(catalog_load(c, file, &p, err));
    const plugin *twin = newest_named(c, p->block.name, c->plugins.count - 1);
    const bool is_same_file = twin && twin->library == p->library;
    if (!twin || (!is_same_file && plugin_is_family(twin)))
        return TFVK_OK;
    c->plugins.count--;
    plugin_release(p);
    return is_same_file ? TFVK_OK
                        : FAIL_INPUT(err, "cannot load %s: block %s already comes from %s", file,
                                     twin->block.name, twin->path);
}

tfvk_status catalog_scan(catalog *c, const char *folder, tfvk_error *err)
{
    name_list files = {0};
    TRY(folder_list(&c->memory, folder, LIBRARY_SUFFIX, &files, err));
    LIST_EACH (file, files) {
        tfvk_error problem;
        if (scan_file(c, *file, &problem) == TFVK_OK)
            continue;
        const char *message = arena_format(&c->memory, "%s", problem.message);
        if (!message || !LIST_PUSH(&c->memory, c->problems, message))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status catalog_scan_usual_places(catalog *c, tfvk_error *err)
{
    TRY(catalog_scan(c, path_format("%s/" TFVK_PLUGIN_FOLDER, install_prefix().text).text, err));
    // An empty entry is skipped: to a shell it would mean the working directory.
    for (const char *rest = getenv("TFVK_PLUGIN_PATH");
         rest && *(rest += strspn(rest, PATH_LIST_SEPARATOR));) {
        const size_t length = strcspn(rest, PATH_LIST_SEPARATOR);
        TRY(catalog_scan(c, path_format("%.*s", (int)length, rest).text, err));
        rest += length;
    }
    return TFVK_OK;
}

tfvk_status catalog_load(catalog *c, const char *file, const plugin **out, tfvk_error *err)
{
    return add_plugin(c, file, NULL, out, err);
}

tfvk_status catalog_resolve(catalog *c, const char *name, const plugin **out, tfvk_error *err)
{
    const tfvk_block *supplied = NULL;
    *err = (tfvk_error){0};
    if (c->loader.load)
        TRY_IN(err->status = c->loader.load(c->loader.context, name, &supplied, err), err,
               "cannot load %s", name);
    if (supplied)
        return add_plugin(c, name, supplied, out, err);
    if (text_ends_with(name, ".py"))
        return FAIL_INPUT(err, "%s is a block in Python, which needs the tfvk that pip installs",
                          name);
    return text_ends_with(name, LIBRARY_SUFFIX) || strpbrk(name, PATH_SEPARATORS)
               ? catalog_load(c, name, out, err)
               : catalog_find_any(c, name, out, err);
}

path examples_folder(void)
{
    return path_format(
        "%s/examples",
        folder_of(path_format("%s/" TFVK_PLUGIN_FOLDER, install_prefix().text).text).text);
}

tfvk_status catalog_find_any(catalog *c, const char *name, const plugin **out, tfvk_error *err)
{
    const path example =
        path_format("%s/%s" LIBRARY_SUFFIX, examples_folder().text, with_dashes(name).text);
    const bool is_example = !newest_named(c, name, c->plugins.count) && is_plain_name(name) &&
                            path_exists(example.text);
    return is_example ? catalog_load(c, example.text, out, err) : catalog_find(c, name, out, err);
}

tfvk_status catalog_find(const catalog *c, const char *name, const plugin **out, tfvk_error *err)
{
    if ((*out = newest_named(c, name, c->plugins.count)))
        return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "unknown block '%s'; %s", name,
              c->plugins.count ? "the blocks are" : "no plugin was found");
    LIST_EACH (p, c->plugins)
        error_append(err, "%s %s", p == c->plugins.items ? "" : ",", (*p)->block.name);
    error_append(
        err, ". `tfvk blocks --examples` lists more. For another, give --block PATH" LIBRARY_SUFFIX
             " or set TFVK_PLUGIN_PATH");
    return TFVK_ERR_INPUT;
}

void catalog_close(catalog *c)
{
    LIST_EACH (p, c->plugins)
        plugin_release(*p);
    arena_free(&c->memory);
    *c = (catalog){0};
}
