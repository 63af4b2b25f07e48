// AdamW's two kernels.
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

void lower_adamw_prepare(lowering *l, const node *n)
{
    emit(l, &(launch){
                .shader.name = "adamw_prepare",
                .constants = {FLAG(DYNAMIC_SCALE, *(const bool *)n->attributes)},
                .operands = {READ_WHOLE("squares", n->inputs[0]->place),
                             READ_WHOLE("hyper", n->inputs[1]->place),
                             READ_WHOLE("state", n->inputs[2]->place),
                             WRITE_ROWS("next_state", n->outputs[0]->place)},
                .groups = 1,
            });
}

void lower_adamw_update(lowering *l, const node *n)
{
    static const char *const inputs[] = {"weight", "mean", "square", "gradient", "hyper", "state"};
    static const char *const outputs[] = {"next_weight", "next_mean", "next_square",
                                          "narrow_weight"};
    launch what = {.shader.name = "adamw",
                   .constants = {MACRO(NARROW_COPY, n->outputs[ADAMW_NARROW_WEIGHT] != NULL)},
                   .push.arguments = {*(const uint32_t *)n->attributes}};
    for (uint32_t i = 0; i < COUNT_OF(inputs); i++)
        launch_add_operand(&what, (operand){.name = inputs[i],
                                            .access = READ_QUADS,
                                            .window = n->inputs[i]->place,
                                            .by_rows = i < ADAMW_HYPER});
    for (uint32_t i = 0; i < COUNT_OF(outputs) && n->outputs[i]; i++)
        launch_add_operand(&what, WRITE_ROWS(outputs[i], n->outputs[i]->place));
    emit_per_quad(l, &what, n->outputs[ADAMW_WEIGHT]->place);
}
