#include "commands/sweep_grid.h"

#include "commands/adamw_options.h"

enum { MAX_SEEDS = 100, MAX_RATES = 100 };

// A count, or a list whose items may be ranges.
static tfvk_status parse_seeds(const request *req, grid *g, tfvk_error *err)
{
    const char *count = option_text(req, "seeds"), *list = option_text(req, "seed");
    TRY(refuse_together(req, "seeds", "seed", err));
    int64_t first = 0, last = 1;
    if (count && strpbrk(count, ",."))
        list = count;
    else if (count)
        TRY_IN(parse_integer(count, 1, MAX_SEEDS, &last, err), err, "--seeds");
    const label counted = text_format("0..%d", count ? (int)last - 1 : 1);
    list = list ? list : counted.text;
    for (size_t i = 0; i < list_length(list); i++) {
        TRY_IN(parse_range(list_item(list, i).text, 0, INT64_MAX - 1, &first, &last, err), err,
               "--seed");
        for (; first <= last; first++) {
            LIST_EACH (earlier, g->seeds)
                if (*earlier == (uint64_t)first || g->seeds.count == MAX_SEEDS)
                    return FAIL_INPUT(err, "--seed repeats a seed, or has more than %d", MAX_SEEDS);
            if (!LIST_PUSH(&g->memory, g->seeds, (uint64_t)first))
                return FAIL_MEMORY(err);
        }
    }
    return TFVK_OK;
}

// Each block gets the same number of tries, and the same ones.
static void keep_sample(grid *g, size_t blocks, size_t rates, uint64_t wanted)
{
    const size_t points = g->cells.count / blocks;
    size_t kept = 0;
    for (size_t i = 0; i < g->cells.count; i++) {
        const size_t point = g->cells.items[i].spec->combination * rates + i % rates;
        const uint64_t ticket = rng_seeded(point, "sample").state;
        size_t ahead = 0;
        for (size_t other = 0; other < points; other++)
            ahead += rng_seeded(other, "sample").state < ticket;
        if (ahead < wanted)
            g->cells.items[kept++] = g->cells.items[i];
    }
    g->cells.count = kept;
}

tfvk_status grid_create(const request *req, const model_specs *set, grid *out, tfvk_error *err)
{
    *out = (grid){0};
    const char *rates = option_text(req, "lr") ? option_text(req, "lr") : "5e-4,1e-3,2e-3,4e-3";
    uint64_t sample = 0;
    TRY(parse_seeds(req, out, err));
    TRY(option_integer(req, "sample", 1, INT32_MAX, &sample, err));
    if (list_length(rates) > MAX_RATES)
        return FAIL_INPUT(err, "--lr has more than %d rates", MAX_RATES);
    size_t blocks = 0;
    LIST_EACH (s, set->list) {
        blocks += s->combination == 0;
        for (size_t i = 0; i < list_length(rates); i++) {
            cell fresh = {.spec = s};
            TRY_IN(parse_number(list_item(rates, i).text, 0, MAX_RATE, &fresh.rate, err), err,
                   "--lr");
            if (!LIST_PUSH(&out->memory, out->cells, fresh))
                return FAIL_MEMORY(err);
        }
    }
    if (sample && blocks)
        keep_sample(out, blocks, list_length(rates), sample);
    LIST_EACH (c, out->cells)
        if (!(c->runs = json_array()))
            return FAIL_MEMORY(err);
    return TFVK_OK;
}

void grid_free(grid *g)
{
    LIST_EACH (c, g->cells)
        json_decref(c->runs);
    arena_free(&g->memory);
}
