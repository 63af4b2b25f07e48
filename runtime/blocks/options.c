#include "blocks/options.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_INTEGER 0x1p53

tfvk_status block_spec_defaults(const plugin *p, block_spec *out, tfvk_error *err)
{
    *out = (block_spec){.plugin = p};
    for (uint32_t i = 0; i < p->block.option_count; i++) {
        const tfvk_option_desc *option = &p->block.options[i];
        if (option->default_value)
            TRY_IN(block_option_parse(out, (int)i, option->default_value, err), err,
                   "the default of option %s", option->name);
    }
    return TFVK_OK;
}

int block_option_index(const block_spec *spec, const char *name)
{
    for (uint32_t i = 0; i < spec->plugin->block.option_count; i++)
        if (names_match(spec->plugin->block.options[i].name, name))
            return (int)i;
    return -1;
}

static tfvk_status parse_amount(const char *text, option_value *out, tfvk_error *err)
{
    static const char suffixes[] = "kKmMgGbB%";
    static const double scales[] = {1e3, 1e3, 1e6, 1e6, 1e9, 1e9, 1e9, 1e9, 1, 1};
    char *end;
    const double number = strtod(text, &end);
    const char *suffix = strchr(suffixes, *end); // The terminator matches too.
    if (end == text || !suffix || (*end && end[1]) || !(number > 0) ||
        number * scales[suffix - suffixes] > LARGEST_INTEGER)
        return FAIL_INPUT(err, "'%s' is neither a count such as 41M nor a share such as 85%%",
                          text);
    out->percent = *end == '%';
    out->number = out->percent ? number : fmax(round(number * scales[suffix - suffixes]), 1);
    return TFVK_OK;
}

static tfvk_status parse_pattern(const char *text, const char *choices, option_value *out,
                                 tfvk_error *err)
{
    const char letters[] = {*choice_name(choices, 0).text, *choice_name(choices, 1).text, '\0'};
    const size_t length = strlen(text);
    if (!length || length > MAX_PATTERN || strspn(text, letters) < length)
        return FAIL_INPUT(
            err, "'%s' is not up to %d letters, one for each layer, of %c (%s) and %c (%s)", text,
            MAX_PATTERN, letters[0], choice_name(choices, 0).text, letters[1],
            choice_name(choices, 1).text);
    out->number = (double)length;
    for (size_t i = 0; i < length; i++)
        out->pattern[i / 8] |= (uint8_t)((text[i] == letters[1]) << i % 8);
    return TFVK_OK;
}

static uint32_t choice_of_layer(const option_value *value, uint32_t layer)
{
    const uint32_t place = layer % (uint32_t)value->number;
    return value->pattern[place / 8] >> place % 8 & 1;
}

double option_number_in(const tfvk_option_desc *option, const option_value *value, uint32_t layer,
                        double whole)
{
    if (option->type == TFVK_OPTION_PATTERN && value->set)
        return 1 + choice_of_layer(value, layer);
    return value->percent ? value->number * whole / 100 : value->number;
}

static bool has_range(const tfvk_option_desc *option)
{
    return option->min != 0 || option->max != 0;
}

tfvk_status block_option_parse(block_spec *spec, int index, const char *text, tfvk_error *err)
{
    const tfvk_option_desc *option = &spec->plugin->block.options[index];
    const double min = has_range(option) ? option->min : -DBL_MAX;
    const double max = has_range(option) ? option->max : DBL_MAX;
    option_value value = {.set = true};
    if (option->type == TFVK_OPTION_CHOICE) {
        uint32_t choice;
        TRY(parse_choice(text, option->choices, &choice, err));
        value.number = choice;
    } else if (option->type == TFVK_OPTION_INTEGER) {
        int64_t integer;
        TRY(parse_integer(text, (int64_t)fmax(min, -LARGEST_INTEGER),
                          (int64_t)fmin(max, LARGEST_INTEGER), &integer, err));
        value.number = (double)integer;
    } else if (option->type == TFVK_OPTION_NUMBER) {
        TRY(parse_number(text, min, max, &value.number, err));
    } else if (option->type == TFVK_OPTION_PATTERN) {
        TRY(parse_pattern(text, option->choices, &value, err));
    } else {
        TRY(parse_amount(text, &value, err));
    }
    spec->values[index] = value;
    return TFVK_OK;
}

label option_syntax(const tfvk_option_desc *option)
{
    if (option->type == TFVK_OPTION_CHOICE)
        return text_format("%s", option->choices);
    if (option->type == TFVK_OPTION_PATTERN)
        return text_format("[%c%c]...", *choice_name(option->choices, 0).text,
                           *choice_name(option->choices, 1).text);
    if (option->type == TFVK_OPTION_AMOUNT)
        return text_format("COUNT|SHARE%%");
    if (option->type == TFVK_OPTION_INTEGER)
        return has_range(option) ? text_format("%.0f..%.0f", option->min, option->max)
                                 : text_format("INTEGER");
    return text_format("NUMBER");
}

json_t *option_json(const tfvk_option_desc *option, const option_value *value)
{
    if (option->type == TFVK_OPTION_PATTERN) {
        char letters[MAX_PATTERN + 1] = "";
        for (uint32_t i = 0; i < value->number; i++)
            letters[i] = *choice_name(option->choices, choice_of_layer(value, i)).text;
        return json_text(letters);
    }
    if (option->type == TFVK_OPTION_CHOICE)
        return json_text(choice_name(option->choices, (uint32_t)value->number).text);
    if (value->percent)
        return json_text(text_format("%s%%", text_number(value->number).text).text);
    return option->type == TFVK_OPTION_NUMBER ? json_number(value->number)
                                              : json_integer((json_int_t)value->number);
}

json_t *block_options_json(const block_spec *spec)
{
    const tfvk_block *block = &spec->plugin->block;
    json_t *options = json_object();
    for (uint32_t i = 0; i < block->option_count; i++)
        if (spec->values[i].set)
            json_object_set_new(options, block->options[i].name,
                                option_json(&block->options[i], &spec->values[i]));
    return options;
}

block_spec base_of(const block_spec *spec)
{
    block_spec base = {.plugin = spec->base_plugin ? spec->base_plugin : spec->plugin};
    memcpy(base.values, spec->base_plugin ? spec->base_values : spec->values, sizeof base.values);
    return base;
}

void set_base(block_spec *spec, const block_spec *base)
{
    spec->base_plugin = base->plugin;
    memcpy(spec->base_values, base->values, sizeof spec->base_values);
}
