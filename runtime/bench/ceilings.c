#include "bench/ceilings.h"

#include "base/numbers.h"
#include "compiler/plan/timing.h"

#include <math.h>

enum { THREADS = 128, PASSES = 1024 };

// Which shape of a kernel is fastest depends on the device and its compiler, so each is tried.
typedef struct spinner {
    operation op;
    uint32_t chains; // That do not wait for each other.
    uint32_t steps;  // Of each, in an iteration.
    bool fused;
} spinner;

// The work grows until a run takes this long, so that it fills any device and hangs none.
#define ENOUGH_SECONDS 0.01
enum { MAX_SIZE = 1 << 16 };

// With its copy, four times the largest cache that a GPU has.
#define COPIED_BYTES (512 * MIB)
enum { COPY_COLS = 1024 };

static launch spinning(const char *name, const node *n)
{
    const view sink = n->outputs[0]->place;
    return (launch){.shader.name = name,
                    .operands = {WRITE_ROWS("sink", sink)},
                    .arguments = {PUSH(iterations, PASSES), PUSH_FLOAT(factor, 0.5F)},
                    .groups = sink.rows};
}

static void lower_arithmetic(lowering *l, const node *n)
{
    launch what = spinning("ceiling_arithmetic", n);
    const spinner *s = (const spinner *)n->op;
    LAUNCH_DEFINE(&what, NUMBER(CHAINS, s->chains), NUMBER(STEPS, s->steps), FLAG(FUSED, s->fused));
    what.flops = 2.0 * 4 * s->chains * s->steps * THREADS * PASSES * (double)what.groups;
    emit(l, &what);
}

static void lower_matrices(lowering *l, const node *n)
{
    const gpu_info *device = &l->target->device;
    launch what = spinning("ceiling_matrices", n);
    const uint32_t products = ((const spinner *)n->op)->chains;
    LAUNCH_DEFINE(&what, NUMBER(PRODUCTS, products));
    what.flops = 2.0 * device->matrix.m * device->matrix.n * device->matrix.k * products * THREADS /
                 device->matrix.lanes * PASSES * (double)what.groups;
    launch_with_matrices(l, &what);
    emit(l, &what);
}

static void lower_copy(lowering *l, const node *n)
{
    const view to = n->outputs[0]->place;
    emit_copy(l, scratch(l, to.rows, to.cols), to, false);
}

// One node of `op` with a result of this shape: its FLOPs, or else its bytes, and its time.
static tfvk_status time_alone(plan *p, gpu *device, const operation *op, tfvk_shape shape,
                              double *work, double *seconds, tfvk_error *err)
{
    const target t = {.device = *gpu_describe(device), .precision = PRECISION_F16};
    graph *g = &p->graph;
    tensor *result = GRAPH_ADD(g, .op = op, .outputs = {graph_tensor(g, shape)});
    TRY(graph_status(g, err));
    result->kept = true;
    TRY(schedule_graph(g, &t, &p->schedule, err));
    TRY(plan_build(p, device, err));
    TRY(plan_poison(p, err)); // Memory that was never written may not be there at all.
    *work = 0;
    LIST_EACH (entry, p->schedule.order)
        *work +=
            entry->launch->flops > 0 ? entry->launch->flops : (double)launch_bytes(entry->launch);
    return time_node(p, device, result->producer, INFINITY, seconds, err);
}

static tfvk_status peak_rate(gpu *device, const operation *op, tfvk_shape shape, uint32_t most_rows,
                             double *rate, tfvk_error *err)
{
    for (double seconds = 0; seconds < ENOUGH_SECONDS && shape.dims[0] <= most_rows;
         shape.dims[0] *= 4) {
        plan p = {0};
        double work;
        const tfvk_status status = time_alone(&p, device, op, shape, &work, &seconds, err);
        plan_destroy(&p);
        TRY_IN(status, err, "measuring %s", op->name);
        *rate = fmax(*rate, work / seconds);
    }
    return TFVK_OK;
}

tfvk_status ceilings_measure(gpu *device, ceilings *out, tfvk_error *err)
{
    const operation arithmetic = {.name = "arithmetic", .lower = lower_arithmetic},
                    matrices = {.name = "matrix units", .lower = lower_matrices},
                    copy = {.name = "bandwidth", .lower = lower_copy};
    const spinner of_arithmetic[] = {{arithmetic, 3, 32, true},
                                     {arithmetic, 3, 32, false},
                                     {arithmetic, 2, 8, true},
                                     {arithmetic, 8, 8, true}};
    const spinner of_matrices[] = {{matrices, 4}, {matrices, 8}};
    const gpu_info *info = gpu_describe(device);
    const bool has_matrices =
        !lacks_matrices(&(target){.device = *info, .precision = PRECISION_F16});
    *out = (ceilings){0};
    ARRAY_EACH (s, of_arithmetic, COUNT_OF(of_arithmetic))
        TRY(peak_rate(device, &s->op, TFVK_SHAPE(4, 4), MAX_SIZE, &out->flops, err));
    ARRAY_EACH (s, of_matrices, has_matrices ? COUNT_OF(of_matrices) : 0)
        TRY(peak_rate(device, &s->op, TFVK_SHAPE(4, 4), MAX_SIZE, &out->matrix_flops, err));
    const uint64_t size = MIN(COPIED_BYTES, MIN(info->max_allocation, gpu_room(info) / 8));
    const uint32_t rows = (uint32_t)MAX(size / (COPY_COLS * sizeof(float)), 1);
    return peak_rate(device, &copy, TFVK_SHAPE(rows, COPY_COLS), rows, &out->bytes, err);
}
