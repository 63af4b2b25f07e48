// Gives each device the shortest name that tells it from the others.
#include "base/numbers.h"
#include "report/findings.h"

enum { MAX_DEVICES = 256 };

// One card under one driver, with one label.
typedef struct known_device {
    const json_t *json;
    const char *label, *card, *driver;
    const char *name;
} known_device;

typedef LIST(known_device) device_list;

static bool have_same(const json_t *a, const json_t *b, const char *key)
{
    return strcmp(json_text_at(a, key), json_text_at(b, key)) == 0;
}

// Release 0.1 wrote no UUID.
static bool is_same_device(const json_t *a, const json_t *b)
{
    return have_same(a, b, "name") && have_same(a, b, "vendor") && have_same(a, b, "driver") &&
           (have_same(a, b, "uuid") || !*json_text_at(a, "uuid") || !*json_text_at(b, "uuid")) &&
           json_integer_value(json_object_get(a, "index")) ==
               json_integer_value(json_object_get(b, "index"));
}

// Some drivers give all their cards one UUID, so it only counts between drivers.
static bool is_same_card(const json_t *a, const json_t *b)
{
    const char *uuid = json_text_at(a, "uuid");
    return is_same_device(a, b) || (uuid[strspn(uuid, "0-")] && have_same(a, b, "uuid") &&
                                    have_same(a, b, "vendor") && !have_same(a, b, "driver"));
}

// Without what is in brackets, the words that every such name has, and those that `said` has.
static path shortened(const char *name, const char *said)
{
    path out = {""};
    for (const char *at = name; *at; at += strspn(at, " )")) {
        const int length = (int)strcspn(at, *at == '(' ? ")" : " (");
        const label word = text_format("%.*s", length, at);
        const path before = path_format(" %s %s ", said, out.text);
        if (length && *at != '(' && !is_choice(word.text, "GeForce|Graphics|driver|open-source") &&
            !strstr(before.text, path_format(" %s ", word.text).text))
            out = path_format("%s%s%.*s", out.text, *out.text ? " " : "", length, at);
        at += length;
    }
    return *out.text ? out : path_format("%s", name);
}

static const char *name_card(arena *memory, const json_t *device)
{
    const path name = shortened(json_text_at(device, "name"), "");
    const char *vendor = json_text_at(device, "vendor");
    if (!strcmp(json_text_at(device, "type"), "software"))
        return arena_format(memory, "%s (software)", name.text);
    return text_contains_ignoring_case(name.text, vendor)
               ? arena_format(memory, "%s", name.text)
               : arena_format(memory, "%s %s", vendor, name.text);
}

static tfvk_status find_device(arena *memory, device_list *known, const measurement *m,
                               const known_device **out, tfvk_error *err)
{
    known_device own = {.json = json_object_get(m->json, "device"),
                        .label = json_text_at(m->json, "label")};
    LIST_EACH (other, *known) {
        *out = other;
        if (is_same_device(own.json, other->json) && !strcmp(own.label, other->label))
            return TFVK_OK;
        if (!own.card && is_same_card(own.json, other->json))
            own.card = other->card;
    }
    if (known->count == MAX_DEVICES)
        return FAIL_INPUT(err, "the devices pass the limit of %d in one report", MAX_DEVICES);
    if (!own.card && !(own.card = name_card(memory, own.json)))
        return FAIL_MEMORY(err);
    own.driver =
        arena_format(memory, "%s", shortened(json_text_at(own.json, "driver"), own.card).text);
    own.name = arena_format(memory, "%s", *own.label ? own.label : own.card);
    if (!own.driver || !own.name || !LIST_PUSH(memory, *known, own))
        return FAIL_MEMORY(err);
    *out = &known->items[known->count - 1];
    return TFVK_OK;
}

typedef enum detail { BY_CARD, BY_DRIVER, BY_NUMBER, DETAIL_COUNT } detail;

static const char *detail_of(const known_device *d, detail which)
{
    return which == BY_CARD ? d->card : d->driver;
}

// Adds a detail to the names that several devices share, where they differ in it.
static bool tell_apart(arena *memory, device_list *known, detail which)
{
    const char *names[MAX_DEVICES] = {0};
    LIST_EACH (d, *known) {
        bool helps = false;
        int number = 1;
        LIST_EACH (other, *known) {
            if (other == d || strcmp(other->name, d->name) != 0)
                continue;
            helps |=
                which == BY_NUMBER || strcmp(detail_of(other, which), detail_of(d, which)) != 0;
            number += other < d;
        }
        names[d - known->items] =
            !helps               ? d->name
            : which == BY_NUMBER ? arena_format(memory, "%s #%d", d->name, number)
                                 : arena_format(memory, "%s, %s", d->name, detail_of(d, which));
    }
    for (size_t i = 0; i < known->count; i++)
        if (!(known->items[i].name = names[i]))
            return false;
    return true;
}

static tfvk_status give_names(findings *all, device_list *known, tfvk_error *err)
{
    measurement_list *lists[] = {&all->measurements, &all->sweeps, &all->compared};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (m, *lists[i]) {
            const known_device *d;
            TRY(find_device(&all->memory, known, m, &d, err));
            m->device = d->name;
            m->card = d->card;
        }
    return TFVK_OK;
}

tfvk_status findings_name_devices(findings *all, tfvk_error *err)
{
    device_list known = {0};
    TRY(give_names(all, &known, err));
    for (int which = 0; which < DETAIL_COUNT; which++)
        if (!tell_apart(&all->memory, &known, (detail)which))
            return FAIL_MEMORY(err);
    return give_names(all, &known, err);
}
