#include "model/model.h"

#include "base/numbers.h"
#include "base/quantized.h"
#include "base/random.h"
#include "compiler/graph/padded.h"

#include <stdlib.h>

uint64_t model_bytes(const blueprint *b, const target *t, model_use use)
{
    uint64_t total = 0;
    LIST_EACH (p, b->parameters) {
        const bank like = bank_for(group_of(p, t, use));
        for (bank_part part = 0; part < BANK_PARTS; part++)
            total += shape_elements(stored_shape(p)) * part_bytes(&like, part, t->precision) /
                     (part < MEANS ? 1 : MAX(t->ranks, 1));
    }
    return total;
}

static uint64_t buffer_size(const model *m, const bank *b, bank_part part)
{
    return (uint64_t)(part < MEANS ? b->rows : b->own_rows) * BANK_COLS *
           part_bytes(b, part, m->target->precision);
}

uint64_t model_exact_bytes(const model *m)
{
    uint64_t total = sizeof(model_scalars);
    LIST_EACH (each, m->layout.banks)
        for (bank_part part = 0; part < BANK_PARTS; part++)
            total += buffer_size(m, each, part);
    return total;
}

tfvk_status model_check_memory(const blueprint *b, const gpu *device, const target *t,
                               model_use use, tfvk_error *err)
{
    const uint64_t needed = model_bytes(b, t, use);
    if (needed + gpu_used_bytes(device) > gpu_room(&t->device))
        return FAIL(err, TFVK_ERR_MEMORY,
                    "%s parameters need %s%s at any batch, and %s has %s; use a smaller model",
                    text_count(b->total).text, text_bytes(needed).text,
                    use >= FOR_ADAMW ? " to train" : "", t->device.name,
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
    if (!out->buffer)
        TRY(gpu_buffer_create(m->device, size, GPU_ON_DEVICE, out, err));
    return gpu_fill(*out, 0, err);
}

tfvk_status model_reset_part(const model *m, bank_part part, tfvk_error *err)
{
    for (size_t i = 0; i < m->layout.banks.count; i++) {
        const uint64_t size = buffer_size(m, &m->layout.banks.items[i], part);
        if (size)
            TRY(create_for(m, size, &m->buffers[part][i], err));
    }
    return TFVK_OK;
}

tfvk_status model_allocate(const blueprint *b, gpu *device, const target *t, model_use use,
                           model *out, tfvk_error *err)
{
    *out = (model){.device = device, .target = t};
    if (!(out->steps = ARENA_NEW(&out->memory, uint64_t, 1)) ||
        !(out->blueprint = ARENA_NEW(&out->memory, blueprint, 1)))
        return FAIL_MEMORY(err);
    if (!(out->is_in_base = ARENA_NEW(&out->memory, bool, b->parameters.count)))
        return FAIL_MEMORY(err);
    TRY(blueprint_copy(b, out->blueprint, err));
    TRY(lay_out_parameters(&out->blueprint->parameters, t, use, &out->memory, &out->layout, err));
    for (bank_part part = 0; part < BANK_PARTS; part++) {
        if (!(out->buffers[part] = ARENA_NEW(&out->memory, gpu_span, out->layout.banks.count)))
            return FAIL_MEMORY(err);
        TRY(part < MEANS ? model_reset_part(out, part, err) : TFVK_OK);
    }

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
    for (bank_part part = 0; m->device && part < BANK_PARTS && m->buffers[part]; part++)
        ARRAY_EACH (span, m->buffers[part], m->layout.banks.count)
            gpu_buffer_destroy(span->buffer);
    if (m->device)
        gpu_buffer_destroy(m->scalars.buffer);
    if (m->blueprint)
        blueprint_free(m->blueprint);
    tokenizer_free(&m->tokenizer);
    json_decref(m->generation);
    json_decref(m->class_names);
    json_decref(m->trained_on);
    json_decref(m->base);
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
    const tfvk_status status = model_write(m, index, WEIGHTS, values, err);
    free(values);
    return status;
}

tfvk_status model_initialize(const model *m, uint64_t seed, double least_std, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++)
        TRY(model_initialize_one(m, i, seed, least_std, err));
    return TFVK_OK;
}

bool model_has(const model *m, size_t index, bank_part part)
{
    return m->buffers[part][m->layout.homes[index].bank].buffer;
}

gpu_span model_span(const model *m, size_t index, bank_part part)
{
    const parameter_home home = m->layout.homes[index];
    return gpu_subspan(m->buffers[part][home.bank], home.offset,
                       padded_bytes(stored_shape(&m->blueprint->parameters.items[index])));
}

static gpu_span narrow_span(const model *m, parameter_home home)
{
    return gpu_subspan(m->buffers[NARROW_WEIGHTS][home.bank], home.offset / 2, 0);
}

static tfvk_status read_quantized(const model *m, size_t index, float *values, tfvk_error *err)
{
    const parameter *p = &m->blueprint->parameters.items[index];
    float *words = calloc(shape_elements(stored_shape(p)), sizeof *words);
    const tfvk_status status =
        words ? read_padded(model_span(m, index, WEIGHTS), stored_shape(p), words, err)
              : FAIL_MEMORY(err);
    if (status == TFVK_OK)
        dequantize_rows(words, shape_rows(p->shape), shape_cols(p->shape), p->bits, values);
    free(words);
    return status;
}

tfvk_status model_read(const model *m, size_t index, bank_part part, float *values, tfvk_error *err)
{
    const tfvk_shape shape = m->blueprint->parameters.items[index].shape;
    if (part == WEIGHTS && m->blueprint->parameters.items[index].bits)
        return read_quantized(m, index, values, err);
    if (model_has(m, index, part))
        return read_padded(model_span(m, index, part), shape, values, err);
    if (part == WEIGHTS)
        return read_narrow(narrow_span(m, m->layout.homes[index]), m->target->precision, shape,
                           values, err);
    memset(values, 0, shape_elements(shape) * sizeof *values);
    return TFVK_OK;
}

tfvk_status model_read_gradient(const model *m, size_t index, double loss_scale, float *values,
                                tfvk_error *err)
{
    TRY(model_read(m, index, GRADIENTS, values, err));
    for (size_t i = shape_elements(m->blueprint->parameters.items[index].shape); i-- > 0;)
        values[i] /= (float)loss_scale;
    return TFVK_OK;
}

static tfvk_status write_at(const model *m, parameter_home at, bank_part part, tfvk_shape shape,
                            const float *values, tfvk_error *err)
{
    if (part == WEIGHTS && m->buffers[NARROW_WEIGHTS][at.bank].buffer)
        TRY(write_narrow(narrow_span(m, at), m->target->precision, shape, values, err));
    const gpu_span whole = m->buffers[part][at.bank];
    return whole.buffer ? write_padded(gpu_subspan(whole, at.offset, 0), shape, values, err)
                        : TFVK_OK;
}

tfvk_status model_write_rows(const model *m, size_t index, bank_part part, size_t first,
                             uint32_t rows, const float *values, tfvk_error *err)
{
    const parameter *p = &m->blueprint->parameters.items[index];
    const uint32_t cols = shape_cols(stored_shape(p));
    parameter_home at = m->layout.homes[index];
    at.offset += first * quads_of(cols) * 4 * sizeof(float);
    if (!p->bits)
        return write_at(m, at, part, TFVK_SHAPE(rows, cols), values, err);
    float *words = calloc((size_t)rows * cols, sizeof *words);
    if (words)
        quantize_rows(values, rows, shape_cols(p->shape), p->bits, words);
    const tfvk_status status =
        words ? write_at(m, at, part, TFVK_SHAPE(rows, cols), words, err) : FAIL_MEMORY(err);
    free(words);
    return status;
}

tfvk_status model_write(const model *m, size_t index, bank_part part, const float *values,
                        tfvk_error *err)
{
    const uint32_t rows = (uint32_t)shape_rows(m->blueprint->parameters.items[index].shape);
    return model_write_rows(m, index, part, 0, rows, values, err);
}

tfvk_status model_write_bank(const model *m, size_t index, uint64_t offset, const float *values,
                             size_t count, tfvk_error *err)
{
    return write_at(m, (parameter_home){.bank = (uint32_t)index, .offset = offset}, WEIGHTS,
                    TFVK_SHAPE((uint32_t)count), values, err);
}

// The copy lies as the bank does, so that the optimizer can write it, and may start between two
// bindable offsets.
tensor *narrow_twin(const model *m, graph *g, const tensor *t, parameter_home home)
{
    const gpu_span whole = m->buffers[NARROW_WEIGHTS][home.bank];
    tensor *twin = whole.buffer ? graph_narrow_external(g, t->shape, whole) : NULL;
    if (twin) {
        twin->place.offset = home.offset / sizeof(float);
        twin->place.stride = t->place.stride;
    }
    return twin;
}

void model_bind(const model *m, size_t index, graph *g, tensor *t)
{
    const parameter *p = &m->blueprint->parameters.items[index];
    if ((t->bits = p->bits)) {
        t->codes = graph_external(g, stored_shape(p), model_span(m, index, WEIGHTS));
        return;
    }
    t->only_narrow =
        !model_has(m, index, WEIGHTS) ||
        (model_has(m, index, GRADIENTS) && group_of(p, m->target, FOR_ADAMW).travels_narrow);
    if (!t->only_narrow)
        t->storage = model_span(m, index, WEIGHTS);
    t->narrow_copy = narrow_twin(m, g, t, m->layout.homes[index]);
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
