#include "ops/rows/rows.h"

#include "base/numbers.h"

enum { WORKGROUP = 128, SMALL_TEAM = 32, LARGE_TEAM = 512 };
enum { QUADS_PER_THREAD = 16 };       // A longer row gets a larger team.
enum { MAX_QUADS_PER_THREAD = 4096 }; // Keeps clear of gpu_info.short_loops.

static const char *lacks_subgroup_sums(const target *t)
{
    return t->device.subgroup_sums && t->device.subgroup_size
               ? NULL
               : "arithmetic in subgroups of a known size";
}

enum { TEAM, SUBGROUP, SERIAL, STREAMED };

const variant rows_variants[] = {[TEAM] = {.name = "team"},
                                 [SUBGROUP] = {.name = "subgroup", .lacks = lacks_subgroup_sums},
                                 [SERIAL] = {.name = "serial"},
                                 [STREAMED] = {.name = "streamed", .lacks = lacks_fast_addresses},
                                 {0}};

const variant *choose_rows(lowering *l, const launch *what, view terms)
{
    const variant *usual =
        l->target->device.type == GPU_SOFTWARE
            ? FIRST_THAT_RUNS(l->target, CHOICE_ROWS, "streamed", "serial", "team")
            : FIRST_THAT_RUNS(l->target, CHOICE_ROWS, "subgroup", "team");
    const label sizes = text_format("%s %ux%u", what->shader.name, terms.rows, terms.cols);
    const choice chosen =
        decide(l, &(question){.kind = CHOICE_ROWS, .sizes = sizes, .usual = usual});
    record_decision(l, &chosen);
    return chosen.method.variant;
}

static void define_teams(launch *what, const variant *chosen, uint32_t team, uint32_t threads)
{
    const bool in_subgroups = chosen == &rows_variants[SUBGROUP];
    what->method = (method){.kind = CHOICE_ROWS, .variant = chosen};
    what->threads = threads;
    what->subgroups = in_subgroups && team < threads ? GPU_FULL_SUBGROUPS : GPU_ANY_SUBGROUPS;
    LAUNCH_DEFINE(what, NUMBER(TEAM, team), NUMBER(THREADS, threads),
                  MACRO(IN_SUBGROUPS, in_subgroups));
}

// A kernel that has no streamed form runs serially in its place.
uint32_t launch_in_teams(lowering *l, launch *what, view terms)
{
    const gpu_info *device = &l->target->device;
    const variant *chosen = choose_rows(l, what, terms);
    const uint32_t quads = quads_of(terms.cols);
    uint32_t team = chosen == &rows_variants[SUBGROUP] ? device->subgroup_size : SMALL_TEAM;
    if (quads > team * QUADS_PER_THREAD)
        team = WORKGROUP;
    if (chosen == &rows_variants[SUBGROUP] && quads > 2 * WORKGROUP * QUADS_PER_THREAD)
        team = MIN(device->max_invocations, LARGE_TEAM);
    if (chosen >= &rows_variants[SERIAL]) {
        chosen = &rows_variants[SERIAL];
        team = quads <= MAX_QUADS_PER_THREAD ? 1 : team;
    }
    define_teams(what, chosen, team, MAX(team, WORKGROUP));
    return team;
}

void launch_in_whole_teams(lowering *l, launch *what, view terms, uint32_t threads)
{
    const variant *chosen = choose_rows(l, what, terms);
    define_teams(what, chosen >= &rows_variants[SERIAL] ? &rows_variants[TEAM] : chosen, threads,
                 threads);
}

void emit_per_row(lowering *l, launch *what, view result)
{
    const uint32_t team = launch_in_teams(l, what, result);
    what->push.cols = result.cols;
    emit_by_rows(l, what, result.rows, team);
}
