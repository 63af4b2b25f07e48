#include "job/training_events.h"

#include "job/results.h"

#include <inttypes.h>
#include <math.h>

enum { SMOOTHED_STEPS = 30 };

static void stepped(void *context, const step_result *r)
{
    training_events *events = context;
    const uint64_t steps = events->run->optimizer.steps, done = r->step + 1;
    events->steps_seen++;
    const double weight = 1 / (double)MIN(events->steps_seen, SMOOTHED_STEPS);
    events->smoothed_loss += weight * (r->loss - events->smoothed_loss);
    events->smoothed_tokens += weight * ((double)r->targets - events->smoothed_tokens);
    if (events->finished > 0)
        events->smoothed_seconds += (events->smoothed_seconds > 0 ? weight : 1) *
                                    (r->finished - events->finished - events->smoothed_seconds);
    events->finished = r->finished;
    if (r->skipped && rank_of(events->run->ranks) == 0)
        tell_note(events->listener,
                  "step %" PRIu64 " overflowed and was skipped; the loss scale is now %g", done,
                  r->loss_scale);
    const label speed =
        events->smoothed_seconds > 0
            ? text_format(", %.0f tokens/s", events->smoothed_tokens / events->smoothed_seconds)
            : (label){""};
    tell_step(events->listener, done, steps, r->loss, r->aux_loss);
    const double runs = (double)MAX(events->runs_in_all, 1),
                 runs_done = (double)events->runs_before + (double)done / (double)steps;
    tell_progress_and_time(events->listener, runs_done / runs,
                           events->smoothed_seconds * (double)steps * (runs - runs_done),
                           path_format("%s%" PRIu64 "/%" PRIu64 ", loss %.3f%s", events->title,
                                       done, steps, events->smoothed_loss, speed.text)
                               .text,
                           &(tfvk_error){0});
}

static void scoring(void *context, split which, double share_done)
{
    training_events *events = context;
    events->finished = 0;
    const label doing =
        text_format("%sscoring %s", events->title, choice_name(SPLIT_NAMES, which).text);
    const double steps = (double)events->run->optimizer.steps, runs = (double)events->runs_in_all,
                 runs_done = (double)events->runs_before + (double)events->steps_seen / steps;
    if (runs > 0)
        tell_progress_and_time(events->listener, runs_done / runs,
                               events->smoothed_seconds * steps * (runs - runs_done), doing.text,
                               &(tfvk_error){0});
    else
        tell_progress(events->listener, share_done, doing.text, &(tfvk_error){0});
}

static void validated(void *context, const run_state *state)
{
    training_events *events = context;
    const validation *v = &state->validations.items[state->validations.count - 1];
    events->gave_up =
        events->is_hopeless && v->step > 0 &&
        events->is_hopeless(events->rival, (double)v->step / (double)events->run->optimizer.steps,
                            v->loss);
    const double train_loss = events->steps_seen ? events->smoothed_loss
                              : state->step      ? state->loss
                                                 : NAN;
    tell_json(events->listener, TFVK_EVENT_VALIDATION,
              json_pack("{s:o, s:o, s:o, s:o, s:b}", "step", json_count(v->step), "seconds",
                        json_number(v->seconds), "train_loss", json_number(train_loss),
                        "valid_loss", json_number(v->loss), "best", best_validation(state) == v));
}

static bool should_stop(void *context)
{
    const training_events *events = context;
    return events->gave_up || (events->canceller ? events->canceller : events->listener)->cancelled;
}

training_hooks training_events_hooks(training_events *events)
{
    return (training_hooks){.stepped = stepped,
                            .scoring = scoring,
                            .validated = validated,
                            .should_stop = should_stop,
                            .context = events};
}

void tell_training_start(listener *l, const model_spec *s, const training *run)
{
    const dataset *d = run->data;
    json_t *splits = json_object(), *start = workload_json(s, run->target);
    for (split which = 0; which < SPLIT_COUNT; which++) {
        const corpus *c = &d->splits[which];
        if (c->name)
            json_object_set_new(
                splits, choice_name(SPLIT_NAMES, which).text,
                json_pack("{s:o, s:o}", "name", json_text(c->name), "size",
                          json_count(d->has_pairs ? c->pairs.count : corpus_size(c))));
    }
    json_object_update_new(start, json_pack("{s:o, s:b, s:o, s:i, s:i, s:o, s:b}", "splits", splits,
                                            "pairs", d->has_pairs, "steps",
                                            json_count(run->optimizer.steps), "accumulate",
                                            run->accumulate, "ranks", rank_count(run->ranks), "out",
                                            json_text(run->folder), "resumes", run->resumes));
    tell_json(l, TFVK_EVENT_START, start);
}
