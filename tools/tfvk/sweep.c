#include "base/system.h"
#include "commands.h"
#include "optimizer_flags.h"
#include "output.h"
#include "report/report.h"
#include "sweep_grid.h"
#include "train_log.h"

#include <inttypes.h>
#include <stdlib.h>

#define COGS_STRUCTURAL_CASES "cp_recursion,pp_recursion,obj_pp_to_subj_pp"

typedef struct sweep {
    course course;
    const hardware *hardware;
    const char *folder;
    grid grid;
} sweep;

// Named by all that decides its outcome, so that a changed sweep never takes an old run for its
// own.
static path run_folder(const sweep *w, const training *run)
{
    json_t *identity = json_copy(run->recipe);
    json_object_del(identity, "data");
    json_object_del(identity, "save-every");
    json_object_set_new(identity, "config", config_json(run->blueprint));
    json_object_set_new(identity, "start", json_text(run->start ? run->start->folder.text : ""));
    char *text = json_dumps(identity, JSON_SORT_KEYS);
    uint64_t hash = text ? hash_bytes(text, strlen(text)) : 0;
    free(text);
    json_decref(identity);

    input_file code;
    tfvk_error ignored;
    const plugin *block = run->blueprint->block.plugin;
    if (file_open(block->path, &code, &ignored) == TFVK_OK)
        hash += hash_bytes(code.content.data, code.content.size);
    file_close(&code);
    for (const corpus *c = &run->data->splits[SPLIT_TEST]; c < run->data->splits + SPLIT_COUNT; c++)
        hash = 31 * hash + hash_bytes(c->ids.items, c->ids.count * sizeof *c->ids.items);
    return path_format("%s/runs/%s-lr%g-seed%" PRIu64 "-%08" PRIx32, w->folder, block->block.name,
                       run->optimizer.rate, run->seed, (uint32_t)(hash ^ hash >> 32));
}

// A run that diverges is a result.
static tfvk_status train_and_keep(const subject *s, training *run, const char *title, json_t **out,
                                  tfvk_error *err)
{
    train_log log = {run, title, .quiet = true};
    run->resumes = *resumable_folder(run->folder).text;
    run->hooks = train_log_hooks(&log);
    training_outcome outcome;
    const tfvk_status status = training_run(run, &outcome, err);
    if (status == TFVK_OK && !outcome.stopped) {
        *out = outcome_json(s, run, &outcome);
    } else if (status == TFVK_ERR_RESULT) {
        *out = workload_json(s, run->target);
        json_object_update_new(
            *out, json_pack("{s:O, s:o}", "recipe", run->recipe, "cause", json_text(err->message)));
    }
    arena_free(&outcome.state.memory);
    if (!*out)
        return status == TFVK_OK
                   ? FAIL(err, TFVK_ERR_SYSTEM,
                          "interrupted, and saved; the same command goes on from here")
                   : status;
    json_object_update_new(*out, json_pack("{s:o, s:s}", "seed", json_count(run->seed), "status",
                                           status == TFVK_OK ? "ok" : "diverged"));
    return json_write_file(path_format("%s/result.json", run->folder).text, *out, err);
}

// With no `out`, it only checks that the run could be made.
static tfvk_status take_run(sweep *w, size_t index, json_t **out, tfvk_error *err)
{
    const grid *g = &w->grid;
    const cell *c = &g->cells.items[index / g->seeds.count];
    const label title = text_format("run %zu of %zu: ", index + 1, g->cells.count * g->seeds.count);
    training run;
    tfvk_status status =
        plan_run(&w->course, w->hardware, c->subject,
                 (run_choice){c->rate, g->seeds.items[index % g->seeds.count]}, &run, err);
    if (status == TFVK_OK && out) {
        const path folder = run_folder(w, &run);
        run.folder = folder.text;
        if (json_read_file(path_format("%s/result.json", folder.text).text, out, err) != TFVK_OK)
            status = train_and_keep(c->subject, &run, title.text, out, err);
    }
    json_decref(run.recipe);
    TRY(status);
    if (out && rank_of(w->course.args->ranks) == 0)
        complain(
            "note", "%s%s at rate %g, seed %" PRIu64 ": %s", title.text, c->subject->title, c->rate,
            run.seed,
            json_object_get(*out, "cause")
                ? json_text_at(*out, "cause")
                : text_format("validation loss %.4f", json_number_at(*out, "valid_loss")).text);
    return TFVK_OK;
}

// Each rank takes every N-th run, and then all hear all the results.
static tfvk_status take_runs(sweep *w, json_t **own, size_t count, tfvk_error *err)
{
    const mpi_world *ranks = w->course.args->ranks;
    for (size_t i = 0; i < count; i += w->grid.seeds.count)
        TRY(take_run(w, i, NULL, err));
    json_t *facts =
        json_pack("{s:s, s:o, s:s}", "version", TFVK_VERSION, "number of runs", json_count(count),
                  "data_hash", text_format("%016" PRIx64, dataset_hash(&w->course.data)).text);
    json_object_update_new(facts, arguments_json(w->course.args, "device|data|out|variant|block"));
    const tfvk_status agreed = ranks_agree(ranks, facts, err);
    json_decref(facts);
    TRY(agreed);
    catch_interrupts();
    for (size_t i = rank_of(ranks); i < count; i += rank_count(ranks))
        TRY(take_run(w, i, &own[i], err));
    for (size_t i = 0; i < count; i++) {
        json_t *heard;
        TRY(ranks_share_json(ranks, own[i], (uint32_t)(i % rank_count(ranks)), &heard, err));
        json_array_append_new(w->grid.cells.items[i / w->grid.seeds.count].runs, heard);
    }
    return TFVK_OK;
}

static tfvk_status deliver(const arguments *args, const sweep *w, json_t *results, tfvk_error *err)
{
    const path file = path_format("%s/sweep.json", w->folder);
    json_t *all = results_json(args, json_incref(results));
    tfvk_status status = json_write_file(file.text, all, err);
    progress_clear();
    if (status == TFVK_OK && !wants_json(args) && (status = report_print(all, err)) == TFVK_OK)
        printf("\nFor the charts: tfvk report %s --out sweep.html\n", file.text);
    json_decref(all);
    return status;
}

static tfvk_status sweep_on(const arguments *args, hardware *h, const subjects *set,
                            json_t *results, tfvk_error *err)
{
    sweep *w = h->context;
    w->hardware = h;
    TRY(grid_create(args, set, &w->grid, err));
    const size_t count = w->grid.cells.count * w->grid.seeds.count;
    json_t **own = ARENA_NEW(&h->memory, json_t *, count);
    const tfvk_status status = own ? take_runs(w, own, count, err) : FAIL_MEMORY(err);
    for (size_t i = 0; own && i < count; i++)
        json_decref(own[i]);
    TRY(status);
    const char *structural = argument_text(args, "structural");
    grid_rank(&w->grid, set, structural ? structural : COGS_STRUCTURAL_CASES, results);
    return rank_of(args->ranks) == 0 ? deliver(args, w, results, err) : TFVK_OK;
}

static tfvk_status run_sweep(const arguments *args, tfvk_error *err)
{
    sweep w = {{args}, .folder = argument_text(args, "out") ? argument_text(args, "out") : "sweep"};
    if (folder_has_entries(w.folder) && !is_folder(path_format("%s/runs", w.folder).text))
        return FAIL_INPUT(err, "--out %s is not empty, and holds no sweep; name another", w.folder);
    const tfvk_status status = with_hardware(
        args,
        &(hardware_request){sweep_on, &w, {.all_blocks = true, .adapt = fit_to_data, &w.course}},
        err);
    grid_free(&w.grid);
    dataset_free(&w.course.data);
    return status;
}

static const flag sweep_flags[] = {
    {"out", "DIR", "gets runs/ and sweep.json; runs that are there are not made again (sweep)"},
    {"lr", "X,X,...", "the peak rates (5e-4,1e-3,2e-3,4e-3)"},
    {"seeds", "N", "how many, from 0 up (2)"},
    {"seed", "N,N,...", "in place of --seeds, which ones"},
    {"sample", "N", "try each block at only N of the combinations of settings and rate"},
    {"structural", "CASE,...",
     "cases of the gen file to score apart from the lexical rest (COGS's)"},
    {"resume", NULL, "changes nothing: a sweep always goes on where it stopped"},
    {0},
};

const command sweep_command = {
    "sweep",
    "Trains blocks over settings, rates and seeds, and ranks each at its own best rate",
    "tfvk sweep --data input.txt --tokenizer char --lr 1e-3,4e-3 --seeds 3 --steps 2000",
    {{"Data", data_flags},
     {"Sweep", sweep_flags},
     {"Schedule", schedule_flags},
     MODEL_FLAG_GROUPS,
     {"AdamW", optimizer_flags},
     {"Device", device_flags}},
    run_sweep,
    .uses_mpi = true,
};
