// The cross-entropy on software drivers.
#include "ops/software/software.h"

void emit_streamed_loss(lowering *l, launch *what, view logits)
{
    enum { WHOLE_WORKGROUP = 128 };
    what->shader.name = "cross_entropy_streamed";
    what->method = (method){.kind = CHOICE_ROWS, .variant = variant_named(CHOICE_ROWS, "streamed")};
    LAUNCH_DEFINE(what, NUMBER(LANES, l->target->device.subgroup_size));
    LAUNCH_PUSH(what, PUSH(stride, logits.stride), PUSH_ADDRESS(logits, LOSS_LOGITS),
                PUSH_ADDRESS(gradient, LOSS_SECOND_OUTPUT));
    what->subgroups = GPU_FULL_SUBGROUPS;
    what->push.cols = logits.cols;
    emit_by_rows(l, what, logits.rows, WHOLE_WORKGROUP);
}
