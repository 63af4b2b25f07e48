#include "model/pass.h"

#include "base/numbers.h"
#include "graph/step.h"
#include "model/network.h"
#include "ops/ops.h"
#include "passes/passes.h"

#define MAX_TOKENS (UINT64_C(1) << 24)
#define MAX_LOGITS_CHUNK (256 * MIB)

// Returns the size of the whole buffer.
static uint64_t lay_out_inputs(pass *p)
{
    const gpu_span inputs = p->inputs.buffer ? p->inputs : gpu_placeholder(p);
    const uint64_t tokens = (uint64_t)p->options.batch * p->options.length;
    const uint64_t words[] = {
        [STEP_HEADER] = STEP_HEADER_WORDS + (uint64_t)p->options.batch,
        [STEP_IDS] = tokens,
        [STEP_TARGETS] = tokens,
        [STEP_USERS] = p->options.gradients ? p->model->blueprint->settings.vocab + 1 + tokens : 1,
    };
    uint64_t offset = 0;
    for (size_t i = 0; i < STEP_PART_COUNT; i++) {
        p->parts[i] =
            (gpu_span){inputs.buffer, offset, ROUND_UP(words[i] * sizeof(uint32_t), GPU_ALIGNMENT)};
        offset += p->parts[i].size;
    }
    return offset;
}

static tensor *input_part(pass *p, size_t part)
{
    return graph_external(&p->plan.graph,
                          TFVK_SHAPE((uint32_t)(p->parts[part].size / sizeof(uint32_t))),
                          p->parts[part]);
}

static void bind_parameters(const model *m, const recorder *r)
{
    const parameter_list *declared = &m->blueprint->parameters;
    for (size_t i = 0; i < MAX(declared->count, r->parameters.count) && !graph_failed(r->graph);
         i++) {
        const parameter *now = &(i < r->parameters.count ? &r->parameters : declared)->items[i];
        if (i < MIN(declared->count, r->parameters.count) &&
            strcmp(now->name, declared->items[i].name) == 0 &&
            shape_equal(now->shape, declared->items[i].shape))
            r->parameter_tensors.items[i]->storage = model_span(m, i, WEIGHTS);
        else
            graph_fail(r->graph, "its parameters change with the batch or the length, from %s on",
                       now->name);
    }
}

static void record_gradients(const model *m, const recorder *r, network net, head_loss head)
{
    graph *g = r->graph;
    const size_t count = r->parameters.count;
    const seed seeds[] = {{net.hidden, head.dx}, {net.head_weight, head.dweight}};
    tensor **gradients = graph_alloc(g, count, sizeof(tensor *));
    derive_gradients(g, seeds, COUNT_OF(seeds), r->parameter_tensors.items, count, gradients);
    // A parameter with no effect keeps the zeros that its gradient started with.
    for (size_t i = 0; i < count && !graph_failed(g); i++) {
        tensor *stored =
            gradients[i] ? op_store(g, gradients[i], model_span(m, i, GRADIENTS)) : NULL;
        if (stored)
            stored->lends = true;
    }
}

static tfvk_status record_and_schedule(pass *p, tfvk_error *err)
{
    const model *m = p->model;
    const blueprint *b = m->blueprint;
    graph *g = &p->plan.graph;
    lay_out_inputs(p);
    g->step = input_part(p, STEP_HEADER);
    recorder r = recorder_start(g, &b->block, &b->settings, p->options.gradients);
    const network net =
        record_network(&r, (network_inputs){p->options.batch, p->options.length,
                                            input_part(p, STEP_IDS), input_part(p, STEP_USERS)});
    bind_parameters(m, &r);
    merge_products(g);

    const head_loss head =
        op_head_loss(g, net.hidden, net.head_weight,
                     (head_loss_options){
                         .targets = input_part(p, STEP_TARGETS),
                         .loss_scale = graph_external(g, TFVK_SHAPE(1), m->scalars),
                         .gradients = p->options.gradients,
                         .logits = p->options.logits,
                         .chunk_bytes = MIN(m->target->device.max_binding - KIB, MAX_LOGITS_CHUNK),
                     });
    op_store(g, head.loss,
             gpu_subspan(m->scalars, offsetof(model_scalars, loss_sum), GPU_ALIGNMENT));
    if (head.logits)
        head.logits->kept = true;
    p->logits = head.logits;
    if (p->options.gradients)
        record_gradients(m, &r, net, head);
    TRY_IN(graph_status(g, err), err, "block %s", b->block.plugin->block.name);
    return schedule_graph(g, m->target, &p->plan.schedule, err);
}

static tfvk_status check_options(const model *m, pass_options options, tfvk_error *err)
{
    const tfvk_settings *s = &m->blueprint->settings;
    if (s->task != TFVK_TASK_CAUSAL)
        return FAIL_INPUT(err,
                          "only causal models run; add --task causal to run this shape as one");
    if (options.batch == 0 || options.length == 0 || options.length > s->context)
        return FAIL_INPUT(err, "a batch of %u rows of %u tokens does not suit a context of %u",
                          options.batch, options.length, s->context);
    if ((uint64_t)options.batch * options.length > MAX_TOKENS)
        return FAIL_INPUT(
            err,
            "%u rows of %u tokens pass the limit of %s tokens in a step; use a smaller --batch",
            options.batch, options.length, text_count(MAX_TOKENS).text);
    return TFVK_OK;
}

static tfvk_status schedule_within_memory(pass *p, tfvk_error *err)
{
    const gpu_info *device = &p->model->target->device;
    TRY(record_and_schedule(p, err));
    const uint64_t needed = gpu_used_bytes(p->model->device) + p->plan.schedule.bytes;
    if (needed > device->memory_bytes)
        return FAIL(err, TFVK_ERR_MEMORY, "a batch of %u needs %s, and %s has %s", p->options.batch,
                    text_bytes(needed).text, device->name, text_bytes(device->memory_bytes).text);
    return TFVK_OK;
}

static void suggest_batch(const pass *too_large, tfvk_error *err)
{
    for (uint32_t batch = too_large->options.batch / 2; batch > 0; batch /= 2) {
        pass trial = {too_large->model, too_large->options};
        trial.options.batch = batch;
        tfvk_error ignored;
        const tfvk_status status = schedule_within_memory(&trial, &ignored);
        plan_destroy(&trial.plan);
        if (status == TFVK_OK) {
            error_append(err, "; --batch %u would fit", batch);
            return;
        }
    }
    error_append(err, "; no batch fits, so use a smaller model or context");
}

tfvk_status pass_create(const model *m, pass_options options, pass *out, tfvk_error *err)
{
    *out = (pass){m, options};
    TRY(check_options(m, options, err));
    TRY(gpu_buffer_create(m->device, lay_out_inputs(out), GPU_ON_DEVICE, &out->inputs, err));
    const tfvk_status status = schedule_within_memory(out, err);
    if (status == TFVK_ERR_MEMORY)
        suggest_batch(out, err);
    TRY(status);
    TRY(plan_build(&out->plan, m->device, err));
    return mailbox_create(m->device, out->inputs, TO_DEVICE, &out->upload, err);
}

tfvk_status pass_outline(const model *m, pass_options options, pass *out, tfvk_error *err)
{
    *out = (pass){m, options};
    TRY(check_options(m, options, err));
    return record_and_schedule(out, err);
}

void pass_destroy(pass *p)
{
    mailbox_destroy(&p->upload);
    plan_destroy(&p->plan);
    gpu_buffer_destroy(p->inputs.buffer);
    *p = (pass){0};
}

static void *part_of(const pass *p, void *slot, size_t part)
{
    return (char *)slot + p->parts[part].offset;
}

tfvk_status pass_submit(pass *p, const uint32_t *windows, uint32_t dropout_seed, tfvk_error *err)
{
    const tfvk_settings *s = &p->model->blueprint->settings;
    const uint32_t length = p->options.length;
    const uint32_t tokens = p->options.batch * length;
    void *slot;
    TRY(mailbox_next(&p->upload, &slot, err));
    step_header *header = part_of(p, slot, STEP_HEADER);
    uint32_t *ids = part_of(p, slot, STEP_IDS);
    uint32_t *targets = part_of(p, slot, STEP_TARGETS);

    header->causal = true;
    header->loss_weight = 1 / (float)tokens;
    step_set_dropout(header, s->dropout, dropout_seed);
    for (size_t row = 0; row < p->options.batch; row++, windows += length + 1) {
        header->lengths[row] = length;
        memcpy(ids + row * length, windows, length * sizeof *ids);
        memcpy(targets + row * length, windows + 1, length * sizeof *ids);
    }
    if (p->options.gradients)
        index_tokens(ids, tokens, s->vocab, part_of(p, slot, STEP_USERS));
    TRY(mailbox_post(&p->upload, err));
    return gpu_submit(p->plan.program, err);
}

tfvk_status pass_read_loss(const pass *p, float *loss, tfvk_error *err)
{
    model_scalars scalars;
    TRY(gpu_read(p->model->scalars, &scalars, err));
    *loss = scalars.loss_sum / (float)(p->options.batch * p->options.length);
    return TFVK_OK;
}
