// A block is told its batch and its length as numbers. Transcripts at several sizes show which of
// its numbers follow from those.
#include "blocks/call.h"
#include "torch/transcript.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_TRIALS = 8, LONGEST_TRIAL = 32771 };

// The first is at the context's length, and gets the formulas. Zero is an empty one.
typedef struct trials {
    transcript *all[MAX_TRIALS], others[MAX_TRIALS];
    size_t count;
} trials;

// min(most, factor * batch^by_batch * ceil(length / block) + offset), with no length if block is 0.
typedef struct formula {
    bool by_batch;
    uint32_t block;
    double factor, offset, most;
} formula;

static double units_of(formula f, const transcript *t)
{
    return (f.by_batch ? t->batch : 1.0) * (f.block ? DIV_UP(t->length, f.block) : 1);
}

static bool gives(formula f, const trials *seen, const double *values)
{
    for (size_t i = 0; i < seen->count; i++)
        if (fmin(f.most, f.factor * units_of(f, seen->all[i]) + f.offset) != values[i])
            return false;
    return true;
}

static const char *formula_text(tfvk_rec *rec, formula f)
{
    const char *length = f.block > 1 ? spell(rec, "math.ceil(run.length / %u)", f.block)
                         : f.block   ? "run.length"
                                     : "";
    const char *text = spell(rec, "%s%s%s", f.by_batch ? "run.batch" : "",
                             f.by_batch && f.block ? " * " : "", length);
    text = f.factor != 1 ? spell(rec, "%s * %s", text_number(f.factor).text, text) : text;
    text = f.offset != 0 ? spell(rec, "(%s + %s)", text, text_number(f.offset).text) : text;
    return isfinite(f.most) ? spell(rec, "min(%s, %s)", text, text_number(f.most).text) : text;
}

// NULL if none fits.
static const char *find_formula(const trials *seen, const double *values)
{
    transcript *first = *seen->all;
    const size_t last = seen->count - 1; // The smallest.
    double most = 0;
    ARRAY_EACH (value, values, seen->count)
        most = fmax(most, *value);
    for (size_t i = 0; i < 2 * (2 + first->pools.count); i++) {
        formula f = {.by_batch = i % 2,
                     .block = i < 4 ? (uint32_t)i / 2 : first->pools.items[i / 2 - 2]};
        const double few = units_of(f, seen->all[last]), more = units_of(f, first);
        const double factors[] = {values[last] / few,
                                  more > few ? (*values - values[last]) / (more - few) : 1};
        for (size_t guess = 0; i && guess < 2 * COUNT_OF(factors); guess++) {
            f.factor = factors[guess % 2];
            f.offset = values[last] - f.factor * few;
            f.most = guess < 2 ? INFINITY : most;
            if (gives(f, seen, values))
                return formula_text(&first->recorder.rec, f);
        }
    }
    return NULL;
}

// The statement's text for any size, or NULL.
static const char *generalize(const trials *seen, size_t function, size_t index)
{
    const char *at[MAX_TRIALS] = {0};
    for (size_t i = 0; i < seen->count; i++)
        at[i] = seen->all[i]->functions.items[function].statements.items[index].text;
    tfvk_rec *rec = &(*seen->all)->recorder.rec;
    const char *done = "", *copied = *at;
    for (char before = 0, next = 1; next; before = next) {
        const char *start = *at;
        double values[MAX_TRIALS] = {0};
        bool differs = false;
        next = *start;
        for (size_t i = 0; i < seen->count; i++) {
            char *end = NULL;
            if (isdigit((unsigned char)next) ? !isdigit((unsigned char)*at[i]) : *at[i] != next)
                return NULL;
            values[i] = isdigit((unsigned char)next) ? strtod(at[i], &end) : 0;
            differs |= values[i] != *values;
            at[i] = end ? end : at[i] + 1;
        }
        const char *found = differs && before > END_OF_NUMBER ? find_formula(seen, values) : NULL;
        if (differs && !found)
            return NULL;
        done = found ? spell(rec, "%s%.*s%s", done, (int)(start - copied), copied, found) : done;
        copied = found ? *at : copied;
    }
    return spell(rec, "%s%s", done, copied);
}

static bool generalize_all(const trials *seen)
{
    const transcript *first = *seen->all;
    for (size_t f = 0; f < first->functions.count; f++) {
        const transcribed_function *own = &first->functions.items[f];
        ARRAY_EACH (other, seen->all, seen->count)
            if ((*other)->functions.items[f].statements.count != own->statements.count)
                return false;
        for (size_t i = 0; i < own->statements.count; i++) {
            const char *text = generalize(seen, f, i);
            if (!text)
                return false;
            own->statements.items[i].text = text;
        }
    }
    return true;
}

// A size that tfvk itself cannot record is passed over.
static tfvk_status try_lengths(const blueprint *b, const uint32_t *lengths, size_t count,
                               transcript *out, bool *fits, tfvk_error *err)
{
    static const uint32_t batches[MAX_TRIALS] = {1, 1, 2, 3, 5, 7, 2, 1};
    trials *seen = calloc(1, sizeof *seen);
    graph_free(&out->graph);
    const tfvk_status status = seen ? transcribe(b, 1, *lengths, out, err) : FAIL_MEMORY(err);
    if (status == TFVK_OK) {
        seen->all[seen->count++] = out;
        for (size_t i = 1; i < count; i++)
            if (transcribe(b, batches[i], lengths[i], &seen->others[i], &(tfvk_error){0}) ==
                TFVK_OK)
                seen->all[seen->count++] = &seen->others[i];
        *fits = seen->count > 2 && generalize_all(seen);
    }
    for (size_t i = 0; seen && i < count; i++)
        graph_free(&seen->others[i].graph);
    free(seen);
    return status == TFVK_OK ? graph_status(&out->graph, err) : status;
}

tfvk_status transcribe_for_any_size(const blueprint *b, transcript *out, uint32_t *least_length,
                                    tfvk_error *err)
{
    const uint32_t context = b->settings.context,
                   longest =
                       b->settings.positions == TFVK_POSITIONS_LEARNED ? context : LONGEST_TRIAL;
    uint32_t lengths[MAX_TRIALS] = {MIN(context, 1024), LONGEST_TRIAL, 1031, 67, 12, 3, 2, 1};
    ARRAY_EACH (length, lengths, MAX_TRIALS)
        *length = MIN(*length, longest);
    bool fits = false;
    *least_length = 0;
    TRY(try_lengths(b, lengths, MAX_TRIALS, out, &fits, err));
    if (fits)
        return TFVK_OK;
    *least_length = context;
    TRY(try_lengths(b, (const uint32_t[]){context, context, context, context, context}, 5, out,
                    &fits, err));
    return fits ? TFVK_OK
                : FAIL_INPUT(err,
                             "block %s makes other calls for each size of batch, so no one file "
                             "can compute it",
                             b->block.plugin->block.name);
}
