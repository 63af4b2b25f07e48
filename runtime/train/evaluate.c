#include "train/evaluate.h"

#include "base/numbers.h"
#include "generate/logits.h"

#include <math.h>

typedef struct scorer {
    const evaluation *job;
    const corpus *corpus;
    token_batch batch;
    const pair **pairs; // Sorted, and filled up with NULL to whole batches.
    float *losses, *hits;
    float *logits; // A classifier's.
    candidate_token *ranked;
    growing_text spelled;
    arena memory;
} scorer;

static tfvk_status fill(scorer *s, size_t first, size_t count, tfvk_error *err)
{
    const dataset *d = s->job->data;
    if (d->has_pairs)
        put_pairs(d, s->corpus, s->pairs + first, s->job->length, &s->batch);
    for (uint32_t row = 0; !d->has_pairs && row < s->batch.shape.rows; row++) {
        if (first + row < count)
            TRY(put_window(d, s->corpus, (first + row) * window_stride(d, s->job->length),
                           rng_seeded(first + row, "evaluation"), &s->batch, row, err));
        else
            batch_clear_row(&s->batch, row);
    }
    return TFVK_OK;
}

static void count_pair(tally *t, bool exact)
{
    t->pairs++;
    t->exact += exact;
}

// The marks between texts stand for none, and an unknown token for any number.
static double bytes_of_target(scorer *s, uint32_t id, uint32_t before)
{
    const dataset *d = s->job->data;
    const tokenizer *t = &d->tokenizer;
    if (!d->has_tokenizer || d->task == TFVK_TASK_MASKED || id >= tokenizer_size(t))
        return NAN;
    const uint32_t end = tokenizer_role(t, ROLE_END);
    if ((id == end && (t->kind != BY_WORD || d->has_pairs)) || id == tokenizer_role(t, ROLE_BEGIN))
        return 0;
    s->spelled.bytes.size = 0;
    s->spelled.has_begun = true;
    s->spelled.in_line = before != end && before != d->roles[ROLE_SEPARATOR];
    return id != tokenizer_role(t, ROLE_UNKNOWN) &&
                   tokenizer_decode(t, id, &s->spelled, &(tfvk_error){0}) == TFVK_OK
               ? (double)s->spelled.bytes.size
               : NAN;
}

static tfvk_status score_batch(scorer *s, size_t first, score *out, tfvk_error *err)
{
    const token_batch *b = &s->batch;
    batch_plan *p;
    TRY(plan_cache_submit(s->job->plans, (plan_options){.scores = true}, b, (step_options){0}, &p,
                          err));
    TRY(plan_read(&p->plan, p->token_losses, s->losses, err));
    TRY(plan_read(&p->plan, p->token_hits, s->hits, err));
    for (size_t row = 0, at = 0; row < b->shape.rows; row++) {
        const pair *own = s->job->data->has_pairs ? s->pairs[first + row] : NULL;
        bool exact = own && !own->has_unknown_target;
        for (uint32_t t = 0; t < b->shape.length; t++, at++) {
            if (b->targets[at] == IGNORED_TARGET)
                continue;
            out->loss_sum += s->losses[at];
            out->losses[own ? (size_t)(own - s->corpus->pairs.items) : t] += s->losses[at];
            out->position_targets[t]++;
            out->bytes += bytes_of_target(s, b->targets[at], b->ids[at]);
            out->targets++;
            out->hits += s->hits[at] != 0;
            exact &= s->hits[at] != 0;
        }
        if (own)
            count_pair(&out->all, exact);
        if (own && own->case_index != NO_TOKEN)
            count_pair(&out->cases[own->case_index], exact);
    }
    return TFVK_OK;
}

static tfvk_status classify_batch(scorer *s, size_t first, score *out, tfvk_error *err)
{
    const token_batch *b = &s->batch;
    const uint32_t classes = s->job->data->classes;
    batch_plan *p;
    TRY(plan_cache_submit(s->job->plans, (plan_options){.output = TO_LOGITS}, b, (step_options){0},
                          &p, err));
    TRY(plan_read(&p->plan, p->logits, s->logits, err));
    for (size_t row = 0; row < b->shape.rows && s->pairs[first + row]; row++) {
        const pair *own = s->pairs[first + row];
        const float *logits = s->logits + row * b->shape.length * classes;
        logits_rank(logits, classes, 1, s->ranked);
        const double predicted = classes == 1 ? (double)*logits : s->ranked->id;
        out->predicted[own - s->corpus->pairs.items] = predicted;
        out->probabilities[own - s->corpus->pairs.items] = s->ranked->probability;
        if (own->answer == IGNORED_TARGET)
            continue;
        out->loss_sum += classes == 1 ? pow(predicted - number_of_target(own->answer), 2)
                                      : logits_loss(logits, classes, own->answer);
        out->targets++;
        out->hits += predicted == own->answer;
    }
    return TFVK_OK;
}

static tfvk_status prepare_to_classify(scorer *s, score *out, tfvk_error *err)
{
    const evaluation *e = s->job;
    const size_t tokens = (size_t)s->batch.shape.rows * e->length;
    s->logits = arena_alloc(&s->memory, tokens, e->data->classes * sizeof(float));
    s->ranked = ARENA_NEW(&s->memory, candidate_token, e->data->classes);
    out->predicted = ARENA_NEW(e->memory, double, s->corpus->pairs.count);
    out->probabilities = ARENA_NEW(e->memory, double, s->corpus->pairs.count);
    return s->logits && s->ranked && out->predicted && out->probabilities ? TFVK_OK
                                                                          : FAIL_MEMORY(err);
}

static tfvk_status judge_predictions(scorer *s, score *out, tfvk_error *err)
{
    const corpus *c = s->corpus;
    const uint32_t classes = s->job->data->classes;
    double *wanted = ARENA_NEW(&s->memory, double, c->pairs.count),
           *given = ARENA_NEW(&s->memory, double, c->pairs.count);
    TRY(wanted && given ? ranks_sum(s->job->ranks, out->predicted, c->pairs.count, err)
                        : FAIL_MEMORY(err));
    size_t labelled = 0;
    LIST_EACH (p, c->pairs) {
        if (p->answer == IGNORED_TARGET)
            continue;
        given[labelled] = out->predicted[p - c->pairs.items];
        wanted[labelled++] = classes == 1 ? (double)number_of_target(p->answer) : p->answer;
    }
    return measure_agreement(given, wanted, labelled, classes, &out->metrics, err);
}

static tfvk_status score_all(scorer *s, score *out, tfvk_error *err)
{
    const evaluation *e = s->job;
    const corpus *c = s->corpus;
    const size_t count = e->data->has_pairs ? c->pairs.count : window_count(e->data, c, e->length);
    const uint32_t rows = (uint32_t)MIN(e->rows, count);
    const size_t batches = DIV_UP(count, rows);
    TRY(batch_create(&s->memory, full_batch(e->data->task, rows, e->length), &s->batch, err));
    s->pairs = ARENA_NEW(&s->memory, const pair *, c->pairs.count + rows);
    s->losses = arena_alloc(&s->memory, rows, e->length * sizeof(float));
    s->hits = arena_alloc(&s->memory, rows, e->length * sizeof(float));
    out->losses = ARENA_NEW(e->memory, double, MAX(c->pairs.count, e->length));
    out->position_targets = ARENA_NEW(e->memory, double, e->length);
    if (!out->losses || !out->position_targets || !s->pairs || !s->losses || !s->hits ||
        !(out->cases = ARENA_NEW(e->memory, tally, c->cases.tokens.count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < c->pairs.count; i++)
        s->pairs[i] = &c->pairs.items[i];
    sort_pairs(s->pairs, c->pairs.count);
    TRY(e->data->texts ? prepare_to_classify(s, out, err) : TFVK_OK);

    // The longest first, so that the working memory grows once.
    for (size_t done = rank_of(e->ranks); done < batches; done += rank_count(e->ranks)) {
        if (e->progress && !e->progress(e->context, (double)done / (double)batches))
            break;
        TRY(fill(s, (batches - 1 - done) * rows, count, err));
        TRY((e->data->texts ? classify_batch : score_batch)(s, (batches - 1 - done) * rows, out,
                                                            err));
    }
    return e->data->texts ? judge_predictions(s, out, err) : TFVK_OK;
}

tfvk_status evaluate(const evaluation *e, const corpus *c, score *out, tfvk_error *err)
{
    *out = (score){0};
    scorer s = {.job = e, .corpus = c};
    const tfvk_status status = score_all(&s, out, err);
    arena_free(&s.memory);
    buffer_free(&s.spelled.bytes);
    TRY(status);
    double sums[] = {out->loss_sum,  out->targets, out->all.pairs,
                     out->all.exact, out->hits,    out->bytes};
    TRY(ranks_sum(e->ranks, sums, COUNT_OF(sums), err));
    TRY(ranks_sum(e->ranks, (double *)out->cases, 2 * c->cases.tokens.count, err));
    out->loss_sum = sums[0];
    out->targets = sums[1];
    out->all = (tally){.pairs = sums[2], .exact = sums[3]};
    out->hits = sums[4];
    out->bytes = sums[5];
    return TFVK_OK;
}

static json_t *tally_json(tally t)
{
    return json_pack("{s:o, s:o}", "pairs", json_count((uint64_t)t.pairs), "exact_match",
                     json_number(t.exact / t.pairs));
}

static json_t *classifier_json(const score *s, const corpus *c)
{
    const metrics *m = &s->metrics;
    const struct {
        const char *key;
        double value;
    } figures[] = {{"loss", s->loss_sum / s->targets},
                   {"accuracy", isnan(m->f1) ? NAN : s->hits / s->targets},
                   {"f1", m->f1},
                   {"matthews", m->matthews},
                   {"pearson", m->pearson},
                   {"spearman", m->spearman}};
    json_t *result = json_pack("{s:o}", "rows",
                               json_count(s->targets > 0 ? (uint64_t)s->targets : c->pairs.count));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(result, figures[i].key,
                            json_number(is_unlabelled(c) ? NAN : figures[i].value));
    return result;
}

json_t *score_json(const score *s, const corpus *c)
{
    if (s->predicted)
        return classifier_json(s, c);
    const double loss = s->loss_sum / s->targets;
    json_t *result = json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "loss", json_number(loss), "perplexity",
        json_number(exp(loss)), "bits_per_byte", json_number(bits_per_byte(s)), "accuracy",
        json_number(s->hits / s->targets), "tokens", json_count((uint64_t)s->targets));
    if (c->pairs.count == 0)
        return result;
    json_t *cases = json_object();
    for (size_t i = 0; i < c->cases.tokens.count; i++)
        json_object_setn_new(cases, (const char *)c->cases.tokens.items[i].data,
                             c->cases.tokens.items[i].size, tally_json(s->cases[i]));
    json_object_update_new(result, tally_json(s->all));
    json_object_set_new(result, "cases", cases);
    return result;
}
