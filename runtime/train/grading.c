#include "train/grading.h"

// Wilson's 95% interval, which is sound near 0 and 1 too.
static void set_share(json_t *result, const char *key, double hits, double count)
{
    const double z = 1.959963984540054, share = hits / count, weight = count + z * z;
    const double middle = (hits + z * z / 2) / weight,
                 margin = z * sqrt(hits * (1 - share) + z * z / 4) / weight;
    json_object_set_new(result, key, json_number(share));
    json_object_set_new(result, text_format("%s_interval", key).text,
                        json_pack("[f, f]", fmax(middle - margin, 0), fmin(middle + margin, 1)));
}

static double right_answers(const quiz *q, const double *losses, bool by_character)
{
    double right = 0, least = 0;
    bool is_right = false;
    LIST_EACH (each, q->choices) {
        const double loss = losses[each - q->choices.items] / (by_character ? each->characters : 1);
        right += each->is_first && is_right;
        if (each->is_first || loss < least) {
            least = loss;
            is_right = each->is_right;
        }
    }
    return right + is_right;
}

tfvk_status grade(evaluation job, const quiz *q, json_t *result, tfvk_error *err)
{
    score outcome;
    job.data = &q->rows;
    job.length = q->rows.length;
    TRY(evaluate(&job, &q->rows.splits[SPLIT_TEST], &outcome, err));
    if (!isfinite(outcome.loss_sum))
        return FAIL(err, TFVK_ERR_RESULT, "the loss on %s is not finite",
                    q->rows.splits[SPLIT_TEST].name);
    json_object_set_new(result, "questions", json_count(q->questions));
    json_object_set_new(result, "questions_cut", json_count(q->cut));
    set_share(result, "accuracy", right_answers(q, outcome.losses, false), (double)q->questions);
    set_share(result, "accuracy_norm", right_answers(q, outcome.losses, true),
              (double)q->questions);
    return TFVK_OK;
}
