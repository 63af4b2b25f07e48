#include "arguments.h"

#include "base/numbers.h"
#include "model/settings.h"

#include <getopt.h>

enum { MAX_FLAGS = 96, FIRST_CODE = 256 };

static const flag_group general = {"Output",
                                   (const flag[]){
                                       {"json", NULL, "print one JSON object and nothing else"},
                                       {"help", NULL, "show this"},
                                       {0},
                                   }};

const flag *flags_of(const flag_group *group)
{
    static const char *const values[] = {
        [SETTING_SIZE] = "N", [SETTING_SWITCH] = "true|false", [SETTING_NUMBER] = "X"};
    static flag settings[SETTING_COUNT + 1];
    static label names[SETTING_COUNT];
    for (size_t i = 0; !group->flags && i < SETTING_COUNT; i++) {
        const setting *s = &all_settings[i];
        names[i] = text_format("%s", s->name);
        for (char *underscore; (underscore = strchr(names[i].text, '_'));)
            *underscore = '-';
        settings[i] = (flag){names[i].text, s->choices ? s->choices : values[s->kind], s->help};
    }
    return group->flags ? group->flags : settings;
}

const flag_group *next_group(const command *c, const flag_group *group)
{
    if (group == &general)
        return NULL;
    group = group ? group + 1 : c->groups;
    return group < c->groups + COUNT_OF(c->groups) && group->title ? group : &general;
}

static tfvk_status unknown_flag(const command *c, const struct option *options, const char *typed,
                                tfvk_error *err)
{
    const label name = text_format("%.*s", (int)strcspn(typed, "="), typed);
    const char *bare = name.text + strspn(name.text, "-");
    for (const struct option *o = options; *bare && o->name; o++) {
        if (strcmp(o->name, bare) == 0 && bare == name.text + 2)
            return FAIL_INPUT(err, "%s takes no value", name.text);
        if (names_match(o->name, bare) || strncmp(o->name, bare, strlen(bare)) == 0)
            return FAIL_INPUT(err, "unknown flag %s; did you mean --%s?", name.text, o->name);
    }
    return FAIL_INPUT(err, "unknown flag %s; see `tfvk %s --help`", name.text, c->name);
}

static tfvk_status add_operand(arguments *args, const char *text, tfvk_error *err)
{
    const command *c = args->command;
    if (!c->operands || (args->operands.count && !text_ends_with(c->operands, "...")))
        return FAIL_INPUT(err, "unexpected argument '%s'; see `tfvk %s --help`", text, c->name);
    return LIST_PUSH(&args->memory, args->operands, text) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status arguments_parse(const command *c, int argc, char **argv, arguments *out,
                            tfvk_error *err)
{
    *out = (arguments){c};
    struct option options[MAX_FLAGS + 1] = {0};
    int count = 0;
    for (const flag_group *group = NULL; (group = next_group(c, group));)
        for (const flag *f = flags_of(group); f->name && count < MAX_FLAGS; f++, count++)
            options[count] = (struct option){f->name, f->value ? required_argument : no_argument,
                                             NULL, FIRST_CODE + count};

    opterr = 0;
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind) {
        const char *typed = argv[at];
        if (code == 1) {
            TRY(add_operand(out, typed, err));
            continue;
        }
        if (code == ':')
            return FAIL_INPUT(err, "%s needs a value", typed);
        const char *name = code == 'h'          ? "help"
                           : code >= FIRST_CODE ? options[code - FIRST_CODE].name
                                                : NULL;
        // An abbreviation would stop working on the day that a similar flag is added.
        if (!name || (code != 'h' && strcspn(typed + 2, "=") != strlen(name)))
            return unknown_flag(c, options, typed, err);
        if (optarg && !*optarg && strcmp(name, "prompt") != 0)
            return FAIL_INPUT(err, "--%s needs a value", name);
        if (!LIST_PUSH(&out->memory, out->given, (argument){name, optarg ? optarg : ""}))
            return FAIL_MEMORY(err);
    }
    while (optind < argc)
        TRY(add_operand(out, argv[optind++], err));
    if (c->operands && !out->operands.count && !argument_text(out, "help"))
        return FAIL_INPUT(err, "%s is missing, as in: %s", c->operands, c->example);
    return TFVK_OK;
}

const char *argument_text(const arguments *args, const char *name)
{
    const char *value = NULL;
    LIST_EACH (a, args->given)
        value = names_match(a->name, name) ? a->value : value;
    return value;
}

tfvk_status argument_integer(const arguments *args, const char *name, int64_t min, int64_t max,
                             uint64_t *value, tfvk_error *err)
{
    const char *text = argument_text(args, name);
    int64_t parsed = (int64_t)*value;
    if (text)
        TRY_IN(parse_integer(text, min, max, &parsed, err), err, "--%s", name);
    *value = (uint64_t)parsed;
    return TFVK_OK;
}

tfvk_status argument_number(const arguments *args, const char *name, double min, double max,
                            double *value, tfvk_error *err)
{
    const char *text = argument_text(args, name);
    if (text)
        TRY_IN(parse_number(text, min, max, value, err), err, "--%s", name);
    return TFVK_OK;
}

tfvk_status argument_choice(const arguments *args, const char *name, const char *choices,
                            uint32_t *value, tfvk_error *err)
{
    const char *text = argument_text(args, name);
    if (text)
        TRY_IN(parse_choice(text, choices, value, err), err, "--%s", name);
    return TFVK_OK;
}

tfvk_status argument_output(const arguments *args, const char *name, tfvk_error *err)
{
    const char *file = argument_text(args, name);
    output_file trial = {0};
    if (file)
        TRY_IN(file_create(file, &trial, err), err, "--%s", name);
    file_discard(&trial);
    return TFVK_OK;
}

tfvk_status refuse_together(const arguments *args, const char *first, const char *second,
                            tfvk_error *err)
{
    if (argument_text(args, first) && argument_text(args, second))
        return FAIL_INPUT(err, "--%s cannot be used with --%s", second, first);
    return TFVK_OK;
}

tfvk_status require_flag(const arguments *args, const char *name, tfvk_error *err)
{
    return argument_text(args, name)
               ? TFVK_OK
               : FAIL_INPUT(err, "--%s is missing, as in: %s", name, args->command->example);
}

json_t *arguments_json(const arguments *args, const char *left_out)
{
    json_t *flags = json_object();
    LIST_EACH (a, args->given)
        if (!is_choice(a->name, left_out))
            json_object_set_new(flags, text_format("--%s", a->name).text, json_text(a->value));
    return flags;
}
