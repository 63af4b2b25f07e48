#include "model/model.h"

#include "base/numbers.h"
#include "base/random.h"
#include "graph/padded.h"

#include <stdlib.h>

#define ROW_BYTES (BANK_COLS * sizeof(float))

// Drivers refuse one huge allocation sooner than several large ones.
#define USUAL_BANK_LIMIT GIB

static tfvk_status lay_out(model *m, model_use use, tfvk_error *err)
{
    const parameter_list *parameters = &m->blueprint->parameters;
    const uint64_t limit =
        MIN(m->target->device.max_allocation, USUAL_BANK_LIMIT) / ROW_BYTES * ROW_BYTES;
    if (!(m->homes = ARENA_NEW(&m->memory, parameter_home, parameters->count)))
        return FAIL_MEMORY(err);

    uint64_t used = 0;
    for (int decays = 1; decays >= 0; decays--, used = ROUND_UP(used, ROW_BYTES)) {
        for (size_t i = 0; i < parameters->count; i++) {
            if (parameters->items[i].decays != decays)
                continue;
            const uint64_t size = padded_bytes(parameters->items[i].shape);
            const bool only_narrow = use == FOR_NARROW_INFERENCE && decays;
            if (m->banks.count == 0 || used + size > limit ||
                m->banks.items[m->banks.count - 1].only_narrow != only_narrow) {
                if (!LIST_PUSH(&m->memory, m->banks, (bank){.only_narrow = only_narrow}))
                    return FAIL_MEMORY(err);
                used = 0;
            }
            m->homes[i] = (parameter_home){.bank = (uint32_t)m->banks.count - 1, .offset = used};
            used += size;
            bank *last = &m->banks.items[m->banks.count - 1];
            last->rows = (uint32_t)DIV_UP(used, ROW_BYTES);
            last->decayed_rows = decays ? last->rows : last->decayed_rows;
        }
    }
    return TFVK_OK;
}

static uint64_t narrow_bytes(precision format)
{
    return format == PRECISION_F32 ? 0 : element_bytes(format);
}

uint64_t model_bytes(const blueprint *b, precision format, model_use use)
{
    return b->total * (sizeof(float) * use + narrow_bytes(format));
}

uint64_t model_exact_bytes(const model *m, model_use use)
{
    uint64_t total = sizeof(model_scalars);
    LIST_EACH (each, m->banks)
        total +=
            (uint64_t)each->rows * BANK_COLS *
            (sizeof(float) * MAX(use, !each->only_narrow) + narrow_bytes(m->target->precision));
    return total;
}

tfvk_status model_check_memory(const blueprint *b, const gpu *device, const target *t,
                               model_use use, tfvk_error *err)
{
    const uint64_t needed = model_bytes(b, t->precision, use);
    if (needed + gpu_used_bytes(device) > gpu_room(&t->device))
        return FAIL(err, TFVK_ERR_MEMORY,
                    "%s parameters need %s%s at any batch, and %s has %s; use a smaller model",
                    text_count(b->total).text, text_bytes(needed).text,
                    use == FOR_TRAINING ? " to train" : "", t->device.name,
                    gpu_room_text(&t->device).text);
    return TFVK_OK;
}

// A model with no device gets placeholders.
static tfvk_status create_for(const model *m, uint64_t size, gpu_span *out, tfvk_error *err)
{
    if (!m->device) {
        *out = gpu_placeholder(out);
        return TFVK_OK;
    }
    TRY(gpu_buffer_create(m->device, size, GPU_ON_DEVICE, out, err));
    return gpu_fill(*out, 0, err);
}

tfvk_status bank_buffers_create(const model *m, arena *memory, gpu_span **out, tfvk_error *err)
{
    if (!(*out = ARENA_NEW(memory, gpu_span, m->banks.count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < m->banks.count; i++)
        if (!m->banks.items[i].only_narrow)
            TRY(create_for(m, m->banks.items[i].rows * ROW_BYTES, &(*out)[i], err));
    return TFVK_OK;
}

void bank_buffers_destroy(const model *m, const gpu_span *buffers)
{
    for (size_t i = 0; buffers && m->device && i < m->banks.count; i++)
        gpu_buffer_destroy(buffers[i].buffer);
}

tfvk_status model_allocate(const blueprint *b, gpu *device, const target *t, model_use use,
                           model *out, tfvk_error *err)
{
    *out = (model){.device = device, .target = t};
    if (!(out->blueprint = ARENA_NEW(&out->memory, blueprint, 1)))
        return FAIL_MEMORY(err);
    TRY(blueprint_copy(b, out->blueprint, err));
    TRY(lay_out(out, use, err));
    TRY(bank_buffers_create(out, &out->memory, &out->weights, err));
    if (use >= FOR_GRADIENTS)
        TRY(bank_buffers_create(out, &out->memory, &out->gradients, err));
    LIST_EACH (each, out->banks)
        if (t->precision != PRECISION_F32)
            TRY(create_for(out, each->rows * ROW_BYTES / 2, &each->narrow_weights, err));
    const model_scalars scalars = {.optimizer.loss_scale = (float)model_initial_loss_scale(out)};
    TRY(create_for(out, sizeof scalars, &out->scalars, err));
    return device ? gpu_write(out->scalars, &scalars, err) : TFVK_OK;
}

tfvk_status model_outline(const blueprint *b, const target *t, model_use use, model *out,
                          tfvk_error *err)
{
    return model_allocate(b, NULL, t, use, out, err);
}

void model_destroy(model *m)
{
    bank_buffers_destroy(m, m->weights);
    bank_buffers_destroy(m, m->gradients);
    if (m->device) {
        LIST_EACH (each, m->banks)
            gpu_buffer_destroy(each->narrow_weights.buffer);
        gpu_buffer_destroy(m->scalars.buffer);
    }
    if (m->blueprint)
        blueprint_free(m->blueprint);
    tokenizer_free(&m->tokenizer);
    json_decref(m->generation);
    json_decref(m->class_names);
    json_decref(m->trained_on);
    arena_free(&m->memory);
    *m = (model){0};
}

static void draw_initial_values(const parameter *p, uint64_t seed, double least_std, float *values)
{
    rng stream = rng_seeded(seed, p->name);
    const size_t row_size = shape_elements(p->shape) / p->shape.dims[0];
    size_t rows_left = p->shape.dims[0];
    for (const tfvk_init *init = p->init; init < p->init + TFVK_MAX_INITS; init++) {
        const size_t rows = init->rows ? MIN(init->rows, rows_left) : rows_left;
        rng_fill_normal(&stream, values, rows * row_size, init->mean, MAX(init->std, least_std));
        values += rows * row_size;
        rows_left -= rows;
    }
}

tfvk_status model_initialize_one(const model *m, size_t index, uint64_t seed, double least_std,
                                 tfvk_error *err)
{
    const parameter *p = &m->blueprint->parameters.items[index];
    float *values = calloc(shape_elements(p->shape), sizeof *values);
    if (!values)
        return FAIL_MEMORY(err);
    draw_initial_values(p, seed, least_std, values);
    const tfvk_status status = model_write(m, index, m->weights, values, err);
    free(values);
    return status;
}

tfvk_status model_initialize(const model *m, uint64_t seed, double least_std, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++)
        TRY(model_initialize_one(m, i, seed, least_std, err));
    return TFVK_OK;
}

gpu_span model_span(const model *m, size_t index, const gpu_span *buffers)
{
    const parameter_home home = m->homes[index];
    return gpu_subspan(buffers[home.bank], home.offset,
                       padded_bytes(m->blueprint->parameters.items[index].shape));
}

tfvk_status model_read(const model *m, size_t index, const gpu_span *buffers, float *values,
                       tfvk_error *err)
{
    const parameter_home home = m->homes[index];
    const bank *from = &m->banks.items[home.bank];
    const tfvk_shape shape = m->blueprint->parameters.items[index].shape;
    return from->only_narrow ? read_narrow(gpu_subspan(from->narrow_weights, home.offset / 2, 0),
                                           m->target->precision, shape, values, err)
                             : read_padded(model_span(m, index, buffers), shape, values, err);
}

tfvk_status model_read_gradient(const model *m, size_t index, double loss_scale, float *values,
                                tfvk_error *err)
{
    TRY(model_read(m, index, m->gradients, values, err));
    for (size_t i = shape_elements(m->blueprint->parameters.items[index].shape); i-- > 0;)
        values[i] /= (float)loss_scale;
    return TFVK_OK;
}

// `offset` is that of the fp32 weights.
static tfvk_status write_narrow_weights(const model *m, const bank *to, uint64_t offset,
                                        tfvk_shape shape, const float *values, tfvk_error *err)
{
    if (!to->narrow_weights.buffer)
        return TFVK_OK;
    return write_narrow(gpu_subspan(to->narrow_weights, offset / 2, 0), m->target->precision, shape,
                        values, err);
}

tfvk_status model_write_rows(const model *m, size_t index, const gpu_span *buffers, size_t first,
                             uint32_t rows, const float *values, tfvk_error *err)
{
    const parameter_home home = m->homes[index];
    const bank *to = &m->banks.items[home.bank];
    const uint32_t cols = shape_cols(m->blueprint->parameters.items[index].shape);
    const uint64_t offset = home.offset + first * quads_of(cols) * 4 * sizeof(float);
    if (buffers == m->weights)
        TRY(write_narrow_weights(m, to, offset, TFVK_SHAPE(rows, cols), values, err));
    return to->only_narrow ? TFVK_OK
                           : write_padded(gpu_subspan(buffers[home.bank], offset, 0),
                                          TFVK_SHAPE(rows, cols), values, err);
}

tfvk_status model_write(const model *m, size_t index, const gpu_span *buffers, const float *values,
                        tfvk_error *err)
{
    const uint32_t rows = (uint32_t)shape_rows(m->blueprint->parameters.items[index].shape);
    return model_write_rows(m, index, buffers, 0, rows, values, err);
}

tfvk_status model_write_bank(const model *m, size_t index, uint64_t offset, const float *values,
                             size_t count, tfvk_error *err)
{
    TRY(write_narrow_weights(m, &m->banks.items[index], offset, TFVK_SHAPE((uint32_t)count), values,
                             err));
    return gpu_write(gpu_subspan(m->weights[index], offset, count * sizeof *values), values, err);
}

// The copy lies as the bank does, so that the optimizer can write it, and may start between two
// bindable offsets.
tensor *narrow_twin(graph *g, const tensor *t, gpu_span narrow_weights, uint64_t offset)
{
    tensor *twin = graph_narrow_external(g, t->shape, narrow_weights);
    if (twin) {
        twin->place.offset = offset / sizeof(float);
        twin->place.stride = t->place.stride;
    }
    return twin;
}

void model_bind(const model *m, size_t index, graph *g, tensor *t)
{
    const parameter_home home = m->homes[index];
    const bank *own = &m->banks.items[home.bank];
    if (!(t->only_narrow = own->only_narrow))
        t->storage = model_span(m, index, m->weights);
    if (own->narrow_weights.buffer)
        t->narrow_copy = narrow_twin(g, t, own->narrow_weights, home.offset);
}

gpu_span model_loss_span(const model *m)
{
    return gpu_subspan(m->scalars, offsetof(model_scalars, loss_sum),
                       sizeof(model_scalars) - offsetof(model_scalars, loss_sum));
}

gpu_span model_aux_loss_span(const model *m)
{
    return gpu_subspan(m->scalars, offsetof(model_scalars, aux_loss_sum), GPU_ALIGNMENT);
}

double model_initial_loss_scale(const model *m)
{
    return m->target->precision == PRECISION_F16 ? 0x1p14 : 1;
}
