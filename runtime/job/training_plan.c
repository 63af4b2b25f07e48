#include "job/training_plan.h"

#include "job/resume.h"

#include "base/numbers.h"
#include "config/run_options.h"
#include "data/sampler.h"
#include "data/tasks/probes.h"
#include "job/data.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_WARMUP = 100, USUAL_VALIDATIONS = 4 };
enum { USUAL_CLASSIFIED_TOKENS = 512 }; // BERT's.

// A tokenizer that is learnt goes on to learn the text, so that the one model reads both.
static tfvk_status load_pretraining(training_data *c, tfvk_error *err)
{
    training_data *text = c->pretraining;
    const char *named = c->options.tokenizer;
    const bool is_learnt = !named || is_choice(named, PLAIN_TOKENIZER_NAMES);
    const dataset_spec spec = {.task = c->set.texts ? TFVK_TASK_MASKED : c->set.task,
                               .learnt = is_learnt ? &c->set.tokenizer : NULL};
    TRY_IN(
        open_data((data_request){.options = &text->options, .req = c->req}, spec, &text->set, err),
        err, "--pretrain");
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
    const data_request wanted = {
        .options = &c->options, .saved = saved, .resumed = c->resumed, .req = c->req};
    TRY(open_data(wanted, spec, &c->set, err));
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
        if (!c->resumed && is_choice(a->name, "task|classes"))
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

// Fills in the options whose defaults follow from others, and from the data.
static tfvk_status settle_schedule(run_options *o, training *p, tfvk_error *err)
{
    if (o->accumulate > UINT32_MAX / p->batch)
        return FAIL_INPUT(err, "--accumulate times --batch must be below 2^32");
    p->accumulate = (uint32_t)o->accumulate;
    const uint64_t epoch = sampler_steps_in_epoch(
        &(sampler){.data = p->data, .rows = p->batch * p->accumulate, .length = p->length});
    o->steps = o->epochs ? o->epochs * epoch : o->steps;
    IS_GIVEN(o, steps) = !o->epochs;
    if (!IS_GIVEN(o, order))
        o->order = o->epochs ? BY_EPOCHS : AT_RANDOM;
    if (!IS_GIVEN(o, min_lr))
        o->min_lr = o->lr / 10;
    if (!IS_GIVEN(o, warmup))
        o->warmup = IS_GIVEN(o, warmup_share) ? (uint64_t)ceil(o->warmup_share * (double)o->steps)
                                              : MIN(USUAL_WARMUP, o->steps / 10);
    if (!IS_GIVEN(o, eval_every))
        o->eval_every = o->epochs ? epoch : DIV_UP(o->steps, USUAL_VALIDATIONS);
    if (!IS_GIVEN(o, save_every))
        o->save_every = o->eval_every;
    p->by_epochs = o->order == BY_EPOCHS;
    p->eval_every = o->eval_every;
    p->save_every = o->save_every;
    return optimizer_options_of(o, &p->optimizer, err);
}

// Rows go to the ranks in proportion to --shares.
static tfvk_status share_batch(const char *list, training *p, tfvk_error *err)
{
    const uint32_t ranks = rank_count(p->ranks), rank = rank_of(p->ranks);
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

tfvk_status plan_training(training_data *c, run_options o, const tfvk_device *device,
                          const model_spec *s, const mpi_world *ranks, training *out,
                          tfvk_error *err)
{
    const tfvk_settings *settings = &s->blueprint->settings;
    *out = (training){.blueprint = s->blueprint,
                      .start = s->saved,
                      .scores_start = s->saved && !s->saved->has_new_head && !c->resumed,
                      .data = &c->set,
                      .device = device->gpu,
                      .target = &device->target,
                      .ranks = ranks,
                      .batch = s->shape.rows,
                      .length = s->shape.length,
                      .seed = o.seed};
    if (s->blueprint->block.adaptation.rank && !s->saved)
        return FAIL_INPUT(err, "--lora adapts a trained model; give one as --model or --weights");
    if (!blueprint_trained_total(s->blueprint))
        return FAIL_INPUT(err, "nothing would train, since every tensor is frozen%s",
                          s->blueprint->block.adaptation.bits
                              ? "; --quantize goes with --lora, --freeze or --only"
                              : "");
    TRY(load(c, s->saved,
             s->saved ? spec_for_saved(s->saved) : (dataset_spec){.task = settings->task}, err));
    // A saved model may lack rows for tokens that its tokenizer has, and the data does not use.
    if (c->set.vocab > settings->vocab && !c->set.has_ids && !s->saved &&
        (c->set.tokenizer.kind != BY_BYTE || c->set.task == TFVK_TASK_MASKED))
        return FAIL_INPUT(err, "the tokenizer needs a vocab of %u, and the model's is %u",
                          c->set.vocab, settings->vocab);
    TRY(dataset_check(&c->set, out->length, settings, err));

    TRY(settle_schedule(&o, out, err));
    TRY(share_batch(o.shares, out, err));
    o.batch = out->batch;
    o.context = out->length;
    o.precision = device->target.precision;
    IS_GIVEN(&o, recompute) = device->target.recompute;
    IS_GIVEN(&o, pairs) = c->set.has_pairs && !c->set.texts && !c->set.has_chats;
    out->recipe = recipe_json(&o, &c->set);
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
    json_object_set_new(result, "bits_per_byte", json_number(best ? best->bits_per_byte : NAN));
    json_object_set_new(result, "peak_device_bytes", json_count(outcome->peak_bytes));
    json_object_set_new(result, "waiting_share", json_number(outcome->waiting_share));
    double padding;
    const sampler rows = {
        .data = run->data, .seed = run->seed, .rows = run->batch, .length = run->length};
    if (run->data->has_chats && sampler_padding(rows, &padding, &(tfvk_error){0}) == TFVK_OK)
        json_object_update_new(result,
                               json_pack("{s:o, s:o}", "padding", json_number(padding),
                                         "rows_too_long", json_count(run->data->rows_too_long)));
    if (json_object_get(result, "test"))
        json_object_set(result, "test_perplexity",
                        json_object_get(json_object_get(result, "test"), "perplexity"));
    return result;
}
