#include "optim/adamw.h"

#include "ops/ops.h"

static void lower_prepare(lowering *l, const node *n)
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

adamw_step op_adamw_prepare(graph *g, tensor *squares, gpu_span hyper, gpu_span state,
                            bool dynamic_scale)
{
    static const operation prepare = {.name = "adamw", .lower = lower_prepare};
    tensor *rates = graph_external(g, ADAMW_ROWS, hyper);
    tensor *before = graph_external(g, ADAMW_ROWS, state);
    tensor *after = graph_external(g, ADAMW_ROWS, state);
    GRAPH_ADD(g, .op = &prepare, .inputs = {squares, rates, before}, .outputs = {after},
              .attributes = ATTRIBUTES(g, bool, dynamic_scale));
    return (adamw_step){.hyper = rates, .state = after};
}

static void lower_update(lowering *l, const node *n)
{
    static const char *const outputs[] = {"next_weight", "next_mean", "next_square",
                                          "narrow_weight"};
    const update_operands *of = n->attributes;
    tensor *const *in = n->inputs;
    launch what = {
        .shader.name = "adamw",
        .constants = {MACRO(NARROW_COPY, of->narrow_weight != NULL)},
        .arguments = {PUSH_FLOAT(lr_scale, (float)of->lr_scale), PUSH(decays, of->decays)},
        .operands = {READ_ROWS("weight", in[0]->place), READ_ROWS("mean", in[1]->place),
                     READ_ROWS("square", in[2]->place), READ_ROWS("gradient", in[3]->place),
                     READ_WHOLE("hyper", in[4]->place), READ_WHOLE("state", in[5]->place)},
    };
    for (uint32_t i = 0; i < COUNT_OF(outputs) && n->outputs[i]; i++)
        launch_add_operand(&what, WRITE_ROWS(outputs[i], n->outputs[i]->place));
    emit_per_quad(l, &what, in[0]->place);
}

static tensor *next(graph *g, const tensor *t)
{
    return graph_external(g, t->shape, t->storage);
}

void op_adamw(graph *g, const update_operands *of, adamw_step step)
{
    static const operation update = {.name = "adamw", .lower = lower_update};
    if (!graph_failed(g))
        GRAPH_ADD(
            g, .op = &update,
            .inputs = {of->weight, of->mean, of->square, of->gradient, step.hyper, step.state},
            .outputs = {next(g, of->weight), next(g, of->mean), next(g, of->square),
                        of->narrow_weight},
            .attributes = graph_copy(g, of, sizeof *of));
}
