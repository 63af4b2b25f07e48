#include "config/run_options.h"

#include <inttypes.h>
#include <math.h>

#define OPTION_ROW(name, kind, value, min, max, default_text, its_traits, its_place, its_help)     \
    {.field = #name,                                                                               \
     .takes = (value),                                                                             \
     .usual = (default_text),                                                                      \
     .help = (its_help),                                                                           \
     .type = TYPE_##kind,                                                                          \
     .least = (min),                                                                               \
     .most = (max),                                                                                \
     .traits = (its_traits),                                                                       \
     .place = (its_place),                                                                         \
     .offset = offsetof(run_options, name),                                                        \
     .size = sizeof(FIELD_##kind)},

const run_option run_option_table[RUN_OPTION_COUNT] = {RUN_OPTIONS(OPTION_ROW)};

static void *field_of(const run_options *o, run_option_id id)
{
    return (char *)o + run_option_table[id].offset;
}

label run_option_name(run_option_id id)
{
    return with_dashes(run_option_table[id].field);
}

static tfvk_status parse_value(const run_option *row, const char *text, arena *memory, void *field,
                               tfvk_error *err)
{
    switch (row->type) {
    case TYPE_SWITCH:
        *(bool *)field = true;
        return TFVK_OK;
    case TYPE_INTEGER:
        return parse_integer(text, (int64_t)row->least,
                             isinf(row->most) ? INT64_MAX : (int64_t)row->most, field, err);
    case TYPE_CHOICE:
        return parse_choice(text, row->takes, field, err);
    case TYPE_TEXT:
        *(const char **)field = text;
        return TFVK_OK;
    case TYPE_TEXTS:
        return LIST_PUSH(memory, *(name_list *)field, text) ? TFVK_OK : FAIL_MEMORY(err);
    default:
        return parse_number(text, row->least, row->most, field, err);
    }
}

tfvk_status run_option_parse(run_options *o, run_option_id id, const char *text, arena *memory,
                             tfvk_error *err)
{
    TRY_IN(parse_value(&run_option_table[id], text, memory, field_of(o, id), err), err, "--%s",
           run_option_name(id).text);
    o->given[id] = true;
    return TFVK_OK;
}

void run_option_reset(run_options *o, run_option_id id)
{
    const run_option *row = &run_option_table[id];
    memset(field_of(o, id), 0, row->size);
    if (row->usual)
        parse_value(row, row->usual, NULL, field_of(o, id), &(tfvk_error){0});
    o->given[id] = false;
}

run_options run_options_defaults(void)
{
    run_options o;
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        run_option_reset(&o, id);
    return o;
}

tfvk_status run_options_parse(const request *req, uint32_t skipped, arena *memory, run_options *out,
                              tfvk_error *err)
{
    *out = run_options_defaults();
    TRY(refuse_together(req, "steps", "epochs", err));
    TRY(refuse_together(req, "steps", "seconds", err));
    TRY(refuse_together(req, "epochs", "seconds", err));
    TRY(refuse_together(req, "warmup", "warmup-share", err));
    LIST_EACH (a, req->given)
        for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
            if (!(run_option_table[id].traits & skipped) &&
                names_match(a->name, run_option_table[id].field))
                TRY(run_option_parse(out, id, a->value, memory, err));
    return TFVK_OK;
}

void run_option_copy(run_options *to, const run_options *from, run_option_id id)
{
    memcpy(field_of(to, id), field_of(from, id), run_option_table[id].size);
    to->given[id] = from->given[id];
}

path run_option_text(const run_options *o, run_option_id id)
{
    const void *field = field_of(o, id);
    switch (run_option_table[id].type) {
    case TYPE_INTEGER:
        return path_format("%" PRIu64, *(const uint64_t *)field);
    case TYPE_NUMBER:
    case TYPE_RATE:
        return path_format("%s", text_number(*(const double *)field).text);
    case TYPE_CHOICE:
        return path_format("%s",
                           choice_name(run_option_table[id].takes, *(const uint32_t *)field).text);
    case TYPE_TEXT:
        return path_format("%s", o->given[id] ? *(const char *const *)field : "");
    default:
        return (path){""};
    }
}

bool run_option_equal(const run_options *a, const run_options *b, run_option_id id)
{
    return !strcmp(run_option_text(a, id).text, run_option_text(b, id).text);
}

json_t *run_option_json(const run_options *o, run_option_id id)
{
    const option_type type = run_option_table[id].type;
    return type == TYPE_INTEGER ? json_count(*(const uint64_t *)field_of(o, id))
           : type == TYPE_NUMBER || type == TYPE_RATE
               ? json_number(*(const double *)field_of(o, id))
               : json_text(run_option_text(o, id).text);
}

tfvk_status optimizer_options_of(const run_options *o, optimizer_options *out, tfvk_error *err)
{
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        if (o->given[id] && run_option_table[id].traits & OF_MUON && o->optimizer != MUON)
            return FAIL_INPUT(err, "--%s needs --optimizer muon", run_option_name(id).text);
    if (o->min_lr > o->lr)
        return FAIL_INPUT(err, "--min-lr is %g, which is above the peak rate, %g", o->min_lr,
                          o->lr);
    if (o->muon_lr > 0 && o->lr == 0)
        return FAIL_INPUT(err, "--muon-lr follows the schedule of --lr, which must be above 0");
    *out = (optimizer_options){.rate = o->lr,
                               .min_rate = o->min_lr,
                               .lr_schedule = o->schedule,
                               .warmup = o->warmup,
                               .steps = o->steps,
                               .beta1 = o->beta1,
                               .beta2 = o->beta2,
                               .epsilon = o->adam_eps,
                               .weight_decay = o->weight_decay,
                               .clip = o->clip,
                               .muon = {.is_used = o->optimizer == MUON,
                                        .momentum = o->muon_momentum,
                                        .scale = o->muon_scale},
                               .muon_rate = IS_GIVEN(o, muon_lr) ? o->muon_lr : o->lr};
    return TFVK_OK;
}

reading_options reading_options_of(const run_options *o, const request *req)
{
    return (reading_options){
        .format = o->format,
        .columns = {.list = o->columns, .header = o->header, .wants_pairs = o->pairs},
        .most_tokens = o->data_tokens,
        .renderer = req->renderer,
        .date = today(),
        .listener = req->listener};
}
