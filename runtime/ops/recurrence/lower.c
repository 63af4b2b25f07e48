// The recurrence's launches, its two variants, and its samples.
#include "ops/ops.h"

#include <math.h>

enum { TILED, COOPERATIVE };

const variant recurrence_variants[] = {
    [TILED] = {.name = "tiled"},
    [COOPERATIVE] = {.name = "cooperative", .lacks = lacks_matrices},
    {0}};

static bool has_states(const char *name)
{
    return is_choice(name, "states|dstates|kept|next_kept");
}

static operand operand_of(const node *n, uint32_t index)
{
    const recurrence_node *own = n->attributes;
    const char *name = own->names[index];
    const bool by_head =
        is_choice(name, own->form.by_channel ? "beta|dbeta" : "beta|dbeta|log_decay|dlog_decay");
    const operand_access read = by_head ? READ_ELEMENTS : READ_QUADS,
                         write = by_head ? WRITE_ELEMENTS : WRITE_QUADS;
    const tensor *t = node_tensor(n, index);
    return (operand){.name = name,
                     .access = index < n->input_count ? read : write,
                     .window = has_states(name) ? t->place : by_token(t),
                     .by_rows = true};
}

// Of 16 x 16 tiles, in one chunk of one head.
static uint32_t product_count(const recurrence_node *own)
{
    const uint32_t keys = DIV_UP(own->form.d_key, CHUNK_TOKENS),
                   slices = DIV_UP(own->form.d_value, CHUNK_TOKENS), delta = own->form.delta;
    const uint32_t counts[] = {[FIND_PAIRS] = keys * (1 + delta),
                               [CARRY_STATE] = slices * (keys * (2 + delta) + 1 + delta),
                               [REPLAY_STATE] = slices * (keys * (1 + delta) + delta),
                               [CARRY_GRADIENT] = slices * (keys * (2 + delta) + 1 + delta),
                               [FIND_GRADIENTS] =
                                   (slices + 2 * keys) * (1 + delta) + slices * keys * (2 + delta)};
    return counts[own->stage];
}

// Where registers are few, the backward kernels would spill on matrix units.
static method choose(lowering *l, const char *kernel, const recurrence_node *own, tfvk_shape tokens)
{
    const recurrence *f = &own->form;
    const bool would_spill = l->target->device.few_registers && own->stage >= CARRY_GRADIENT;
    const bool on_matrices = !would_spill && prefers_matrices(l->target) &&
                             variant_runs(&recurrence_variants[COOPERATIVE], l->target);
    const label sizes = text_format("%s %ux%u %ux%ux%u", kernel, tokens.dims[0], tokens.dims[1],
                                    f->heads, f->d_key, f->d_value);
    const choice chosen =
        decide(l, &(question){.kind = CHOICE_RECURRENCE,
                              .sizes = sizes,
                              .usual = &recurrence_variants[on_matrices ? COOPERATIVE : TILED]});
    record_decision(l, &chosen);
    return chosen.method;
}

void lower_recurrence(lowering *l, const node *n)
{
    static const char *const kernels[] = {"recurrence_pairs", "recurrence", "recurrence",
                                          "recurrence_reverse", "recurrence_gradients"};
    const recurrence_node *own = n->attributes;
    const recurrence *f = &own->form;
    const uint32_t batch = n->inputs[0]->shape.dims[0], length = n->inputs[0]->shape.dims[1];
    const uint32_t chunks = DIV_UP(length, CHUNK_TOKENS), slices = DIV_UP(f->d_value, CHUNK_TOKENS);
    const bool by_chunk = own->stage == FIND_PAIRS || own->stage == FIND_GRADIENTS;
    launch what = {
        .shader.name = kernels[own->stage],
        .method = choose(l, kernels[own->stage], own, n->inputs[0]->shape),
        .constants = {NUMBER(KEY_QUADS, quads_of(f->d_key)),
                      NUMBER(VALUE_QUADS, quads_of(f->d_value)), FLAG(DELTA, f->delta),
                      MACRO(HAS_BETA, f->has_beta), FLAG(BY_CHANNEL, f->by_channel),
                      MACRO(CHANNEL_DECAYS, f->by_channel),
                      MACRO(CROWDED, !by_chunk && l->target->device.few_registers),
                      MACRO(REPLAYS, own->stage == REPLAY_STATE),
                      MACRO(KEPT, own->stage == CARRY_STATE && n->output_count > 1)},
        .arguments = {PUSH(tokens, length), PUSH(heads, f->heads),
                      PUSH(group, f->heads / f->key_heads), PUSH_FLOAT(scale, f->scale)},
    };
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++)
        if (*own->names[i])
            launch_add_operand(&what, operand_of(n, i));
    launch_add_operand(&what, step_operand(l));
    if (what.method.variant == &recurrence_variants[COOPERATIVE]) {
        LAUNCH_DEFINE(&what, MACRO(ON_MATRICES, true));
        launch_with_matrices(l, &what);
    }
    launch_specialize(l, &what);
    require_short_loop(
        l, by_chunk ? 0 : (uint64_t)chunks * (4 * product_count(own) / slices + 1),
        text_format("carry a state over %u tokens; use a shorter context", length).text);

    const double row_flops =
        2.0 * STATE_TILE * CHUNK_TOKENS * product_count(own) * chunks * f->heads;
    const uint32_t most = (uint32_t)MIN(MAX(launch_flops_limit(l->target) / row_flops, 1),
                                        sequences_that_fit(l, &what, batch));
    for (uint32_t first = 0; first < batch; first += most) {
        launch part = what;
        part.push.first_row = first;
        part.push.rows = MIN(most, batch - first);
        part.groups = (uint64_t)part.push.rows * f->heads * (by_chunk ? chunks : slices);
        part.flops = row_flops * part.push.rows;
        narrow_to_sequences(&part, batch, first, part.push.rows);
        emit(l, &part);
    }
}

// ---- Samples -----------------------------------------------------------------------------------

static void shrink(graph *g, const target *t, node *n)
{
    enum { SMALL_BATCH = 2, SMALL_LENGTH = 41 };
    (void)g;
    (void)t;
    const recurrence_node *own = n->attributes;
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++) {
        tensor *each = node_tensor(n, i);
        uint32_t *dims = each->shape.dims;
        dims[0] = MIN(dims[0], SMALL_BATCH);
        dims[1] = MIN(dims[1], has_states(own->names[i]) ? DIV_UP(SMALL_LENGTH, CHUNK_TOKENS)
                                                         : SMALL_LENGTH);
        each->place.rows = (uint32_t)shape_rows(each->shape);
    }
}

// Small keys and pairs keep the state from growing.
static void adjust_row(const node *n, uint32_t input, rng *stream, float *row)
{
    (void)stream;
    const recurrence_node *own = n->attributes;
    if (is_choice(own->names[input], "q|k|pairs|log_decay|beta"))
        scale_row(row, n->inputs[input]->place.cols,
                  0.5 / sqrt(MAX(own->form.d_key, CHUNK_TOKENS)));
}

const sample_rules recurrence_sample = {.shrink = shrink, .adjust_row = adjust_row};
