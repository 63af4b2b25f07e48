#include "commands/commands.h"

#include "base/spelling.h"

static const command *const commands[] = {
    &run_command,     &bench_command,   &report_command,   &new_command,     &check_command,
    &compare_command, &train_command,   &sweep_command,    &eval_command,    &generate_command,
    &fill_command,    &export_command,  &tokenize_command, &prepare_command, &params_command,
    &blocks_command,  &devices_command, &tune_command,     &kernels_command,
};

tfvk_status command_named(const char *name, const command **out, tfvk_error *err)
{
    ARRAY_EACH (c, commands, COUNT_OF(commands))
        if (strcmp((*out = *c)->name, name) == 0)
            return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "unknown command '%s'; the commands are", name);
    ARRAY_EACH (c, commands, COUNT_OF(commands))
        error_append(err, "%s %s", c == commands ? "" : ",", (*c)->name);
    return TFVK_ERR_INPUT;
}

static json_t *group_json(const option_group *group)
{
    json_t *options = json_array();
    label name;
    option o;
    for (size_t i = 0; option_at(group, i, &name, &o); i++) {
        tfvk_error help = spell_options(o.help);
        if (o.usual)
            error_append(&help, " (%s)", o.usual);
        json_array_append_new(options,
                              json_pack("{s:s, s:s?, s:s, s:b, s:b}", "name", o.name, "value",
                                        o.value, "help", help.message, "repeats", o.repeats,
                                        "setting", !group->options && !group->places));
    }
    return json_pack("{s:s, s:o}", "title", group->title, "options", options);
}

static json_t *command_json(const command *c)
{
    json_t *groups = json_array();
    ARRAY_EACH (group, c->groups, COUNT_OF(c->groups))
        if (group->title)
            json_array_append_new(groups, group_json(group));
    return json_pack("{s:s, s:s, s:s, s:s?, s:b, s:o, s:o}", "name", c->name, "summary",
                     spell_options(c->summary).message, "example", c->example, "operands",
                     c->operands, "mpi", c->uses_mpi, "groups", groups, "results",
                     result_keys_json(c));
}

json_t *commands_json(void)
{
    json_t *list = json_array();
    ARRAY_EACH (c, commands, COUNT_OF(commands))
        json_array_append_new(list, command_json(*c));
    return list;
}
