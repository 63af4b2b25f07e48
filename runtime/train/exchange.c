#include "train/exchange.h"

#include "base/numbers.h"

#include <stdlib.h>

#define PIECE_BYTES (8 * MIB)

// A piece of a bank's weights names the bank, which keeps their copy in 16 bits too.
static tfvk_status move_piece(const mpi_world *world, const model *m, const bank *weights_of,
                              gpu_span piece, bool summed, float *values, tfvk_error *err)
{
    const bool first = rank_of(world) == 0;
    const size_t count = piece.size / sizeof *values;
    if (summed || first)
        TRY(gpu_read(piece, values, err));
    TRY(summed ? ranks_sum_to_first(world, values, count, err)
               : ranks_share(world, values, piece.size, 0, err));
    if (summed != first)
        return TFVK_OK;
    return weights_of ? model_write_bank(m, weights_of, piece.offset, values, count, err)
                      : gpu_write(piece, values, err);
}

// Training has made sure that all ranks lay out their banks alike.
static tfvk_status move_all(const mpi_world *world, const model *m, holding what, gpu_span scalars,
                            tfvk_error *err)
{
    if (!world)
        return TFVK_OK;
    float *values = malloc(PIECE_BYTES);
    tfvk_status status = values
                             ? move_piece(world, m, NULL, scalars, what == GRADIENTS, values, err)
                             : FAIL_MEMORY(err);
    LIST_EACH (each, m->banks) {
        const gpu_span whole = each->holdings[what];
        for (uint64_t done = 0; status == TFVK_OK && done < whole.size; done += PIECE_BYTES)
            status = move_piece(world, m, what == WEIGHTS ? each : NULL,
                                gpu_subspan(whole, done, MIN(PIECE_BYTES, whole.size - done)),
                                what == GRADIENTS, values, err);
    }
    free(values);
    return status;
}

tfvk_status exchange_gradients(const mpi_world *world, const model *m, tfvk_error *err)
{
    return move_all(world, m, GRADIENTS, gpu_subspan(model_loss_span(m), 0, sizeof(float)), err);
}

tfvk_status exchange_weights(const mpi_world *world, const model *m, tfvk_error *err)
{
    return move_all(world, m, WEIGHTS, m->scalars, err);
}
