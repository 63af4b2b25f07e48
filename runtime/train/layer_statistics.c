#include "train/layer_statistics.h"

#include "compiler/graph/padded.h"
#include "model/network.h"

#include <math.h>

// Outputs and scores are those of one row, and a large tensor is sampled, so that this costs
// little.
enum { MAX_MEASURED_TOKENS = 128, SAMPLED_RUNS = 3, SAMPLED_ELEMENTS = 1 << 16 };

typedef struct layer_sums {
    double output_rms, largest_score;
    double elements, gradients, weights, updates; // The last three are sums of squares.
    json_t *gains;
} layer_sums;

typedef struct measuring {
    const statistics_job *job;
    const model *model;
    layer_sums *layers;
    adamw_state state;
    arena scratch;
} measuring;

// ---- Activations -------------------------------------------------------------------------------

static tfvk_status read_kept(measuring *m, const batch_plan *p, const tensor *t, float **values,
                             tfvk_error *err)
{
    *values = ARENA_NEW(&m->scratch, float, shape_elements(t->shape));
    return *values ? plan_read(&p->plan, t, *values, err) : FAIL_MEMORY(err);
}

// Of those that the mask and the window let through, before any cap or bias.
static double largest_score(const attention *a, const float *q, const float *k, uint32_t queries,
                            uint32_t keys)
{
    float largest = -INFINITY;
    for (uint32_t i = 0; i < queries; i++) {
        for (uint32_t j = 0; j < (a->unmasked ? keys : MIN(i + 1, keys)); j++) {
            const bool is_seen = !a->rule.window || j < a->rule.sink_tokens ||
                                 MAX(i, j) - MIN(i, j) < a->rule.window;
            for (size_t head = 0; is_seen && head < a->heads; head++) {
                const float *query = q + (i * (size_t)a->heads + head) * a->d_head,
                            *key = k + (j * (size_t)a->kv_heads + head / (a->heads / a->kv_heads)) *
                                           a->d_head;
                float score = 0;
                for (uint32_t c = 0; c < a->d_head; c++)
                    score += query[c] * key[c];
                largest = MAX(largest, score * a->scale);
            }
        }
    }
    return largest;
}

static tfvk_status first_row(measuring *m, token_batch *row, tfvk_error *err)
{
    const dataset *d = m->job->data;
    const corpus *c = &d->splits[SPLIT_VALID];
    const uint32_t length =
        d->has_pairs ? m->job->length : MIN(m->job->length, MAX_MEASURED_TOKENS);
    TRY(batch_create(&m->scratch, full_batch(d->task, 1, length), row, err));
    if (!d->has_pairs)
        return put_window(d, c, 0, rng_seeded(0, "statistics"), row, 0, err);
    put_pairs(d, c, &(const pair *){c->pairs.items}, length, row);
    return TFVK_OK;
}

static tfvk_status measure_activations(measuring *m, tfvk_error *err)
{
    const tfvk_settings *s = &m->model->blueprint->settings;
    token_batch row;
    batch_plan *p;
    TRY(first_row(m, &row, err));
    TRY(plan_cache_submit(m->job->plans,
                          (plan_options){.output = TO_LAYERS, .watch = WATCH_ATTENTION_TOO}, &row,
                          (step_options){0}, &p, err));
    const uint32_t source_layers = layer_count(s) - s->layers,
                   lengths[] = {*row.lengths, source_layers ? *row.source_lengths : 0};
    LIST_EACH (output, p->probes) {
        const size_t count = (size_t)lengths[output->scope.layer <= source_layers] * s->d_model;
        float *values;
        double squares = 0;
        TRY(read_kept(m, p, output->tensor, &values, err));
        ARRAY_EACH (value, values, count)
            squares += (double)*value * *value;
        m->layers[output->scope.layer - 1].output_rms = sqrt(squares / (double)count);
    }
    LIST_EACH (a, p->attentions) {
        float *q, *k;
        TRY(read_kept(m, p, a->q, &q, err));
        TRY(read_kept(m, p, a->k, &k, err));
        layer_sums *own = &m->layers[MAX(a->scope.layer, 1) - 1];
        own->largest_score =
            fmax(own->largest_score,
                 largest_score(a->shape, q, k,
                               MIN(a->shape->length, lengths[a->scope.layer <= source_layers]),
                               MIN(a->shape->keys, lengths[a->scope.on_source])));
    }
    return TFVK_OK;
}

// ---- Parameters --------------------------------------------------------------------------------

// A few runs of a parameter's rows, or all of a small one.
typedef struct row_sample {
    uint64_t runs, rows; // `rows` are all that it has.
    tfvk_shape run;
} row_sample;

static row_sample sample_of(const parameter *p)
{
    const uint64_t rows = shape_rows(p->shape),
                   run_rows = DIV_UP(SAMPLED_ELEMENTS, shape_cols(p->shape));
    const uint64_t runs = rows > SAMPLED_RUNS * run_rows ? SAMPLED_RUNS : 1;
    return (row_sample){
        .runs = runs,
        .rows = rows,
        .run = TFVK_SHAPE((uint32_t)(runs > 1 ? run_rows : rows), shape_cols(p->shape))};
}

static tfvk_status read_sample(const model *m, size_t index, bank_part part, arena *memory,
                               float **values, tfvk_error *err)
{
    const row_sample s = sample_of(&m->blueprint->parameters.items[index]);
    if (!(*values = ARENA_NEW(memory, float, s.runs *shape_elements(s.run))))
        return FAIL_MEMORY(err);
    for (uint64_t i = 0; i < s.runs; i++) {
        const uint64_t offset = i * s.rows / s.runs * quads_of(s.run.dims[1]) * 4 * sizeof(float);
        TRY(read_padded(gpu_subspan(model_span(m, index, part), offset, 0), s.run,
                        *values + i * shape_elements(s.run), err));
    }
    return TFVK_OK;
}

static bool is_measured(const model *m, size_t index)
{
    return m->blueprint->parameters.items[index].layer && model_has(m, index, GRADIENTS);
}

tfvk_status sample_weights(const model *m, weight_samples *out, tfvk_error *err)
{
    arena_free(&out->memory);
    if (!(out->values = ARENA_NEW(&out->memory, float *, m->blueprint->parameters.count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < m->blueprint->parameters.count; i++)
        if (is_measured(m, i))
            TRY(read_sample(m, i, WEIGHTS, &out->memory, &out->values[i], err));
    return TFVK_OK;
}

static tfvk_status add_step_sums(measuring *m, size_t index, tfvk_error *err)
{
    const parameter *p = &m->model->blueprint->parameters.items[index];
    const row_sample s = sample_of(p);
    const float *before = m->job->before->values[index];
    float *weights, *gradients;
    TRY(read_sample(m->model, index, WEIGHTS, &m->scratch, &weights, err));
    TRY(read_sample(m->model, index, GRADIENTS, &m->scratch, &gradients, err));
    const double stands_for = (double)s.rows / (double)(s.runs * s.run.dims[0]);
    layer_sums *sums = &m->layers[p->layer - 1];
    for (size_t i = 0, count = s.runs * shape_elements(s.run); i < count; i++) {
        const double gradient = gradients[i] / m->state.loss_scale,
                     update = (double)weights[i] - before[i];
        sums->elements += stands_for;
        sums->gradients += stands_for * gradient * gradient;
        sums->weights += p->is_matrix ? stands_for * weights[i] * weights[i] : 0;
        sums->updates += p->is_matrix ? stands_for * update * update : 0;
    }
    return TFVK_OK;
}

// A gain has one value, or one for each head.
static tfvk_status add_gain(measuring *m, size_t index, tfvk_error *err)
{
    const parameter *p = &m->model->blueprint->parameters.items[index];
    const uint32_t count = (uint32_t)shape_elements(p->shape);
    float *values = ARENA_NEW(&m->scratch, float, count);
    TRY(values ? model_read(m->model, index, WEIGHTS, values, err) : FAIL_MEMORY(err));
    json_t *list = json_array();
    ARRAY_EACH (value, values, count)
        json_array_append_new(list, json_number(*value));
    const char *own_name = strchr(strstr(p->name, "layers.") + strlen("layers."), '.') + 1;
    json_object_set(m->layers[p->layer - 1].gains, own_name,
                    count == 1 ? json_array_get(list, 0) : list);
    json_decref(list);
    return TFVK_OK;
}

static tfvk_status measure_parameter(measuring *m, size_t index, tfvk_error *err)
{
    const blueprint *b = m->model->blueprint;
    const tfvk_shape shape = b->parameters.items[index].shape;
    const uint64_t elements = shape_elements(shape);
    if (elements == 1 || (elements == b->settings.heads && elements < b->settings.d_model))
        TRY(add_gain(m, index, err));
    return m->job->before->values && is_measured(m->model, index) ? add_step_sums(m, index, err)
                                                                  : TFVK_OK;
}

static tfvk_status measure(measuring *m, tfvk_error *err)
{
    const parameter_list *parameters = &m->model->blueprint->parameters;
    TRY(gpu_read(gpu_subspan(m->model->scalars, 0, sizeof m->state), &m->state, err));
    for (size_t i = 0; i < parameters->count; i++) {
        TRY(parameters->items[i].layer ? measure_parameter(m, i, err) : TFVK_OK);
        arena_free(&m->scratch);
    }
    return measure_activations(m, err);
}

tfvk_status layer_statistics(const statistics_job *job, json_t **out, tfvk_error *err)
{
    const uint32_t count = layer_count(&job->plans->model->blueprint->settings);
    arena memory = {0};
    measuring m = {
        .job = job, .model = job->plans->model, .layers = ARENA_NEW(&memory, layer_sums, count)};
    ARRAY_EACH (layer, m.layers, count)
        *layer = (layer_sums){.largest_score = NAN, .gains = json_object()};
    const tfvk_status status = m.layers ? measure(&m, err) : FAIL_MEMORY(err);
    *out = json_array();
    ARRAY_EACH (layer, m.layers, count)
        json_array_append_new(
            *out,
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "output_rms", json_number(layer->output_rms),
                      "gradient_rms", json_number(sqrt(layer->gradients / layer->elements)),
                      "update_ratio", json_number(sqrt(layer->updates / layer->weights)),
                      "largest_score", json_number(layer->largest_score), "gains", layer->gains));
    arena_free(&m.scratch);
    arena_free(&memory);
    if (status != TFVK_OK)
        json_decref(*out);
    return status;
}
