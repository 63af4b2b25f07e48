#include "distributed/gathering.h"

#include <string.h>

// Training has made sure that all ranks lay out their banks alike.
static tfvk_status share_bucket(const mpi_world *world, const model *m, const bucket *b,
                                float *values, tfvk_error *err)
{
    TRY(world->rank == 0 ? gpu_read(bucket_span(m, b, WEIGHTS), values, err) : TFVK_OK);
    TRY(ranks_share(world, values, b->whole.size, 0, err));
    return model_write_bank(m, b->whole.bank, b->whole.offset, values,
                            b->whole.size / sizeof *values, err);
}

tfvk_status share_weights(const mpi_world *world, const model *m, tfvk_error *err)
{
    LIST_EACH (b, m->layout.buckets) {
        float *values = malloc(b->whole.size);
        const tfvk_status status =
            values ? share_bucket(world, m, b, values, err) : FAIL_MEMORY(err);
        free(values);
        TRY(status);
    }
    return TFVK_OK;
}

// Through the lane's staging buffer, which is free between steps.
static tfvk_status gather(const exchange *e, size_t index, gpu_span own, const model *into,
                          bank_part part, tfvk_error *err)
{
    const bucket *b = &e->model->layout.buckets.items[index];
    const lane *l = &e->lanes[index];
    if (own.size)
        TRY(gpu_read(own, gpu_mapped(gpu_subspan(l->staging, b->starts[e->world->rank], 0)), err));
    TRY(mpi_status(e->world->gather_to_first(l->gradients), err));
    return e->world->rank == 0 ? gpu_write(bucket_span(into, b, part), l->gradients.data, err)
                               : TFVK_OK;
}

tfvk_status gather_part(const exchange *e, bank_part part, tfvk_error *err)
{
    for (size_t i = 0; i < e->count; i++) {
        const bucket *b = &e->model->layout.buckets.items[i];
        if (part != WEIGHTS || b->whole.group.travels_narrow)
            TRY(gather(e, i, own_piece(e->world, b, bucket_span(e->model, b, part)), e->model, part,
                       err));
    }
    return TFVK_OK;
}

tfvk_status whole_model_create(const model *m, whole_model *out, tfvk_error *err)
{
    *out = (whole_model){.model = *m};
    for (bank_part part = MEANS; m->layout.buckets.count && part <= SQUARES; part++) {
        gpu_span *spans = out->model.buffers[part] =
            ARENA_NEW(&out->memory, gpu_span, m->layout.banks.count);
        LIST_EACH (each, m->layout.banks) {
            const uint64_t size =
                (uint64_t)each->rows * BANK_COLS * part_bytes(each, part, PRECISION_F32);
            if (!spans || !LIST_PUSH(&out->memory, out->buffers, NULL))
                return FAIL_MEMORY(err);
            TRY(size ? gpu_buffer_create(m->device, size, GPU_ON_HOST, spans, err) : TFVK_OK);
            if (size)
                memset(gpu_mapped(*spans), 0, size);
            out->buffers.items[out->buffers.count - 1] = spans++->buffer;
        }
    }
    return TFVK_OK;
}

void whole_model_free(whole_model *whole)
{
    LIST_EACH (each, whole->buffers)
        gpu_buffer_destroy(*each);
    arena_free(&whole->memory);
}

static gpu_span moments_of(const model *m, const segment *s, bank_part part)
{
    return gpu_subspan(m->buffers[part][s->bank], s->moments_offset, s->size);
}

tfvk_status gather_moments(const exchange *e, whole_model *out, tfvk_error *err)
{
    const model *m = e->model;
    *out = (whole_model){.model = *m};
    TRY(rank_of(e->world) == 0 ? whole_model_create(m, out, err) : TFVK_OK);
    for (size_t i = 0, taken = 0; i < e->count; i++) {
        const bucket *b = &m->layout.buckets.items[i];
        const bool has_piece = b->starts[e->world->rank + 1] > b->starts[e->world->rank];
        for (bank_part part = MEANS; part <= (b->whole.group.rule == BY_MUON ? MEANS : SQUARES);
             part++)
            TRY(gather(e, i,
                       has_piece ? moments_of(m, &m->layout.own.items[taken], part) : (gpu_span){0},
                       &out->model, part, err));
        taken += has_piece;
    }
    return TFVK_OK;
}

tfvk_status take_own_moments(const whole_model *whole, const model *m, tfvk_error *err)
{
    for (bank_part part = MEANS; m->layout.buckets.count && part <= SQUARES; part++)
        LIST_EACH (s, m->layout.own)
            if (m->buffers[part][s->bank].buffer)
                TRY(gpu_write(
                    moments_of(m, s, part),
                    gpu_mapped(gpu_subspan(whole->model.buffers[part][s->bank], s->offset, 0)),
                    err));
    return TFVK_OK;
}
