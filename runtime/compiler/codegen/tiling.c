#include "compiler/codegen/tiling.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <stddef.h>

typedef struct field {
    const char *name;
    size_t offset;
    uint32_t most;
    bool is_power_of_two;
} field;

#define FIELD(name) #name, offsetof(tiling, name)

static const field fields[] = {
    {FIELD(rows), 256, true},     {FIELD(cols), 256, true}, {FIELD(depth), 64, true},
    {FIELD(threads), 1024, true}, {FIELD(stages), 2},       {FIELD(band), 64},
    {FIELD(splits), MAX_SPLITS},  {FIELD(turn), 1},         {FIELD(registers), 1},
};

static uint32_t *number_of(tiling *t, const field *f)
{
    return (uint32_t *)((char *)t + f->offset);
}

label tiling_text(tiling t)
{
    label text = {""};
    ARRAY_EACH (f, fields, COUNT_OF(fields))
        if (*number_of(&t, f))
            text = text_format("%s%s%s=%u", text.text, *text.text ? "," : "", f->name,
                               *number_of(&t, f));
    return text;
}

static tfvk_status parse_item(label item, const char *allowed, tiling *t, tfvk_error *err)
{
    char *equals = strchr(item.text, '=');
    if (!equals)
        return FAIL_INPUT(err, "'%s' is not NAME=N, such as rows=128", item.text);
    *equals = '\0';
    uint32_t index;
    TRY(parse_choice(item.text, allowed, &index, err));
    const field *f = fields;
    while (!names_match(f->name, choice_name(allowed, index).text))
        f++;
    int64_t value;
    TRY_IN(parse_integer(equals + 1, 0, f->most, &value, err), err, "%s", f->name);
    if (f->is_power_of_two && value & (value - 1))
        return FAIL_INPUT(err, "%s must be a power of two, not %s", f->name, equals + 1);
    *number_of(t, f) = (uint32_t)value;
    return TFVK_OK;
}

tfvk_status tiling_parse(const char *text, const char *allowed, tiling *t, tfvk_error *err)
{
    for (size_t i = 0; *text && i < list_length(text); i++)
        TRY(parse_item(list_item(text, i), allowed, t, err));
    return TFVK_OK;
}

bool tilings_equal(tiling a, tiling b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}
