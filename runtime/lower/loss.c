// The cross-entropy of one chunk of rows.
#include "lower/nodes.h"
#include "lower/rows.h"

enum { LEAST_STREAMED_VOCAB = 128 }; // One iteration of that kernel's loop, at the widest subgroup.
enum { SECOND_OUTPUT = 4 };          // Among the operands.

static void emit_streamed(lowering *l, launch *what, view logits)
{
    enum { LOGITS_ADDRESS = 2, GRADIENT_ADDRESS = 4, WHOLE_WORKGROUP = 128 };
    what->shader.name = "cross_entropy_streamed";
    what->method = (method){.kind = FAMILY_ROWS, .variant = variant_named(FAMILY_ROWS, "streamed")};
    LAUNCH_DEFINE(what, NUMBER(LANES, l->target->device.subgroup_size));
    what->subgroups = GPU_FULL_SUBGROUPS;
    what->push.cols = logits.cols;
    what->push.arguments[1] = logits.stride;
    what->operands[LOSS_LOGITS].address_argument = LOGITS_ADDRESS;
    what->operands[SECOND_OUTPUT].address_argument = GRADIENT_ADDRESS;
    emit_by_rows(l, what, logits.rows, WHOLE_WORKGROUP);
}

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
        .push.arguments = {part->first_row},
    };
    if (!part->squared && has_octets(logits) && has_octets(second)) {
        LAUNCH_DEFINE(&what, MACRO(OCTETS, true));
        what.operands[LOSS_LOGITS].access = READ_OCTETS;
        what.operands[SECOND_OUTPUT].access = WRITE_OCTETS;
    }
    if (logits.cols >= LEAST_STREAMED_VOCAB && !is_narrow(second) &&
        choose_rows(l, &what, logits) == variant_named(FAMILY_ROWS, "streamed"))
        emit_streamed(l, &what, logits);
    else
        emit_per_row(l, &what, logits);
}
