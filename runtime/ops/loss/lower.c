// The cross-entropy of one chunk of rows.
#include "ops/ops.h"
#include "ops/rows/rows.h"
#include "ops/software/software.h"

enum { LEAST_STREAMED_VOCAB = 128 }; // One iteration of that kernel's loop, at the widest subgroup.

void lower_cross_entropy(lowering *l, const node *n)
{
    const loss_chunk *part = n->attributes;
    const view logits = n->inputs[LOSS_LOGITS]->place,
               second = n->outputs[LOSS_GRADIENT_OR_HITS]->place;
    launch what = {
        .shader.name = part->squared ? "squared_error" : "cross_entropy",
        .constants = {FLAG(WITH_GRADIENT, part->with_gradient)},
        .operands = {READ_ROWS("logits", logits),
                     READ_WHOLE_WORDS("targets", n->inputs[LOSS_TARGETS]->place),
                     READ_WHOLE("loss_scale", n->inputs[LOSS_SCALE]->place),
                     WRITE_ROWS("losses", n->outputs[LOSS_LOSSES]->place),
                     WRITE_ROWS("gradient_or_hits", second), step_operand(l)},
        .arguments = {PUSH(first_target, part->first_row)},
    };
    LAUNCH_DEFINE(&what, MACRO(BLOCKS_TARGETS, part->blocks_targets));
    what.operands[LOSS_TARGETS].access = part->blocks_targets ? READ_ELEMENTS : READ_WORDS;
    if (!part->squared && has_octets(logits) && has_octets(second)) {
        LAUNCH_DEFINE(&what, MACRO(OCTETS, true));
        what.operands[LOSS_LOGITS].access = READ_OCTETS;
        what.operands[LOSS_SECOND_OUTPUT].access = WRITE_OCTETS;
    }
    if (logits.cols >= LEAST_STREAMED_VOCAB && !is_narrow(second) &&
        choose_rows(l, &what, logits) == variant_named(CHOICE_ROWS, "streamed"))
        emit_streamed_loss(l, &what, logits);
    else
        emit_per_row(l, &what, logits);
}

static void draw_targets(const node *n, uint32_t input, rng *stream, float *row)
{
    const loss_chunk *part = n->attributes;
    for (uint32_t col = 0; input == LOSS_TARGETS && col < n->inputs[input]->place.cols; col++) {
        const uint32_t id = (uint32_t)rng_below(stream, n->inputs[LOSS_LOGITS]->place.cols);
        row[col] = part->blocks_targets ? (float)id : bits_float(id);
    }
}

// The targets stay whole, since a chunk starts anywhere among them.
static void shrink(graph *g, const target *t, node *n)
{
    enum { SMALL_ROWS = 61 };
    (void)g;
    (void)t;
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++)
        if (i != LOSS_TARGETS)
            node_tensor(n, i)->place.rows = MIN(node_tensor(n, i)->place.rows, SMALL_ROWS);
}

const sample_rules loss_sample = {.shrink = shrink, .adjust_row = draw_targets};
