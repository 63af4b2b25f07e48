#include "plugin/catalog.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/system.h"
#include "plugin/options.h"

#include <stdlib.h>

void read_sized(void *to, size_t size, const void *from)
{
    uint32_t own_size;
    memset(to, 0, size);
    if (!from)
        return;
    memcpy(&own_size, from, sizeof own_size);
    memcpy(to, from, MIN(size, own_size));
}

bool is_plain_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    return name && *name && strlen(name) < 64 && name[strspn(name, allowed)] == '\0';
}

static tfvk_status import_options(arena *memory, plugin *p, tfvk_error *err)
{
    tfvk_block *block = &p->block;
    if (block->option_count > MAX_BLOCK_OPTIONS || (block->option_count && !block->options))
        return FAIL_INPUT(err, "its table of options is missing, or has more than %d",
                          MAX_BLOCK_OPTIONS);
    tfvk_option_desc *options = ARENA_NEW(memory, tfvk_option_desc, block->option_count);
    if (!options)
        return FAIL_MEMORY(err);

    for (uint32_t i = 0; i < block->option_count; i++) {
        tfvk_option_desc *option = &options[i];
        read_sized(option, sizeof *option,
                   (const char *)block->options + (size_t)i * block->options->struct_size);
        if (!is_plain_name(option->name) || option->type > TFVK_OPTION_AMOUNT ||
            (option->type == TFVK_OPTION_CHOICE && !option->choices))
            return FAIL_INPUT(err, "option %u lacks a plain name, a known type or its choices", i);
        option->help = option->help ? option->help : "";
    }
    block->options = options;
    block_spec defaults;
    return block_spec_defaults(p, &defaults, err);
}

static tfvk_status import_block(arena *memory, plugin *p, tfvk_error *err)
{
    TRY(library_open(p->path, &p->library, err));
    const void *exported = library_symbol(p->library, "tfvk_plugin");
    if (!exported)
        return FAIL_INPUT(err, "it is no tfvk plugin: it does not use TFVK_EXPORT_BLOCK");
    read_sized(&p->block, sizeof p->block, exported);
    if (p->block.abi > TFVK_ABI)
        return FAIL_INPUT(
            err, "it was built for ABI %u, and this tfvk has ABI %d; update tfvk or rebuild it",
            p->block.abi, TFVK_ABI);
    if (!is_plain_name(p->block.name) || !p->block.record)
        return FAIL_INPUT(err,
                          "its block lacks `record`, or a name of letters, digits, '-' and '_'");
    p->block.help = p->block.help ? p->block.help : "";
    return import_options(memory, p, err);
}

static tfvk_status open_plugin(catalog *c, const char *file, plugin **out, tfvk_error *err)
{
    plugin *p = *out = ARENA_NEW(&c->memory, plugin, 1);
    if (!p || !(p->path = arena_format(&c->memory, "%s", file)))
        return FAIL_MEMORY(err);
    tfvk_status status = import_block(&c->memory, p, err);
    if (status == TFVK_OK && !LIST_PUSH(&c->memory, c->plugins, p))
        status = FAIL_MEMORY(err);
    if (status != TFVK_OK) {
        library_close(p->library);
        error_prefix(err, "cannot load %s", file);
    }
    return status;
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
    plugin *p;
    TRY(open_plugin(c, file, &p, err));
    const plugin *twin = newest_named(c, p->block.name, c->plugins.count - 1);
    if (!twin)
        return TFVK_OK;
    c->plugins.count--;
    library_close(p->library);
    if (twin->library == p->library) // The same file, by another path.
        return TFVK_OK;
    return FAIL_INPUT(err, "cannot load %s: block %s already comes from %s", file, twin->block.name,
                      twin->path);
}

tfvk_status catalog_scan(catalog *c, const char *folder, tfvk_error *err)
{
    name_list files = {0};
    TRY(folder_list(&c->memory, folder, ".so", &files, err));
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
    for (const char *rest = getenv("TFVK_PLUGIN_PATH"); rest && *(rest += strspn(rest, ":"));) {
        const size_t length = strcspn(rest, ":");
        TRY(catalog_scan(c, path_format("%.*s", (int)length, rest).text, err));
        rest += length;
    }
    return TFVK_OK;
}

tfvk_status catalog_load(catalog *c, const char *file, const plugin **out, tfvk_error *err)
{
    plugin *p;
    TRY(open_plugin(c, file, &p, err));
    *out = p;
    return TFVK_OK;
}

tfvk_status catalog_find(const catalog *c, const char *name, const plugin **out, tfvk_error *err)
{
    if ((*out = newest_named(c, name, c->plugins.count)))
        return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "unknown block '%s'; %s", name,
              c->plugins.count ? "the blocks are" : "no plugin was found");
    LIST_EACH (p, c->plugins)
        error_append(err, "%s %s", p == c->plugins.items ? "" : ",", (*p)->block.name);
    error_append(err, ". For another, give --block PATH.so or set TFVK_PLUGIN_PATH");
    return TFVK_ERR_INPUT;
}

void catalog_close(catalog *c)
{
    LIST_EACH (p, c->plugins)
        library_close((*p)->library);
    arena_free(&c->memory);
    *c = (catalog){0};
}
