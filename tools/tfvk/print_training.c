// The commands that train and score: run, train and eval.
#include "printers.h"

#include <math.h>
#include <string.h>

enum { LOSS_LINES = 10, LOSS_BAR_WIDTH = 40 };

static double step_length(const json_t *run)
{
    return strcmp(text_at(run, "mode"), "decode") ? number_at(run, "length") : 1;
}

static void print_run_heading(printing *p, const json_t *run)
{
    const char *mode = text_at(run, "mode");
    const bool trains = strcmp(mode, "train") == 0;
    if (p->starts++)
        putchar('\n');
    print_model(run);
    print_line("data", "%s", text_at(run, "data"));
    print_line(trains                  ? "training"
               : strcmp(mode, "infer") ? "decoding"
                                       : "inference",
               "%.0f rows of %.0f token%s a step, in %s%s", number_at(run, "batch"),
               step_length(run), step_length(run) > 1 ? "s" : "", text_at(run, "precision"),
               trains && is_set(run, "recompute") ? ", recomputing" : "");
    putchar('\n');
}

static tfvk_status print_run_start(printing *p, json_t *run, tfvk_error *err)
{
    (void)err;
    print_run_heading(p, run);
    printf("%10s  %7s\n", "step", "loss");
    return TFVK_OK;
}

static tfvk_status print_run_step(printing *p, json_t *event, tfvk_error *err)
{
    (void)err;
    const double step = number_at(event, "step"), steps = number_at(event, "steps"),
                 loss = number_at(event, "loss");
    p->first_loss = step == 1 ? loss : p->first_loss;
    if (step != 1 && step != steps && fmod(step, ceil(steps / LOSS_LINES)) != 0)
        return TFVK_OK;
    progress_clear();
    printf("%10.0f  %7.4f  ", step, loss);
    for (int i = 0; i < fmin(loss / p->first_loss, 1.25) * LOSS_BAR_WIDTH; i++)
        putchar('#');
    putchar('\n');
    return TFVK_OK;
}

static tfvk_status print_run_result(printing *p, json_t *run, tfvk_error *err)
{
    (void)err;
    const words peak = size_words(number_at(run, "peak_device_bytes"));
    if (is_set(run, "launches")) {
        print_run_heading(p, run);
        print_line("launches", "%s", count_words(number_at(run, "launches")).text);
        print_line("arithmetic", "%.4g GFLOP", number_at(run, "flops") / 1e9);
        print_line("traffic", "%s read and written", size_words(number_at(run, "bytes")).text);
        print_line("memory", "%s, of which %s are activations; the device has %s", peak.text,
                   size_words(number_at(run, "activation_bytes")).text,
                   room_words(json_object_get(run, "device"), number_at(run, "free_bytes")).text);
        return TFVK_OK;
    }
    const double speed = number_at(run, "tokens_per_second");
    putchar('\n');
    if (is_set(run, "aux_loss_last"))
        print_line("aux loss", "from %.4g to %.4g, which the loss above leaves out",
                   number_at(run, "aux_loss_first"), number_at(run, "aux_loss_last"));
    print_line("speed", "%s tokens/s, %.1f ms a step%s", count_words(speed).text,
               1e3 * number_at(run, "batch") * step_length(run) / speed,
               number_at(run, "steps") == 1 ? ", which includes compiling kernels" : "");
    print_line("memory", "%s on the device", peak.text);
    return TFVK_OK;
}

const printer run_printer = {
    .command = "run", .start = print_run_start, .step = print_run_step, .result = print_run_result};

static void print_metrics(const char *title, const json_t *score)
{
    const words rows = count_words(number_at(score, "rows"));
    if (is_set(score, "f1"))
        print_line(title, "loss %.4f, accuracy %.1f%%, F1 %.3f, Matthews %.3f, over %s rows",
                   number_at(score, "loss"), 100 * number_at(score, "accuracy"),
                   number_at(score, "f1"), number_at(score, "matthews"), rows.text);
    else if (is_set(score, "loss"))
        print_line(title, "squared error %.4f, Pearson %.3f, Spearman %.3f, over %s rows",
                   number_at(score, "loss"), number_at(score, "pearson"),
                   number_at(score, "spearman"), rows.text);
    else
        print_line(title, "none, as its %s rows have no labels", rows.text);
}

static void print_accuracy(const char *title, const json_t *score, const char *key, const char *how)
{
    char interval[32];
    snprintf(interval, sizeof interval, "%s_interval", key);
    const json_t *ends = json_object_get(score, interval);
    print_line(title, "accuracy %.1f%% (%.1f to %.1f), %s", 100 * number_at(score, key),
               100 * json_number_value(json_array_get(ends, 0)),
               100 * json_number_value(json_array_get(ends, 1)), how);
}

static void print_grades(const char *title, const json_t *score)
{
    print_accuracy(title, score, "accuracy", "by the likeliest choice");
    print_accuracy("", score, "accuracy_norm", "with each choice's length divided out");
    print_line("", "of %s questions", count_words(number_at(score, "questions")).text);
    if (number_at(score, "questions_cut") > 0)
        print_line("", "%s of them lost their start, to fit the context",
                   count_words(number_at(score, "questions_cut")).text);
}

// In spans that double.
static void print_positions(const json_t *losses)
{
    for (size_t first = 0, end = 16;
         json_array_size(losses) > 16 && first < json_array_size(losses); first = end, end *= 2) {
        double sum = 0, count = 0;
        size_t at = first;
        for (; at < end && at < json_array_size(losses); at++) {
            sum += json_number_value(json_array_get(losses, at));
            count += json_is_number(json_array_get(losses, at));
        }
        if (count > 0)
            print_line(first ? "" : "positions", "loss %.4f from %zu to %zu", sum / count, first,
                       at - 1);
    }
}

static tfvk_status print_score(const char *title, const json_t *score, tfvk_error *err)
{
    if (is_set(score, "questions")) {
        print_grades(title, score);
        return TFVK_OK;
    }
    if (is_set(score, "rows")) {
        print_metrics(title, score);
        return TFVK_OK;
    }
    print_line(title, "loss %.4f, perplexity %.2f, accuracy %.1f%%, over %s tokens",
               number_at(score, "loss"), number_at(score, "perplexity"),
               100 * number_at(score, "accuracy"), count_words(number_at(score, "tokens")).text);
    if (is_set(score, "bits_per_byte"))
        print_line("", "%.4f bits per byte", number_at(score, "bits_per_byte"));
    print_positions(json_object_get(score, "loss_by_position"));
    if (is_set(score, "pairs"))
        print_line("", "exact match %.1f%%, of %s pairs", 100 * number_at(score, "exact_match"),
                   count_words(number_at(score, "pairs")).text);
    json_t *cases = json_object_get(score, "cases"), *each;
    if (json_object_size(cases) < 2)
        return TFVK_OK;
    grid g = {0};
    text_column(&g, "case");
    number_column(&g, "pairs");
    number_column(&g, "exact match");
    const char *name;
    json_object_foreach (cases, name, each) {
        add_cell(&g, "%s", name);
        add_cell(&g, "%s", count_words(number_at(each, "pairs")).text);
        if (is_set(each, "exact_match"))
            add_cell(&g, "%.1f%%", 100 * number_at(each, "exact_match"));
        else
            skip_cell(&g);
    }
    putchar('\n');
    return print_grid(&g, "txt", err);
}

static tfvk_status print_training_start(printing *p, json_t *run, tfvk_error *err)
{
    (void)err;
    const bool pairs = is_set(run, "pairs");
    p->classifies = is_set(json_object_get(run, "config"), "classes");
    print_model(run);
    const char *name;
    json_t *split;
    json_object_foreach (json_object_get(run, "splits"), name, split)
        print_line(name, "%s %s, %s", count_words(number_at(split, "size")).text,
                   p->classifies ? "rows"
                   : pairs       ? "pairs"
                                 : "tokens",
                   text_at(split, "name"));
    printf("training    %s steps of %.0f rows of %s%.0f tokens, in %s",
           count_words(number_at(run, "steps")).text,
           number_at(run, "batch") * number_at(run, "accumulate"), pairs ? "up to " : "",
           number_at(run, "length"), text_at(run, "precision"));
    printf(number_at(run, "ranks") > 1 ? ", on %.0f ranks\n" : "\n", number_at(run, "ranks"));
    print_line(is_set(run, "resumes") ? "resuming" : "saving in", "%s", text_at(run, "out"));
    putchar('\n');
    return TFVK_OK;
}

static tfvk_status print_validation(printing *p, json_t *v, tfvk_error *err)
{
    (void)err;
    if (p->validations++ == 0)
        printf("%10s  %8s  %10s  %10s%s\n", "step", "seconds", "train loss", "valid loss",
               p->classifies ? "" : "  perplexity");
    printf("%10.0f  %8.0f  ", number_at(v, "step"), number_at(v, "seconds"));
    if (number_at(v, "step") > 0)
        printf("%10.4f", number_at(v, "train_loss"));
    else
        printf("%10s", "");
    printf("  %10.4f", number_at(v, "valid_loss"));
    if (!p->classifies)
        printf("  %10.2f", exp(number_at(v, "valid_loss")));
    puts(is_set(v, "best") ? "  best" : "");
    return TFVK_OK;
}

static tfvk_status print_training_end(printing *p, json_t *results, tfvk_error *err)
{
    (void)p;
    const json_t *run = json_array_get(results, 0);
    putchar('\n');
    print_line("best", "%s/best, from step %.0f, at a validation loss of %.4f", text_at(run, "out"),
               number_at(run, "best_step"), number_at(run, "valid_loss"));
    if (is_set(run, "valid"))
        print_metrics("valid", json_object_get(run, "valid"));
    if (is_set(run, "test") && print_score("test", json_object_get(run, "test"), err) != TFVK_OK)
        return err->status;
    return is_set(run, "gen") ? print_score("gen", json_object_get(run, "gen"), err) : TFVK_OK;
}

const printer train_printer = {.command = "train",
                               .start = print_training_start,
                               .validation = print_validation,
                               .end = print_training_end,
                               .saves_work = true};

static tfvk_status print_eval(printing *p, json_t *results, tfvk_error *err)
{
    (void)p;
    const json_t *result = json_array_get(results, 0);
    print_model(result);
    print_line("data", "%s", text_at(result, "data"));
    const tfvk_status status = print_score("score", result, err);
    const json_t *longer = json_object_get(result, "gen");
    return status == TFVK_OK && longer ? print_score("gen", longer, err) : status;
}

const printer eval_printer = {.command = "eval", .end = print_eval};
