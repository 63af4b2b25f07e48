#include "base/system.h"
#include "commands.h"
#include "optimizer_flags.h"
#include "output.h"
#include "resume.h"
#include "train_log.h"

#include <inttypes.h>

typedef struct job {
    course course;
    path folder;
    json_t *saved_run; // NULL unless it resumes.
} job;

static tfvk_status print_outcome(const json_t *result, tfvk_error *err)
{
    putchar('\n');
    print_line("best", path_format("%s/best, from step %.0f, at a validation loss of %.4f",
                                   json_text_at(result, "out"), json_number_at(result, "best_step"),
                                   json_number_at(result, "valid_loss"))
                           .text);
    for (split which = SPLIT_TEST; which < SPLIT_COUNT; which++) {
        const label name = choice_name(SPLIT_NAMES, which);
        if (json_object_get(result, name.text))
            TRY(print_score(name.text, json_object_get(result, name.text), err));
    }
    return TFVK_OK;
}

static tfvk_status carry_out(const arguments *args, const job *j, const subject *s, training *run,
                             json_t *results, tfvk_error *err)
{
    train_log log = {run, "", wants_json(args)};
    run->folder = j->folder.text;
    run->resumes = j->saved_run != NULL;
    run->hooks = train_log_hooks(&log);
    if (j->saved_run)
        TRY(check_same_run(json_object_get(j->saved_run, "recipe"), run->recipe, err));
    else
        add_model_flags(args, run->recipe);
    if (!log.quiet)
        print_plan(s, run);
    progress_show(0, 0, "compiling kernels");

    training_outcome outcome;
    catch_interrupts();
    tfvk_status status = training_run(run, &outcome, err);
    progress_clear();
    if (status == TFVK_OK)
        status = ranks_wait(run->ranks, err); // For the first rank's saving.
    if (status == TFVK_OK && outcome.stopped)
        status = FAIL(err, TFVK_ERR_SYSTEM,
                      "interrupted at step %" PRIu64
                      ", and saved; to go on, run `tfvk train --out %s --resume`",
                      outcome.state.step, run->folder);
    if (status == TFVK_OK)
        json_array_append_new(results, outcome_json(s, run, &outcome));
    arena_free(&outcome.state.memory);
    TRY(status);
    return log.quiet ? TFVK_OK : print_outcome(json_array_get(results, 0), err);
}

static tfvk_status train_one(const arguments *args, hardware *h, const subjects *set,
                             json_t *results, tfvk_error *err)
{
    job *j = h->context;
    if (set->list.count > 1)
        return FAIL_INPUT(err, "train takes one model, not %zu; `tfvk sweep` compares several",
                          set->list.count);
    const subject *s = set->list.items;
    run_choice chosen = {s->saved ? 1e-4 : 1e-3, .ranks = args->ranks};
    TRY(argument_number(args, "lr", 0, MAX_RATE, &chosen.rate, err));
    TRY(argument_integer(args, "seed", 0, INT64_MAX, &chosen.seed, err));
    training run;
    tfvk_status status = plan_run(&j->course, h, s, chosen, &run, err);
    if (status == TFVK_OK)
        status = carry_out(args, j, s, &run, results, err);
    json_decref(run.recipe);
    return status;
}

static tfvk_status choose_folder(const arguments *args, path *out, tfvk_error *err)
{
    const char *given = argument_text(args, "out");
    const bool asked = argument_text(args, "resume") || argument_text(args, "overwrite");
    TRY(refuse_together(args, "resume", "overwrite", err));
    if (!given && asked)
        return FAIL_INPUT(err, "--resume and --overwrite need --out DIR");
    *out = path_format("%s", given ? given : "runs/1");
    for (int number = 2; !given && path_exists(out->text); number++)
        *out = path_format("runs/%d", number);
    if (path_exists(out->text) && !is_folder(out->text))
        return FAIL_INPUT(err, "--out %s is a file, and a run needs a folder", out->text);
    if (!asked && folder_has_entries(out->text))
        return FAIL_INPUT(err,
                          "--out %s is not empty; add --resume to go on with it or --overwrite to "
                          "replace it, or name another",
                          out->text);
    return TFVK_OK;
}

static tfvk_status start_or_resume(const arguments *args, job *j, arguments *resumed,
                                   tfvk_error *err)
{
    TRY(choose_folder(args, &j->folder, err));
    const path last = argument_text(args, "resume") ? resumable_folder(j->folder.text) : (path){""};
    if (*last.text) {
        TRY(run_file_read(last.text, &j->saved_run, err));
        TRY(resume_arguments(args, last.text, json_object_get(j->saved_run, "recipe"), resumed,
                             err));
        args = resumed;
    } else if (argument_text(args, "resume") &&
               path_exists(path_format("%s/best", j->folder.text).text)) {
        return FAIL_INPUT(err,
                          "%s has a best checkpoint and no last one to resume; fine-tune it with "
                          "--model, or give --overwrite",
                          j->folder.text);
    } else if (argument_text(args, "resume") && !argument_text(args, "data")) {
        return FAIL_INPUT(
            err, "%s has no saved run to resume; give all its flags again to start it afresh",
            j->folder.text);
    } else if (argument_text(args, "resume") && rank_of(args->ranks) == 0) {
        complain("note", "%s has no saved run yet, so it starts from the beginning",
                 j->folder.text);
    }
    j->course.args = args;
    return with_hardware(
        args, &(hardware_request){train_one, j, {.adapt = fit_to_data, &j->course}}, err);
}

static tfvk_status train(const arguments *args, tfvk_error *err)
{
    job j = {0};
    arguments resumed = {0};
    const tfvk_status status = start_or_resume(args, &j, &resumed, err);
    arena_free(&resumed.memory);
    json_decref(j.saved_run);
    dataset_free(&j.course.data);
    return status;
}

static const flag train_flags[] = {
    {"out", "DIR", "gets last/, best/ and log.jsonl (the first free runs/N)"},
    {"resume", NULL, "go on from DIR/last; its flags need not be given again"},
    {"overwrite", NULL, "replace the run in DIR"},
    {"lr", "X", "the peak rate (1e-3; with --model, 1e-4)"},
    {"seed", "N", "for the weights, the batches and dropout (0)"},
    {"shares", "X,X,...", "under mpirun, each rank's part of the batch (equal)"},
    {0},
};

const command train_command = {
    "train",
    "Trains a model on text or pairs, or with --model fine-tunes one",
    "tfvk train --block simplified --data input.txt --tokenizer char --steps 2000 --out run",
    {{"Data", data_flags},
     {"Run", train_flags},
     {"Schedule", schedule_flags},
     MODEL_FLAG_GROUPS,
     {"AdamW", optimizer_flags},
     {"Device", device_flags}},
    train,
    .uses_mpi = true,
};
