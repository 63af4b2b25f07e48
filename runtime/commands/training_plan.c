#include "commands/training_plan.h"

#include "base/numbers.h"
#include "commands/data_options.h"
#include "commands/optimizer_options.h"
#include "data/probes.h"
#include "train/sampler.h"

#include <inttypes.h>
#include <math.h>

#define ORDER_NAMES "random|epochs"
enum { USUAL_STEPS = 1000, USUAL_WARMUP = 100, USUAL_VALIDATIONS = 4, MAX_ACCUMULATE = 4096 };
enum { USUAL_CLASSIFIED_TOKENS = 512 }; // BERT's.

const option data_options[] = {
    {"data", "PATH",
     "a file, a folder with train, valid and test files, or probe:" PROBE_NAMES "; may repeat",
     true},
    {"tokenizer", "NAME|PATH",
     "byte, char, word, a tokenizer.json or a vocab.json (the model's, a .bin's, or byte)"},
    PAIRS_OPTION,
    FORMAT_OPTIONS,
    {"eval-tokens", "N", "score at most N of each split (all; of JSONL and ids, 262,144)"},
    {0},
};

const option schedule_options[] = {
    {"steps", "N", "(1000)"},
    {"epochs", "N", "times through the data, in place of --steps"},
    {"seconds", "X", "in place of --steps: as many as a trial shows to fit into X seconds"},
    {"order", ORDER_NAMES,
     "windows of text drawn at random, or all in a shuffled order (epochs, with --epochs)"},
    {"accumulate", "N", "batches whose gradients make one step (1)"},
    {"min-lr", "X", "where the rate's schedule ends (a tenth of --lr)"},
    {"warmup", "N", "steps over which the rate rises (100, or a tenth of a short run)"},
    {"eval-every", "N", "steps between validations (an epoch, or a quarter of the run)"},
    {"save-every", "N", "steps between saves of the run (--eval-every)"},
    {"no-check", NULL, "train a block even if it fails the checks"},
    {0},
};

static label hash_text(const dataset *d)
{
    return text_format("%016" PRIx64, dataset_hash(d));
}

// A recipe does not say whether 0.2 or 0.1 began its run. The tokens do.
static bool reads_by_older_rules(training_data *c, const checkpoint *saved, dataset_spec spec)
{
    while (spec.reading.columns.rules++ < AS_IN_0_1) {
        dataset old;
        const bool matches =
            request_dataset(c->req, saved, spec, &old, &(tfvk_error){0}) == TFVK_OK &&
            !strcmp(hash_text(&old).text, json_text_at(c->resumed, "data_hash"));
        dataset_free(matches ? &c->set : &old);
        if (matches) {
            c->set = old;
            return true;
        }
    }
    return false;
}

// A tokenizer that is learnt goes on to learn the text, so that the one model reads both.
static tfvk_status load_pretraining(training_data *c, tfvk_error *err)
{
    training_data *text = c->pretraining;
    const char *named = option_text(c->req, "tokenizer");
    const bool is_learnt = !named || is_choice(named, PLAIN_TOKENIZER_NAMES);
    const dataset_spec spec = {.task = c->set.texts ? TFVK_TASK_MASKED : c->set.task,
                               .learnt = is_learnt ? &c->set.tokenizer : NULL};
    TRY_IN(request_dataset(text->req, NULL, spec, &text->set, err), err, "--pretrain");
    text->loaded = true;
    if (is_learnt && (text->set.has_ids || c->set.has_ids))
        return FAIL_INPUT(err,
                          "with --pretrain, files of ids need --tokenizer: the one that made them");
    tokenizer_free(&c->set.tokenizer);
    c->set.vocab = text->set.vocab;
    return tokenizer_copy(&text->set.tokenizer, &c->set.tokenizer, err);
}

static tfvk_status load(training_data *c, const checkpoint *saved, dataset_spec spec,
                        tfvk_error *err)
{
    if (c->loaded)
        return spec.task == c->set.task && (!spec.classes || spec.classes == c->set.classes)
                   ? TFVK_OK
                   : FAIL_INPUT(
                         err,
                         "the models have different tasks, so their losses cannot be compared");
    spec.reading.columns.rules =
        c->resumed && !json_object_get(c->resumed, "reading") ? AS_IN_0_2 : AS_TODAY;
    const tfvk_status status = request_dataset(c->req, saved, spec, &c->set, err);
    const bool differs = c->resumed && !is_pipe(option_text(c->req, "data")) &&
                         (status != TFVK_OK || strcmp(hash_text(&c->set).text,
                                                      json_text_at(c->resumed, "data_hash")) != 0);
    if (!differs || !reads_by_older_rules(c, saved, spec))
        TRY(status);
    c->loaded = true;
    return c->pretraining ? load_pretraining(c, err) : TFVK_OK;
}

tfvk_status fit_to_data(void *context, settings_draft *draft, tfvk_error *err)
{
    training_data *c = context;
    tfvk_settings *s = &draft->values;
    TRY(load(c, NULL, (dataset_spec){.task = s->task, .classes = s->classes}, err));
    const uint32_t longest = dataset_longest_pair(&c->set);
    s->classes = c->set.texts ? c->set.classes : s->classes;
    if (!settings_has_own(draft, "vocab"))
        s->vocab = MAX(c->set.vocab, 1);
    if (!settings_has_own(draft, "context"))
        s->context =
            MAX(s->context, c->set.texts ? MIN(longest, USUAL_CLASSIFIED_TOKENS) : longest);
    if (c->set.texts > 1 && !settings_has_own(draft, "token_types"))
        s->token_types = c->set.texts;
    return TFVK_OK;
}

tfvk_status fit_head_to_data(void *context, checkpoint *saved, tfvk_error *err)
{
    training_data *c = context;
    const tfvk_settings *own = &saved->blueprint.settings;
    settings_draft asked = {.values.task = own->task};
    LIST_EACH (a, c->req->given)
        if (is_choice(a->name, "task|classes"))
            TRY_IN(settings_parse(&asked, setting_named(a->name), a->value, err), err, "--%s",
                   a->name);
    const bool classifies =
        settings_has_own(&asked, "task") && asked.values.task == TFVK_TASK_CLASSIFY;
    if (classifies ? !is_encoder(own) : asked.values.task != own->task || asked.values.classes)
        return FAIL_INPUT(err,
                          "the task of --model is %s; only an encoder can be given another head, "
                          "by --task classify",
                          setting_text(setting_named("task"), own).text);
    if (!classifies)
        return TFVK_OK;
    TRY(load(c, saved, (dataset_spec){.task = TFVK_TASK_CLASSIFY, .classes = asked.values.classes},
             err));
    if (own->classes)
        TRY(dataset_note(&c->set, err,
                         "the model gets a new head; without --task it keeps its own"));
    return checkpoint_make_classifier(saved, c->set.classes, err);
}

double trial_seconds(double seconds)
{
    return fmin(fmax(seconds / 10, 1), 10);
}

uint64_t steps_in(double seconds, double step_seconds)
{
    return (uint64_t)fmin(fmax(round(seconds / step_seconds), 1), MAX_STEPS);
}

static tfvk_status parse_schedule(const request *req, training *p, uint64_t *epochs,
                                  tfvk_error *err)
{
    optimizer_options *o = &p->optimizer;
    uint64_t accumulate = 1;
    TRY(refuse_together(req, "steps", "epochs", err));
    TRY(refuse_together(req, "steps", "seconds", err));
    TRY(refuse_together(req, "epochs", "seconds", err));
    TRY(option_integer(req, "accumulate", 1, MIN(MAX_ACCUMULATE, UINT32_MAX / p->batch),
                       &accumulate, err));
    TRY(option_integer(req, "epochs", 1, MAX_STEPS, epochs, err));
    uint32_t by_epochs = *epochs > 0;
    TRY(option_choice(req, "order", ORDER_NAMES, &by_epochs, err));
    p->accumulate = (uint32_t)accumulate;
    p->by_epochs = by_epochs;

    const uint64_t epoch = sampler_steps_in_epoch(
        &(sampler){.data = p->data, .rows = p->batch * p->accumulate, .length = p->length});
    o->steps = *epochs ? *epochs * epoch : USUAL_STEPS;
    TRY(option_integer(req, "steps", 1, MAX_STEPS, &o->steps, err));
    o->min_rate = o->rate / 10;
    o->warmup = MIN(USUAL_WARMUP, o->steps / 10);
    TRY(parse_optimizer_options(req, o, err));
    p->eval_every = *epochs ? epoch : DIV_UP(o->steps, USUAL_VALIDATIONS);
    TRY(option_integer(req, "eval-every", 1, INT64_MAX, &p->eval_every, err));
    p->save_every = p->eval_every;
    return option_integer(req, "save-every", 1, INT64_MAX, &p->save_every, err);
}

// Rows go to the ranks in proportion to --shares.
static tfvk_status share_batch(const request *req, training *p, tfvk_error *err)
{
    const uint32_t ranks = rank_count(p->ranks), rank = rank_of(p->ranks);
    const char *list = option_text(req, "shares");
    double before = list ? 0 : rank, own = 1, total = list ? 0 : ranks;
    if (list && list_length(list) != ranks)
        return FAIL_INPUT(err, "--shares has %zu numbers for %u ranks", list_length(list), ranks);
    for (uint32_t i = 0; list && i < ranks; i++) {
        double share;
        TRY_IN(parse_number(list_item(list, i).text, 1e-6, 1e9, &share, err), err, "--shares");
        before += i < rank ? share : 0;
        own = i == rank ? share : own;
        total += share;
    }
    p->first_row = (uint32_t)round(p->batch * before / total);
    p->rows = (uint32_t)round(p->batch * (before + own) / total) - p->first_row;
    return p->rows ? TFVK_OK
                   : FAIL_INPUT(err,
                                "a batch of %u leaves rank %u no row; give a larger --batch, or "
                                "other --shares",
                                p->batch, rank);
}

static json_t *data_paths_json(const request *req)
{
    json_t *paths = json_array();
    LIST_EACH (a, req->given)
        if (!strcmp(a->name, "data"))
            json_array_append_new(paths, json_text(real_path(a->value).text));
    json_t *both = json_pack("{s:O}", "data", json_array_get(paths, 0));
    json_array_remove(paths, 0);
    if (json_array_size(paths))
        json_object_set(both, MORE_DATA, paths);
    json_decref(paths);
    return both;
}

// Every option that shapes the run, as it would be typed.
static json_t *recipe_json(const request *req, const training *p, uint64_t epochs)
{
    const optimizer_options *o = &p->optimizer;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {epochs ? "epochs" : "steps", (double)(epochs ? epochs : o->steps)},
        {"batch", p->batch},
        {"context", p->length},
        {"accumulate", p->accumulate},
        {"lr", o->rate},
        {"min-lr", o->min_rate},
        {"warmup", (double)o->warmup},
        {"beta1", o->beta1},
        {"beta2", o->beta2},
        {"adam-eps", o->epsilon},
        {"weight-decay", o->weight_decay},
        {"clip", o->clip},
        {"eval-every", (double)p->eval_every},
        {"save-every", (double)p->save_every},
    };
    json_t *recipe = data_paths_json(req);
    json_object_update_new(recipe,
                           json_pack("{s:s, s:s, s:s, s:s}", "data_hash", hash_text(p->data).text,
                                     "seed", text_format("%" PRIu64, p->seed).text, "order",
                                     choice_name(ORDER_NAMES, p->by_epochs).text, "precision",
                                     choice_name(PRECISION_NAMES, p->target->precision).text));
    if (p->data->rules == AS_TODAY)
        json_object_set_new(recipe, "reading", json_string(TODAYS_RULES));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(recipe, numbers[i].name,
                            json_string(text_number(numbers[i].value).text));
    if (p->target->recompute)
        json_object_set_new(recipe, "recompute", json_string(""));
    if (p->data->has_pairs && !p->data->texts)
        json_object_set_new(recipe, "pairs", json_string(""));
    LIST_EACH (a, req->given)
        if (is_choice(a->name, KEPT_DATA_OPTIONS) || is_choice(a->name, KEPT_OPTIMIZER_OPTIONS))
            json_object_set_new(recipe, a->name, json_text(a->value));
    return recipe;
}

void tell_about_start(training_data *c, const checkpoint *saved)
{
    if (c->told || rank_of(c->req->ranks) != 0)
        return;
    c->told = true;
    if (c->pretraining)
        dataset_tell(&c->pretraining->set, c->req->listener);
    dataset_tell(&c->set, c->req->listener);
    if (saved && *saved->training_keys.text && !option_text(c->req, "dropout"))
        tell_warning(
            c->req->listener,
            "config.json sets %s, and tfvk trains without; --dropout gives one rate for all",
            saved->training_keys.text);
}

tfvk_status plan_training(training_data *c, const request *req, const tfvk_device *device,
                          const model_spec *s, run_choice chosen, training *out, tfvk_error *err)
{
    const tfvk_settings *settings = &s->blueprint->settings;
    *out = (training){.blueprint = s->blueprint,
                      .start = s->saved,
                      .scores_start = s->saved && !s->saved->has_new_head && !c->resumed,
                      .data = &c->set,
                      .device = device->gpu,
                      .target = &device->target,
                      .ranks = chosen.ranks,
                      .optimizer = optimizer_defaults(),
                      .batch = s->shape.rows,
                      .length = s->shape.length,
                      .seed = chosen.seed};
    out->optimizer.rate = chosen.rate;
    TRY(load(c, s->saved,
             s->saved ? spec_for_saved(s->saved) : (dataset_spec){.task = settings->task}, err));
    // A saved model may lack rows for tokens that its tokenizer has, and the data does not use.
    if (c->set.vocab > settings->vocab && !c->set.has_ids && !s->saved &&
        (c->set.tokenizer.kind != BY_BYTE || c->set.task == TFVK_TASK_MASKED))
        return FAIL_INPUT(err, "the tokenizer needs a vocab of %u, and the model's is %u",
                          c->set.vocab, settings->vocab);
    TRY(dataset_check(&c->set, out->length, settings, err));

    uint64_t epochs = 0;
    TRY(parse_schedule(req, out, &epochs, err));
    TRY(share_batch(req, out, err));
    out->recipe = recipe_json(req, out, epochs);
    return out->recipe ? TFVK_OK : FAIL_MEMORY(err);
}

json_t *outcome_json(const model_spec *s, const training *run, const training_outcome *outcome)
{
    const run_state *state = &outcome->state;
    const validation *best = best_validation(state);
    const double step_seconds = state->seconds / (double)state->step;
    const double step_tokens =
        run->data->has_pairs ? NAN : (double)run->batch * run->accumulate * run->length;
    json_t *result = workload_json(s, run->target);
    json_object_update_new(
        result,
        json_pack("{s:o, s:O, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "out",
                  json_text(run->folder), "recipe", run->recipe, "ranks", rank_count(run->ranks),
                  "steps", json_count(state->step), "loss_last", json_number(state->loss),
                  "valid_loss", json_number(best ? best->loss : NAN), "valid_perplexity",
                  json_number(best && !run->data->texts ? exp(best->loss) : NAN), "best_step",
                  json_count(best ? best->step : 0), "validations", validations_json(state),
                  "seconds", json_number(state->seconds), "mean_step_seconds",
                  json_number(step_seconds), "tokens_per_second",
                  json_number(step_tokens / step_seconds)));
    for (split which = run->data->texts ? SPLIT_VALID : SPLIT_TEST; which < SPLIT_COUNT; which++)
        if (outcome->scores[which].targets > 0)
            json_object_set_new(result, choice_name(SPLIT_NAMES, which).text,
                                score_json(&outcome->scores[which], &run->data->splits[which]));
    if (json_object_get(result, "test"))
        json_object_set(result, "test_perplexity",
                        json_object_get(json_object_get(result, "test"), "perplexity"));
    return result;
}
