#include "train_log.h"

#include "base/numbers.h"
#include "base/system.h"
#include "output.h"
#include "report/cells.h"

#include <inttypes.h>
#include <math.h>

enum { SMOOTHED_STEPS = 30 };

static void stepped(void *context, const step_result *r)
{
    train_log *log = context;
    const uint64_t steps = log->run->optimizer.steps, done = r->step + 1;
    log->steps_seen++;
    const double weight = 1 / (double)MIN(log->steps_seen, SMOOTHED_STEPS);
    log->smoothed_loss += weight * (r->loss - log->smoothed_loss);
    log->smoothed_tokens += weight * ((double)r->targets - log->smoothed_tokens);
    if (log->finished > 0)
        log->smoothed_seconds += (log->smoothed_seconds > 0 ? weight : 1) *
                                 (r->finished - log->finished - log->smoothed_seconds);
    log->finished = r->finished;
    if (r->skipped && rank_of(log->run->ranks) == 0)
        complain("note", "step %" PRIu64 " overflowed and was skipped; the loss scale is now %g",
                 done, r->loss_scale);
    const label speed =
        log->smoothed_seconds > 0
            ? text_format(", %.0f tokens/s", log->smoothed_tokens / log->smoothed_seconds)
            : (label){""};
    progress_show((double)done / (double)steps, log->smoothed_seconds * (double)(steps - done),
                  text_format("%s%" PRIu64 "/%" PRIu64 ", loss %.3f%s", log->title, done, steps,
                              log->smoothed_loss, speed.text)
                      .text);
}

static void scoring(void *context, split which, double share_done)
{
    train_log *log = context;
    log->finished = 0;
    progress_estimate(
        share_done,
        text_format("%sscoring %s", log->title, choice_name(SPLIT_NAMES, which).text).text);
}

static void validated(void *context, const run_state *state)
{
    train_log *log = context;
    const validation *v = &state->validations.items[state->validations.count - 1];
    if (log->quiet)
        return;
    progress_clear();
    if (!log->has_heading)
        printf("%10s  %8s  %10s  %10s  %10s\n", "step", "seconds", "train loss", "valid loss",
               "perplexity");
    log->has_heading = true;
    printf("%10" PRIu64 "  %8.0f  %10.4f  %10.4f  %10.2f%s\n", v->step, v->seconds,
           log->steps_seen ? log->smoothed_loss : state->loss, v->loss, exp(v->loss),
           best_validation(state) == v ? "  best" : "");
    fflush(stdout);
}

static bool should_stop(void *context)
{
    (void)context;
    return was_interrupted();
}

training_hooks train_log_hooks(train_log *log)
{
    return (training_hooks){stepped, scoring, validated, should_stop, log};
}

void print_plan(const subject *s, const training *run)
{
    const dataset *d = run->data;
    print_model(s, run->target);
    for (split which = 0; which < SPLIT_COUNT; which++) {
        const corpus *c = &d->splits[which];
        if (c->name)
            print_line(choice_name(SPLIT_NAMES, which).text,
                       path_format("%s %s, %s",
                                   text_count(d->has_pairs ? c->pairs.count : c->ids.count).text,
                                   d->has_pairs ? "pairs" : "tokens", c->name)
                           .text);
    }
    printf("training    %s steps of %u rows of %s%u tokens, in %s",
           text_count(run->optimizer.steps).text, run->batch * run->accumulate,
           d->has_pairs ? "up to " : "", run->length,
           choice_name(PRECISION_NAMES, run->target->precision).text);
    printf(run->ranks ? ", on %u ranks\n" : "\n", rank_count(run->ranks));
    print_line(run->resumes ? "resuming" : "saving in", run->folder);
    putchar('\n');
    fflush(stdout);
}

tfvk_status print_score(const char *title, const json_t *scored, tfvk_error *err)
{
    printf("%-12sloss %.4f, perplexity %.2f, over %s tokens\n", title,
           json_number_at(scored, "loss"), json_number_at(scored, "perplexity"),
           text_count((uint64_t)json_number_at(scored, "tokens")).text);
    if (!json_object_get(scored, "pairs"))
        return TFVK_OK;
    printf("%-12sexact match %.1f%%, of %s pairs\n", "",
           100 * json_number_at(scored, "exact_match"),
           text_count((uint64_t)json_number_at(scored, "pairs")).text);
    json_t *cases = json_object_get(scored, "cases"), *each;
    if (json_object_size(cases) < 2)
        return TFVK_OK;
    table t = {0};
    table_column(&t, "case", LEFT);
    table_column(&t, "pairs", RIGHT);
    table_column(&t, "exact match", RIGHT);
    const char *name;
    json_object_foreach (cases, name, each) {
        table_cell(&t, "%s", name);
        count_cell(&t, json_number_at(each, "pairs"));
        share_cell(&t, json_number_at(each, "exact_match"));
    }
    putchar('\n');
    return table_print(&t, err);
}
