#include "commands/adamw_options.h"
#include "commands/commands.h"
#include "commands/results.h"
#include "commands/sweep_grid.h"
#include "commands/training_events.h"

#include <inttypes.h>
#include <stdlib.h>

#define COGS_STRUCTURAL_CASES "cp_recursion,pp_recursion,obj_pp_to_subj_pp"

typedef struct sweep {
    training_data data;
    const device_job *job;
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

    // A block from a loader may have no file, or be spread over many.
    input_file code = {0};
    tfvk_error ignored;
    const plugin *block = run->blueprint->block.plugin;
    if (!block->library)
        hash += run->blueprint->traits.fingerprint + run->blueprint->traits.start_hash;
    else if (file_open(block->path, &code, &ignored) == TFVK_OK)
        hash += hash_bytes(code.content.data, code.content.size);
    file_close(&code);
    for (const corpus *c = &run->data->splits[SPLIT_TEST]; c < run->data->splits + SPLIT_COUNT; c++)
        hash = 31 * hash + corpus_hash(c);
    return path_format("%s/runs/%s-lr%g-seed%" PRIu64 "-%08" PRIx32, w->folder, block->block.name,
                       run->optimizer.rate, run->seed, (uint32_t)(hash ^ hash >> 32));
}

// A run that diverges is a result.
static tfvk_status train_and_keep(listener *l, const model_spec *s, training *run,
                                  const char *title, json_t **out, tfvk_error *err)
{
    training_events events = {.run = run, .listener = l, .title = title};
    run->resumes = *resumable_folder(run->folder).text;
    run->hooks = training_events_hooks(&events);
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
                   ? FAIL(err, TFVK_ERR_CANCELLED,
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
    tfvk_status status = plan_training(
        &w->data, w->job, c->spec,
        (run_choice){.rate = c->rate, .seed = g->seeds.items[index % g->seeds.count]}, &run, err);
    if (status == TFVK_OK && out) {
        tell_about_start(&w->data, c->spec->saved);
        const path folder = run_folder(w, &run);
        run.folder = folder.text;
        if (json_read_file(path_format("%s/result.json", folder.text).text, out, err) != TFVK_OK)
            status = train_and_keep(w->data.req->listener, c->spec, &run, title.text, out, err);
    }
    json_decref(run.recipe);
    TRY(status);
    if (out && rank_of(w->data.req->ranks) == 0)
        tell_note(
            w->data.req->listener, "%s%s at rate %g, seed %" PRIu64 ": %s", title.text,
            c->spec->title, c->rate, run.seed,
            json_object_get(*out, "cause")
                ? json_text_at(*out, "cause")
                : text_format("validation loss %.4f", json_number_at(*out, "valid_loss")).text);
    return TFVK_OK;
}

// Each rank takes every N-th run, and then all hear all the results.
static tfvk_status take_runs(sweep *w, json_t **own, size_t count, tfvk_error *err)
{
    const mpi_world *ranks = w->data.req->ranks;
    for (size_t i = 0; i < count; i += w->grid.seeds.count)
        TRY(take_run(w, i, NULL, err));
    json_t *facts =
        json_pack("{s:s, s:o, s:s}", "version", TFVK_VERSION, "number of runs", json_count(count),
                  "data_hash", text_format("%016" PRIx64, dataset_hash(&w->data.set)).text);
    json_object_update_new(facts, options_json(w->data.req, "device|data|out|variant|block"));
    const tfvk_status agreed = ranks_agree(ranks, facts, err);
    json_decref(facts);
    TRY(agreed);
    tell_json(w->data.req->listener, TFVK_EVENT_START,
              json_pack("{s:o, s:o}", "runs", json_count(count), "out", json_text(w->folder)));
    for (size_t i = rank_of(ranks); i < count; i += rank_count(ranks))
        TRY(take_run(w, i, &own[i], err));
    for (size_t i = 0; i < count; i++) {
        json_t *heard;
        TRY(ranks_share_json(ranks, own[i], (uint32_t)(i % rank_count(ranks)), &heard, err));
        json_array_append_new(w->grid.cells.items[i / w->grid.seeds.count].runs, heard);
    }
    return TFVK_OK;
}

static tfvk_status write_results(const request *req, const sweep *w, tfvk_error *err)
{
    json_t *all = results_json(req, req->results);
    const tfvk_status status =
        json_write_file(path_format("%s/sweep.json", w->folder).text, all, err);
    json_decref(all);
    return status;
}

static tfvk_status sweep_on(const request *req, device_job *job, tfvk_error *err)
{
    sweep *w = job->context;
    w->job = job;
    TRY(grid_create(req, job->models, &w->grid, err));
    const size_t count = w->grid.cells.count * w->grid.seeds.count;
    json_t **own = ARENA_NEW(&job->memory, json_t *, count);
    const tfvk_status status = own ? take_runs(w, own, count, err) : FAIL_MEMORY(err);
    for (size_t i = 0; own && i < count; i++)
        json_decref(own[i]);
    TRY(status);
    const char *structural = option_text(req, "structural");
    grid_rank(&w->grid, job->models, structural ? structural : COGS_STRUCTURAL_CASES, job->results);
    return rank_of(req->ranks) == 0 ? write_results(req, w, err) : TFVK_OK;
}

static tfvk_status run_sweep(request *req, tfvk_error *err)
{
    sweep w = {.data = {.req = req},
               .folder = option_text(req, "out") ? option_text(req, "out") : "sweep"};
    if (folder_has_entries(w.folder) && !is_folder(path_format("%s/runs", w.folder).text))
        return FAIL_INPUT(err, "--out %s is not empty, and holds no sweep; name another", w.folder);
    const tfvk_status status = on_one_device(
        req,
        &(device_task){.work = sweep_on,
                       .context = &w,
                       .defaults = {.all_blocks = true, .adapt = fit_to_data, .context = &w.data}},
        err);
    grid_free(&w.grid);
    dataset_free(&w.data.set);
    return status;
}

static const option sweep_options[] = {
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
    .name = "sweep",
    .summary = "Trains blocks over settings, rates and seeds, and ranks each at its own best rate",
    .example = "tfvk sweep --data input.txt --tokenizer char --lr 1e-3,4e-3 --seeds 3 --steps 2000",
    .groups = {{"Data", data_options},
               {"Sweep", sweep_options},
               {"Schedule", schedule_options},
               MODEL_OPTION_GROUPS,
               {"AdamW", adamw_options},
               {"Device", device_options}},
    .run = run_sweep,
    .uses_mpi = true,
};
