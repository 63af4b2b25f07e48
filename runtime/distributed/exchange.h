// What ranks pass to each other in a step. Each owns a share of the weights: it gets their summed
// gradients, updates them, and sends them round, so all hold the same bits however their drivers
// round. Gradients travel during the backward pass, and weights during the next forward pass.
#pragma once

#include "distributed/ranks.h"
#include "model/batch_plan.h"

// A bucket's way through the host.
typedef struct lane {
    gpu_span staging;
    rank_pieces gradients, received, weights;
    gpu_program *fetch_gradients, *store_sums, *fetch_weights, *store_weights;
    mpi_request *request;
} lane;

// Zero is one rank alone, which exchanges nothing.
typedef struct exchange {
    const mpi_world *world;
    const model *model;
    lane *lanes;
    size_t count;
    gpu_program *update;  // The optimizer's, if the weights that it gave have not gone round.
    gpu_program *running; // The last that was queued, unless the device is known to be idle.
    double idle_since, idle_seconds;
    arena memory;
} exchange;

// Destroy it whether or not this succeeds. All ranks make the calls below together.
tfvk_status exchange_create(const mpi_world *world, const model *m, exchange *out, tfvk_error *err);
void exchange_destroy(exchange *e);

// Runs a plan whose inputs have been posted. After a step's last, each rank has the summed
// gradients of its share, and the scalars have the sums over all ranks.
tfvk_status exchange_run(exchange *e, batch_plan *p, bool is_last, tfvk_error *err);

void exchange_after_update(exchange *e, gpu_program *update);

// Sends any new weights round now. Call it before anything but a step reads them.
tfvk_status exchange_settle(exchange *e, tfvk_error *err);

// ---- For this folder ---------------------------------------------------------------------------

// A bucket's pieces, at that many bytes for each weight.
bool cut_pieces(const bucket *b, uint32_t ranks, uint32_t width, void *data, arena *memory,
                rank_pieces *out);

static inline gpu_span bucket_span(const model *m, const bucket *b, bank_part part)
{
    const uint64_t divisor = part == NARROW_WEIGHTS ? 2 : 1;
    return gpu_subspan(m->buffers[part][b->whole.bank], b->whole.offset / divisor,
                       b->whole.size / divisor);
}

// The piece of a span that stands for the whole bucket.
static inline gpu_span own_piece(const mpi_world *world, const bucket *b, gpu_span whole)
{
    const uint64_t divisor = b->whole.size / whole.size, *starts = b->starts + world->rank;
    return gpu_subspan(whole, starts[0] / divisor, (starts[1] - starts[0]) / divisor);
}
