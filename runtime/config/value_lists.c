#include "config/value_lists.h"

#include <inttypes.h>
#include <math.h>

enum { GRID_POINTS = 4, SEARCHED_POINTS = 10 };

// Gives what comes before the separator, and leaves what follows it: NULL, after the last part.
static char *cut_at(char **rest, char separator)
{
    char *part = *rest;
    if (part && (*rest = strchr(part, separator)))
        *(*rest)++ = '\0';
    return part;
}

static tfvk_status add_value(arena *memory, const char *value, name_list *values, tfvk_error *err)
{
    if (values->count == MAX_COMBINATIONS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_COMBINATIONS);
    return value && LIST_PUSH(memory, *values, value) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status expand_whole(const char *item, arena *memory, name_list *values, tfvk_error *err)
{
    int64_t first, last;
    TRY(parse_range(item, INT32_MIN, INT32_MAX, &first, &last, err));
    for (; first <= last; first++)
        TRY(add_value(memory, arena_format(memory, "%" PRId64, first), values, err));
    return TFVK_OK;
}

static tfvk_status expand_range(const request *req, const char *item, value_kind kind,
                                arena *memory, name_list *values, tfvk_error *err)
{
    const char *dots = strstr(item, ".."), *search = option_text(req, "search");
    const int points = search && strcmp(search, "grid") != 0 ? SEARCHED_POINTS : GRID_POINTS;
    double first, last;
    TRY(parse_number(text_format("%.*s", (int)(dots - item), item).text, -1e30, 1e30, &first, err));
    TRY(parse_number(dots + 2, first, 1e30, &last, err));
    const bool by_ratio = first > 0 && (kind == AS_RATES || last >= 4 * first);
    for (int i = 0; i < (first < last ? points : 1); i++) {
        const double share = (double)i / (points - 1);
        const double value =
            by_ratio ? first * pow(last / first, share) : first + (last - first) * share;
        TRY(add_value(memory, arena_format(memory, "%.*g", i % (points - 1) ? 4 : 15, value),
                      values, err));
    }
    return TFVK_OK;
}

// As 1,536 and 0,5 do. They are good lists too, so they cannot be refused.
static bool looks_like_one_number(const char *list, value_kind kind)
{
    static const char digits[] = "0123456789";
    if (kind == AS_WORDS || strspn(list, digits) != 1 || list[1] != ',')
        return false;
    const size_t count = strspn(list + 2, digits);
    return kind == AS_WHOLE_NUMBERS ? count == 3 && !list[5] : count && !strpbrk(list + 2, ".,");
}

tfvk_status expand_values(const request *req, const char *list, value_kind kind, arena *memory,
                          name_list *values, tfvk_error *err)
{
    char *rest = arena_format(memory, "%s", list);
    if (!rest)
        return FAIL_MEMORY(err);
    if (looks_like_one_number(list, kind) && (list[2] != '0' || !list[3]))
        tell_warning(req->listener, "'%s' is read as two values, %c and %s, and not as one number",
                     list, *list, list + 2);
    for (const char *item, *first = rest; (item = cut_at(&rest, ','));) {
        if (item != first && kind != AS_WORDS && item[0] == '0' && item[1] >= '0' && item[1] <= '9')
            return FAIL_INPUT(err,
                              "'%s' would be a list, since commas part its values; write a number "
                              "with a decimal point, and with no commas",
                              list);
        item += strspn(item, " ");
        if (kind == AS_WORDS || !strstr(item, ".."))
            TRY(add_value(memory, item, values, err));
        else
            TRY(kind == AS_WHOLE_NUMBERS ? expand_whole(item, memory, values, err)
                                         : expand_range(req, item, kind, memory, values, err));
    }
    return TFVK_OK;
}

value_kind kind_of_setting(const setting *which)
{
    return which->kind == SETTING_SIZE     ? AS_WHOLE_NUMBERS
           : which->kind == SETTING_NUMBER ? AS_NUMBERS
                                           : AS_WORDS;
}

static value_kind kind_of_key(const plugin *p, const char *key)
{
    const int index = block_option_index(&(block_spec){.plugin = p}, key);
    if (index < 0)
        return setting_named(key) ? kind_of_setting(setting_named(key)) : AS_WORDS;
    const uint32_t type = p->block.options[index].type;
    return type == TFVK_OPTION_INTEGER  ? AS_WHOLE_NUMBERS
           : type == TFVK_OPTION_NUMBER ? AS_NUMBERS
                                        : AS_WORDS;
}

// A key's values run up to the next item that has a '=' of its own.
static size_t pair_length(const char *keys)
{
    size_t length = strcspn(keys, ", ");
    for (size_t next; keys[length]; length = next + strcspn(keys + next, ", ")) {
        next = length + strspn(keys + length, ", ");
        if (!keys[next] || keys[next + strcspn(keys + next, ", =")] == '=')
            break;
    }
    return length;
}

static bool has_lists(const char *keys)
{
    for (size_t length; *(keys += strspn(keys, ", ")); keys += length)
        if ((length = pair_length(keys)) > strcspn(keys, ", ") &&
            strcspn(keys, "=") < strcspn(keys, ", "))
            return true;
    return false;
}

// Replaces each text by one for each of the pair's values.
static tfvk_status multiply(const request *req, const plugin *p, char *pair, char separator,
                            arena *memory, name_list *texts, tfvk_error *err)
{
    name_list values = {0}, grown = {0};
    const char *key = cut_at(&pair, '=');
    if (!pair)
        return FAIL_INPUT(err, "'%s' is not key=value", key);
    TRY_IN(expand_values(req, pair, kind_of_key(p, key), memory, &values, err), err, "%s", key);
    LIST_EACH (text, *texts)
        LIST_EACH (value, values)
            TRY(add_value(memory, arena_format(memory, "%s%c%s=%s", *text, separator, key, *value),
                          &grown, err));
    *texts = grown;
    return TFVK_OK;
}

tfvk_status expand_block(const request *req, catalog *c, const char *text, arena *memory,
                         name_list *blocks, tfvk_error *err)
{
    const int name_length = (int)block_name_length(text);
    const char *keys = text + name_length + (text[name_length] == ':');
    if (!has_lists(keys) && !strstr(keys, ".."))
        return add_value(memory, text, blocks, err);
    name_list texts = {0};
    const plugin *p;
    TRY(add_value(memory, arena_format(memory, "%.*s", name_length, text), &texts, err));
    TRY(catalog_resolve(c, *texts.items, &p, err));
    char separator = ':';
    for (size_t length; *(keys += strspn(keys, ", ")); keys += length, separator = ',') {
        char *pair = arena_format(memory, "%.*s", (int)(length = pair_length(keys)), keys);
        TRY_IN(pair ? multiply(req, p, pair, separator, memory, &texts, err) : FAIL_MEMORY(err),
               err, "block %s", p->block.name);
    }
    LIST_EACH (each, texts)
        TRY(add_value(memory, *each, blocks, err));
    return TFVK_OK;
}
