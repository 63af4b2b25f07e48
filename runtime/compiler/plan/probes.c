#include "compiler/plan/probes.h"

#include "base/numbers.h"
#include "compiler/plan/timing.h"
#include "ops/ops.h"

static tfvk_status run_for(plan *p, tensor *result, gpu *device, const target *t, tfvk_error *err)
{
    TRY(graph_status(&p->graph, err));
    result->kept = true;
    TRY(schedule_graph(&p->graph, t, &p->schedule, err));
    TRY(plan_build(p, device, err));
    TRY(plan_fill(p, 1, err));
    return gpu_run(p->program, err);
}

// Large enough to fill any GPU that is slow enough for this to matter.
tfvk_status probe_speed(gpu *device, const target *t, double *flops, tfvk_error *err)
{
    enum { ROWS = 1024, SIDE = 512 };
    target core = target_untuned(t);
    target_force_core(&core);
    core.precision = PRECISION_F32;
    plan p = {0};
    tensor *x = graph_tensor(&p.graph, TFVK_SHAPE(ROWS, SIDE));
    tensor *y = op_linear(&p.graph, x, graph_tensor(&p.graph, TFVK_SHAPE(SIDE, SIDE)), NULL);
    double seconds;
    tfvk_status status = run_for(&p, y, device, &core, err);
    if (status == TFVK_OK &&
        (status = time_node(&p, device, y->producer, 0.05, &seconds, err)) == TFVK_OK)
        *flops = 2.0 * ROWS * SIDE * SIDE / seconds;
    plan_destroy(&p);
    return status;
}

static void lower_layouts(lowering *l, const node *n)
{
    launch what = {.shader.name = "matrix_layouts",
                   .operands = {WRITE_ROWS("differences", n->outputs[0]->place)},
                   .groups = 1};
    launch_with_matrices(l, &what);
    emit(l, &what);
}

tfvk_status probe_layouts(gpu *device, const target *t, bool *are_alike, tfvk_error *err)
{
    static const operation layouts = {.name = "layouts", .lower = lower_layouts};
    enum { MAX_LANES = 32 };
    const gpu_matrices matrix = t->device.matrix;
    if (!(*are_alike = matrix.n == matrix.k))
        return TFVK_OK;
    plan p = {0};
    graph *g = &p.graph;
    tensor *differences =
        GRAPH_ADD(g, .op = &layouts, .outputs = {graph_tensor(g, TFVK_SHAPE(matrix.lanes, 1))});
    float counts[MAX_LANES];
    tfvk_status status = run_for(&p, differences, device, t, err);
    if (status == TFVK_OK)
        status = plan_read(&p, differences, counts, err);
    for (uint32_t i = 0; status == TFVK_OK && i < matrix.lanes; i++)
        *are_alike &= counts[i] == 0;
    plan_destroy(&p);
    return status;
}
