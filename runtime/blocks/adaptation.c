#include "blocks/adaptation.h"

#include <stdio.h>

tfvk_status patterns_add(patterns *all, const char *list, tfvk_error *err)
{
    enum { LONGEST = 90 };
    for (size_t length;; list += length + 1) {
        list += strspn(list, " ");
        length = strcspn(list, ",|");
        const size_t used = strlen(all->text);
        const label item = text_format("%.*s", (int)length, list);
        if (!length || length > LONGEST || used + length + 1 >= sizeof all->text)
            return FAIL_INPUT(err, "a pattern has from 1 to %d characters, and all have under %d",
                              LONGEST, MAX_PATTERNS_TEXT);
        if (!is_choice(item.text, all->text))
            snprintf(all->text + used, sizeof all->text - used, "%s%s", used ? "|" : "", item.text);
        if (!list[length])
            return TFVK_OK;
    }
}

bool names_tensor(const char *list, const char *name)
{
    const size_t ending = text_ends_with(name, ".weight") ? strlen(".weight") : 0;
    return *list &&
           (text_matches(name, list) ||
            text_matches(text_format("%.*s", (int)(strlen(name) - ending), name).text, list));
}

tfvk_status adaptation_set(adaptation *a, const char *key, const char *text, tfvk_error *err)
{
    enum { LORA, LORA_ALPHA, QUANTIZE, FIRST_PATTERNS };
    patterns *const lists[] = {&a->lora_on, &a->freeze, &a->only, &a->fresh};
    uint32_t which, choice;
    int64_t rank;
    TRY(parse_choice(key, "lora|lora-alpha|quantize|lora-on|freeze|only|fresh", &which, err));
    switch (which) {
    case LORA:
        TRY(parse_integer(text, 1, MAX_LORA_RANK, &rank, err));
        a->rank = (uint32_t)rank;
        return TFVK_OK;
    case LORA_ALPHA:
        return parse_number(text, 1e-6, 1e6, &a->alpha, err);
    case QUANTIZE:
        TRY(parse_choice(text, "none|4|8", &choice, err));
        a->bits = 4 * choice;
        return TFVK_OK;
    default:
        return patterns_add(lists[which - FIRST_PATTERNS], text, err);
    }
}

static json_t *text_if_any(const patterns *list)
{
    return *list->text ? json_text(list->text) : NULL;
}

json_t *adaptation_json(const adaptation *a)
{
    return json_pack(
        "{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*}", "lora", a->rank ? json_count(a->rank) : NULL,
        "lora-alpha", a->rank ? json_number(a->alpha) : NULL, "quantize",
        a->bits ? json_count(a->bits) : NULL, "lora-on", text_if_any(&a->lora_on), "freeze",
        text_if_any(&a->freeze), "only", text_if_any(&a->only), "fresh", text_if_any(&a->fresh));
}
