#include "model/inputs.h"

#include "base/numbers.h"

tfvk_status inputs_create(gpu *device, const tfvk_settings *settings, batch_shape shape,
                          bool gradients, step_inputs *out, tfvk_error *err)
{
    *out = (step_inputs){.settings = settings, .shape = shape, .gradients = gradients};
    const uint64_t tokens = (uint64_t)shape.rows * shape.length;
    const uint64_t source_tokens = (uint64_t)shape.rows * shape.source_length;
    const uint64_t words[INPUT_PART_COUNT] = {
        [INPUT_HEADER] = STEP_HEADER_WORDS + (uint64_t)shape.rows,
        [INPUT_IDS] = tokens,
        [INPUT_TOKEN_INDEX] = gradients ? settings->vocab + 1 + tokens : 0,
        [INPUT_SOURCE_HEADER] = source_tokens ? STEP_HEADER_WORDS + (uint64_t)shape.rows : 0,
        [INPUT_SOURCE_IDS] = source_tokens,
        [INPUT_SOURCE_TOKEN_INDEX] =
            gradients && source_tokens ? settings->vocab + 1 + source_tokens : 0,
        [INPUT_TYPES] = settings->token_types ? tokens : 0,
        [INPUT_TYPE_TOKEN_INDEX] =
            gradients && settings->token_types ? settings->token_types + 1 + tokens : 0,
        [INPUT_POSITIONS] = shape.length,
        [INPUT_TARGETS] = tokens,
    };
    uint64_t size = 0;
    for (input_part i = 0; i < INPUT_PART_COUNT; i++) {
        out->parts[i] =
            (gpu_span){.buffer = NULL,
                       .offset = size,
                       .size = ROUND_UP(MAX(words[i], 1) * sizeof(uint32_t), GPU_ALIGNMENT)};
        size += out->parts[i].size;
    }
    out->whole.size = size;
    if (device) {
        TRY(gpu_buffer_create(device, size, GPU_ON_DEVICE, &out->whole, err));
        TRY(staging_create(device, out->whole, TO_DEVICE, &out->upload, err));
    }
    for (input_part i = 0; i < INPUT_PART_COUNT; i++)
        out->parts[i].buffer = device ? out->whole.buffer : gpu_placeholder(out).buffer;
    return TFVK_OK;
}

void inputs_destroy(step_inputs *in)
{
    staging_destroy(&in->upload);
    gpu_buffer_destroy(in->whole.buffer);
    *in = (step_inputs){0};
}

network_inputs inputs_as_tensors(const step_inputs *in, graph *g)
{
    tensor *parts[INPUT_PART_COUNT];
    for (input_part i = 0; i < INPUT_PART_COUNT; i++)
        parts[i] = graph_external(g, TFVK_SHAPE((uint32_t)(in->parts[i].size / sizeof(uint32_t))),
                                  in->parts[i]);
    g->step = parts[INPUT_HEADER];
    g->source_step = parts[INPUT_SOURCE_HEADER];
    return (network_inputs){
        .batch = in->shape.rows,
        .tokens = {.length = in->shape.length,
                   .ids = parts[INPUT_IDS],
                   .token_index = parts[INPUT_TOKEN_INDEX]},
        .source = {.length = in->shape.source_length,
                   .ids = parts[INPUT_SOURCE_IDS],
                   .token_index = parts[INPUT_SOURCE_TOKEN_INDEX]},
        .types = {.length = in->shape.length,
                  .ids = parts[INPUT_TYPES],
                  .token_index = parts[INPUT_TYPE_TOKEN_INDEX]},
        .positions = parts[INPUT_POSITIONS],
        .targets = parts[INPUT_TARGETS],
        .target_count = graph_external(g, TFVK_SHAPE(1), in->parts[INPUT_TARGET_COUNT]),
        .target_share = graph_external(g, TFVK_SHAPE(1), in->parts[INPUT_TARGET_SHARE]),
    };
}

static void *part_of(const step_inputs *in, void *slot, input_part part)
{
    return (char *)slot + in->parts[part].offset;
}

// Fills a part of ids, and the part of token_index that follows it.
static void put_ids(const step_inputs *in, void *slot, input_part part, const uint32_t *ids,
                    uint32_t length, uint32_t bound)
{
    const uint32_t count = in->shape.rows * length;
    memcpy(part_of(in, slot, part), ids, count * sizeof *ids);
    if (in->gradients)
        index_tokens(ids, count, bound, part_of(in, slot, part + 1));
}

static void put_number(const step_inputs *in, void *slot, input_part part, float value)
{
    const float quad[4] = {value};
    memcpy(part_of(in, slot, part), quad, sizeof quad);
}

static void put_header(const step_inputs *in, step_header *header, bool causal, step_options step,
                       uint32_t length, const uint32_t *lengths)
{
    header->causal = causal;
    header->position = step.position;
    header->first_row = step.first_row;
    header->number = step.number;
    header->separator = step.separator;
    header->first_token = step.first_row * length;
    header->loss_weight = 1 / (float)MAX(step.targets, 1);
    step_set_dropout(header, in->settings->dropout, step.seed);
    for (uint32_t row = 0; row < in->shape.rows; row++)
        header->lengths[row] = step.position + lengths[row];
}

tfvk_status inputs_post(step_inputs *in, const token_batch *b, step_options step, tfvk_error *err)
{
    const tfvk_settings *s = in->settings;
    const batch_shape shape = in->shape;
    void *slot;
    TRY(staging_next(&in->upload, &slot, err));
    put_header(in, part_of(in, slot, INPUT_HEADER), !is_encoder(s), step, shape.length, b->lengths);
    put_ids(in, slot, INPUT_IDS, b->ids, shape.length, s->vocab);
    if (shape.source_length) {
        put_header(in, part_of(in, slot, INPUT_SOURCE_HEADER), false,
                   (step_options){.seed = step.seed,
                                  .first_row = step.first_row,
                                  .number = step.number,
                                  .separator = step.separator},
                   shape.source_length, b->source_lengths);
        put_ids(in, slot, INPUT_SOURCE_IDS, b->source_ids, shape.source_length, s->vocab);
    }
    if (s->token_types)
        put_ids(in, slot, INPUT_TYPES, b->types, shape.length, s->token_types);

    // Padding takes the last real position, which is inside every table.
    uint32_t *positions = part_of(in, slot, INPUT_POSITIONS);
    for (uint32_t t = 0; t < shape.length; t++)
        positions[t] = step.position + MIN(t, b->lengths[0] - 1);
    memcpy(part_of(in, slot, INPUT_TARGETS), b->targets,
           (size_t)shape.rows * shape.length * sizeof *b->targets);
    const float count = in->gradients ? (float)batch_target_count(b) : 0;
    put_number(in, slot, INPUT_TARGET_COUNT, count);
    put_number(in, slot, INPUT_TARGET_SHARE, count / (float)MAX(step.targets, 1));
    return staging_post(&in->upload, err);
}
