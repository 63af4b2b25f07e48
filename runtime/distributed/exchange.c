#include "distributed/exchange.h"

#include "base/numbers.h"

#include <stdlib.h>

#define PIECE_BYTES (8 * MIB)

// What the first rank has after a sum, or the others after sharing, is left in `values`.
static tfvk_status move(const mpi_world *world, gpu_span piece, bool summed, float *values,
                        tfvk_error *err)
{
    if (summed || rank_of(world) == 0)
        TRY(gpu_read(piece, values, err));
    return summed ? ranks_sum_to_first(world, values, piece.size / sizeof *values, err)
                  : ranks_share(world, values, piece.size, 0, err);
}

// Training has made sure that all ranks lay out their banks alike.
static tfvk_status move_all(const mpi_world *world, const model *m, bool summed, float *values,
                            tfvk_error *err)
{
    const bool receives = summed == (rank_of(world) == 0);
    const gpu_span scalars = summed ? model_loss_span(m) : m->scalars;
    TRY(move(world, scalars, summed, values, err));
    if (receives)
        TRY(gpu_write(scalars, values, err));
    for (size_t i = 0; i < m->layout.banks.count; i++) {
        const gpu_span whole = m->buffers[summed ? GRADIENTS : WEIGHTS][i];
        for (uint64_t done = 0; m->buffers[GRADIENTS][i].buffer && done < whole.size;
             done += PIECE_BYTES) {
            const gpu_span piece = gpu_subspan(whole, done, MIN(PIECE_BYTES, whole.size - done));
            TRY(move(world, piece, summed, values, err));
            if (receives)
                TRY(summed
                        ? gpu_write(piece, values, err)
                        : model_write_bank(m, i, done, values, piece.size / sizeof *values, err));
        }
    }
    return TFVK_OK;
}

static tfvk_status exchange(const mpi_world *world, const model *m, bool summed, tfvk_error *err)
{
    if (!world)
        return TFVK_OK;
    float *values = malloc(PIECE_BYTES);
    const tfvk_status status = values ? move_all(world, m, summed, values, err) : FAIL_MEMORY(err);
    free(values);
    return status;
}

tfvk_status exchange_gradients(const mpi_world *world, const model *m, tfvk_error *err)
{
    return exchange(world, m, true, err);
}

tfvk_status exchange_weights(const mpi_world *world, const model *m, tfvk_error *err)
{
    return exchange(world, m, false, err);
}
