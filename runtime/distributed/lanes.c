// The buffers and the copies of an exchange.
#include "distributed/exchange.h"

bool cut_pieces(const bucket *b, uint32_t ranks, uint32_t width, void *data, arena *memory,
                rank_pieces *out)
{
    *out = (rank_pieces){.data = data,
                         .sizes = ARENA_NEW(memory, int, ranks),
                         .starts = ARENA_NEW(memory, int, ranks)};
    const uint64_t unit = PIECE_UNIT * sizeof(float) / width;
    for (uint32_t rank = 0; out->sizes && out->starts && rank < ranks; rank++) {
        out->starts[rank] = (int)(b->starts[rank] / unit);
        out->sizes[rank] = (int)((b->starts[rank + 1] - b->starts[rank]) / unit);
    }
    return data && out->sizes && out->starts;
}

static gpu_command copy(gpu_span from, gpu_span to)
{
    return (gpu_command){.kind = GPU_COPY, .spans = {from, to}};
}

// A rank may own nothing of a bucket.
static tfvk_status record_copy(gpu *device, gpu_span from, gpu_span to, gpu_program **out,
                               tfvk_error *err)
{
    const gpu_command command = copy(from, to);
    return gpu_transfer_create(device, &command, from.size > 0, out, err);
}

// In a step of 16 bits, weights that travel in 32 are followed by their 16-bit copy.
static tfvk_status create_lane(exchange *e, const bucket *b, lane *l, tfvk_error *err)
{
    const model *m = e->model;
    const mpi_world *w = e->world;
    const uint64_t size = b->whole.size;
    const bool is_narrow = b->whole.group.travels_narrow,
               has_both = !is_narrow && m->target->precision != PRECISION_F32;
    TRY(gpu_buffer_create(m->device, size + has_both * size / 2, GPU_ON_HOST, &l->staging, err));
    const gpu_span gradients = bucket_span(m, b, GRADIENTS),
                   weights = bucket_span(m, b, is_narrow ? NARROW_WEIGHTS : WEIGHTS),
                   staged = gpu_subspan(l->staging, 0, size),
                   staged_weights = gpu_subspan(l->staging, 0, weights.size);
    void *received = arena_alloc(&e->memory, w->size, own_piece(w, b, staged).size + 1);
    if (!cut_pieces(b, w->size, sizeof(float), gpu_mapped(staged), &e->memory, &l->gradients) ||
        !cut_pieces(b, w->size, sizeof(float), received, &e->memory, &l->received) ||
        !cut_pieces(b, w->size, is_narrow ? 2 : 4, gpu_mapped(staged), &e->memory, &l->weights))
        return FAIL_MEMORY(err);
    for (uint32_t rank = 0; rank < w->size; rank++) {
        l->received.sizes[rank] = l->gradients.sizes[w->rank];
        l->received.starts[rank] = (int)rank * l->gradients.sizes[w->rank];
    }
    TRY(record_copy(m->device, gradients, staged, &l->fetch_gradients, err));
    TRY(record_copy(m->device, own_piece(w, b, staged), own_piece(w, b, gradients), &l->store_sums,
                    err));
    TRY(record_copy(m->device, own_piece(w, b, weights), own_piece(w, b, staged_weights),
                    &l->fetch_weights, err));
    const gpu_command stores[] = {
        copy(staged_weights, weights),
        copy(gpu_subspan(l->staging, size, size / 2), bucket_span(m, b, NARROW_WEIGHTS))};
    return gpu_transfer_create(m->device, stores, 1 + has_both, &l->store_weights, err);
}

tfvk_status exchange_create(const mpi_world *world, const model *m, exchange *out, tfvk_error *err)
{
    *out = (exchange){.world = world, .model = m};
    if (!world)
        return TFVK_OK;
    if (!(out->lanes = ARENA_NEW(&out->memory, lane, m->layout.buckets.count)))
        return FAIL_MEMORY(err);
    LIST_EACH (b, m->layout.buckets)
        TRY(create_lane(out, b, &out->lanes[out->count++], err));
    return TFVK_OK;
}

void exchange_destroy(exchange *e)
{
    ARRAY_EACH (l, e->lanes, e->count) {
        gpu_program *const programs[] = {l->fetch_gradients, l->store_sums, l->fetch_weights,
                                         l->store_weights};
        ARRAY_EACH (each, programs, COUNT_OF(programs))
            gpu_program_destroy(*each);
        gpu_buffer_destroy(l->staging.buffer);
    }
    arena_free(&e->memory);
    *e = (exchange){0};
}
