#include "commands.h"
#include "output.h"
#include "report/table.h"
#include "subjects.h"

static json_t *block_json(const plugin *p)
{
    static const char *const types[] = {"choice", "integer", "number", "amount"};
    json_t *options = json_array();
    ARRAY_EACH (o, p->block.options, p->block.option_count)
        json_array_append_new(
            options, json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", o->name, "type", types[o->type],
                               "takes", json_text(option_syntax(o).text), "default",
                               o->default_value ? json_text(o->default_value) : json_null(), "help",
                               json_text(o->help)));
    return json_pack("{s:s, s:o, s:o, s:o}", "name", p->block.name, "help",
                     json_text(p->block.help), "path", json_text(p->path), "options", options);
}

static tfvk_status print_block(const plugin *p, tfvk_error *err)
{
    printf("%s: ", p->block.name);
    print_plain(stdout, p->block.help);
    fputs("\n  ", stdout);
    print_plain(stdout, p->path);
    putchar('\n');
    if (p->block.option_count == 0)
        return TFVK_OK;

    table t = {0};
    table_column(&t, "  option", LEFT);
    table_column(&t, "default", LEFT);
    table_column(&t, "", LEFT);
    ARRAY_EACH (o, p->block.options, p->block.option_count) {
        table_cell(&t, "  %s=%s", o->name, option_syntax(o).text);
        table_cell(&t, "%s", o->default_value ? o->default_value : "");
        table_cell(&t, "%s", o->help);
    }
    return table_print(&t, err);
}

static tfvk_status list_blocks(const arguments *args, tfvk_error *err)
{
    catalog c = {0};
    tfvk_status status = open_catalog(&c, err);
    json_t *results = json_array();
    for (size_t i = 0; i < c.plugins.count && status == TFVK_OK; i++) {
        json_array_append_new(results, block_json(c.plugins.items[i]));
        if (wants_json(args))
            continue;
        if (i > 0)
            putchar('\n');
        status = print_block(c.plugins.items[i], err);
    }
    if (status == TFVK_OK && c.plugins.count == 0)
        complain("warning", "no plugin was found beside the program or in TFVK_PLUGIN_PATH");
    catalog_close(&c);
    return finish_results(args, status, results, err);
}

const command blocks_command = {"blocks", "Lists the blocks and their options",
                                "tfvk blocks --json", .run = list_blocks};
