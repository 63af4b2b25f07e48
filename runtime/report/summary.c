// What a benchmark found, in a few sentences.
#include "report/cells.h"
#include "report/report.h"

#include <math.h>

// The two fastest of some results.
typedef struct podium {
    const measurement *first, *second;
    size_t count;
} podium;

static void enter(podium *p, const measurement *m)
{
    p->count++;
    if (!p->first || m->speed.value > p->first->speed.value) {
        p->second = p->first;
        p->first = m;
    } else if (!p->second || m->speed.value > p->second->speed.value) {
        p->second = m;
    }
}

static bool is_same_model(const measurement *a, const measurement *b)
{
    return a->timed && b->timed && strcmp(a->config, b->config) == 0;
}

// A model that was measured again on a device counts once.
static bool is_repeat(const comparison *c, const measurement *const *m)
{
    for (const measurement *const *earlier = c->items; earlier < m; earlier++)
        if ((*earlier)->device == (*m)->device && is_same_model(*earlier, *m))
            return true;
    return false;
}

// Devices race on one model: of the first device's, the first that the most of them timed.
static podium race_devices(const comparison *c)
{
    podium best = {0};
    LIST_EACH (model, *c) {
        if (best.first && (*model)->device != c->items[0]->device)
            continue;
        podium race = {0};
        LIST_EACH (m, *c)
            if (is_same_model(*m, *model) && !is_repeat(c, m))
                enter(&race, *m);
        best = race.count > best.count ? race : best;
    }
    return best;
}

static estimate lead_of(podium race)
{
    if (!race.first || !race.second)
        return exactly(NAN);
    const bool together =
        race.first->device == race.second->device &&
        !strcmp(json_text_at(race.first->json, "date"), json_text_at(race.second->json, "date"));
    estimate paired = exactly(NAN);
    if (together && is_baseline_of(race.second, "speedup"))
        paired = own_speedup(race.first, "speedup");
    else if (together && is_baseline_of(race.first, "speedup"))
        paired = estimate_ratio((estimate){1, 1, 1}, own_speedup(race.second, "speedup"));
    return isnan(paired.value) ? estimate_ratio(race.first->speed, race.second->speed) : paired;
}

// Blocks race on one device at its first settings. `second` is the one that came first in the list.
static podium race_blocks(const comparison *c, const char *device)
{
    podium race = {0};
    const measurement *baseline = NULL;
    LIST_EACH (m, *c) {
        if (!(*m)->timed || (*m)->device != device || is_repeat(c, m))
            continue;
        baseline = baseline ? baseline : *m;
        if (!json_first_difference(json_object_get((*m)->json, "varied"),
                                   json_object_get(baseline->json, "varied")))
            enter(&race, *m);
    }
    race.second = race.first == baseline ? race.second : baseline;
    // In noise, the medians and the paired samples can disagree. The pairs are the better judge.
    return lead_of(race).value < 1 ? (podium){race.second, race.first, race.count} : race;
}

static const char *doubt_of(estimate lead)
{
    return is_inconclusive(lead)                        ? " That lead is inconclusive."
           : strcmp(speedup_conclusion(lead), "faster") ? " That is too little to matter."
                                                        : "";
}

static void say_what_blocks_save(page *p, const comparison *c, const char *device)
{
    LIST_EACH (m, *c) {
        const double saved = json_number_at((*m)->json, "saved");
        if ((*m)->device != device || is_repeat(c, m) || isnan(saved) ||
            !strcmp(json_text_at((*m)->json, "spec"), "standard"))
            continue;
        if (fabs(saved) < 5e-4)
            page_paragraph(p, "%s has as many parameters as the standard block.", (*m)->model);
        else
            page_paragraph(p, "%s has %.1f%% %s parameters than the standard block.", (*m)->model,
                           100 * fabs(saved), saved > 0 ? "fewer" : "more");
    }
}

static void tell_of(page *p, const comparison *c)
{
    const podium devices = race_devices(c);
    const measurement *best = devices.first;
    const label speed = text_count((uint64_t)fmin(round(best->speed.value), 1e18));
    page_heading(p, 3, "%s", comparison_title(c).text);
    if (devices.second)
        page_paragraph(p,
                       "%s is the fastest of %zu devices. It runs %s at %s tokens/s, %s times the "
                       "speed of the next, %s.%s",
                       best->device, devices.count, best->model, speed.text,
                       ratio_text(lead_of(devices)).text, devices.second->device,
                       doubt_of(lead_of(devices)));
    else
        page_paragraph(p, "%s runs %s at %s tokens/s.", best->device, best->model, speed.text);
    const podium blocks = race_blocks(c, best->device);
    if (blocks.first && blocks.second)
        page_paragraph(p, "The fastest block there is %s, at %s times the speed of %s.%s",
                       blocks.first->model, ratio_text(lead_of(blocks)).text, blocks.second->model,
                       doubt_of(lead_of(blocks)));
    say_what_blocks_save(p, c, best->device);
}

static void lead_cell(table *t, podium race, const char *behind)
{
    const estimate lead = lead_of(race);
    table_cell(t, "%.2f x %s%s", lead.value, behind, is_inconclusive(lead) ? ", inconclusive" : "");
}

static void add_winners(page *p, const comparison_list *all)
{
    static const char *const titles[] = {"work", "fastest device", "its lead",
                                         "fastest block there", "its lead"};
    table t = {0};
    ARRAY_EACH (title, titles, COUNT_OF(titles))
        table_column(&t, *title, LEFT);
    LIST_EACH (c, *all) {
        const podium devices = race_devices(c);
        if (!devices.first)
            continue;
        const podium blocks = race_blocks(c, devices.first->device);
        table_cell(&t, "%s", comparison_title(c).text);
        table_cell(&t, "%s", devices.second ? devices.first->device : "");
        if (devices.second)
            lead_cell(&t, devices, devices.second->device);
        else
            table_cell(&t, "%s", "");
        table_cell(&t, "%s", blocks.second ? blocks.first->model : "");
        if (blocks.second)
            lead_cell(&t, blocks, blocks.second->model);
        else
            table_cell(&t, "%s", "");
    }
    page_table(p, &t);
}

void add_speed_summary(page *p, const comparison_list *all)
{
    const comparison *widest = NULL;
    size_t most_devices = 0, contests = 0;
    LIST_EACH (c, *all) {
        const podium devices = race_devices(c);
        contests +=
            devices.second || (devices.first && race_blocks(c, devices.first->device).second);
        if (devices.count > most_devices) {
            widest = c;
            most_devices = devices.count;
        }
    }
    if (!widest)
        return;
    page_heading(p, 2, "What was found");
    tell_of(p, widest);
    if (contests > 1 && p->format != AS_TEXT)
        add_winners(p, all);
}
