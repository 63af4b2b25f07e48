#include "commands/commands.h"
#include "job/model_specs.h"

static json_t *block_json(const plugin *p, bool is_example)
{
    static const char *const types[] = {"choice", "integer", "number", "amount", "pattern"};
    json_t *options = json_array();
    ARRAY_EACH (o, p->block.options, p->block.option_count)
        json_array_append_new(
            options, json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", o->name, "type", types[o->type],
                               "takes", json_text(option_syntax(o).text), "default",
                               o->default_value ? json_text(o->default_value) : json_null(), "help",
                               json_text(o->help)));
    json_t *types_read = json_array();
    LIST_EACH (f, p->families)
        json_array_append_new(types_read, json_text(f->model_type));
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:b}", "name", p->block.name, "help",
                     json_text(p->block.help), "path", json_text(p->path), "options", options,
                     "defaults", json_text(p->block.defaults ? p->block.defaults : ""),
                     "model_types", types_read, "example", is_example);
}

static tfvk_status list_blocks(request *req, tfvk_error *err)
{
    catalog c = {0};
    tfvk_status status = open_catalog(req, &c, err);
    for (int families = 0; families < 2; families++)
        LIST_EACH (p, c.plugins)
            if (plugin_is_family(*p) == families)
                json_array_append_new(req->results, block_json(*p, false));
    catalog examples = {0};
    if (status == TFVK_OK && option_text(req, "examples"))
        status = catalog_scan(&examples, examples_folder().text, err);
    LIST_EACH (p, examples.plugins)
        json_array_append_new(req->results, block_json(*p, true));
    catalog_close(&examples);
    if (status == TFVK_OK && c.plugins.count == 0)
        tell_warning(req->listener,
                     "no plugin was found beside the library or in TFVK_PLUGIN_PATH");
    catalog_close(&c);
    return status;
}

static const option blocks_options[] = {
    {"examples", NULL, "also list the gallery, whose blocks are found by name too"},
    {0},
};

const command blocks_command = {.name = "blocks",
                                .summary = "Lists the blocks and their options",
                                .example = "tfvk blocks --json",
                                .groups = {{"List", blocks_options}},
                                .run = list_blocks};
