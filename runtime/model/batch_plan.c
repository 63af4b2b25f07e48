#include "model/batch_plan.h"

#include "base/numbers.h"
#include "compiler/plan/first_use.h"
#include "model/objective.h"

#define MAX_TOKENS (UINT64_C(1) << 24)

// Each chunk of the logits reads the head's weights again, and adds to their gradient.
#define LOGITS_CHUNK (256 * MIB)
#define ROOMY_LOGITS_CHUNK GIB

static void bind_parameters(const model *m, const recorder *r)
{
    const parameter_list *declared = &m->blueprint->parameters;
    for (size_t i = 0; i < MAX(declared->count, r->parameters.count) && !graph_failed(r->graph);
         i++) {
        const parameter *now = &(i < r->parameters.count ? &r->parameters : declared)->items[i];
        if (i < MIN(declared->count, r->parameters.count) &&
            strcmp(now->name, declared->items[i].name) == 0 &&
            shape_equal(now->shape, declared->items[i].shape) &&
            (!r->training || now->frozen == declared->items[i].frozen))
            model_bind(m, i, r->graph, r->parameter_tensors.items[i]);
        else
            graph_fail(r->graph, "its parameters change with the batch or the length, from %s on",
                       now->name);
    }
}

static tensor *store_total(batch_plan *p, tensor *x, gpu_span storage)
{
    graph *g = &p->plan.graph;
    if (x && p->options.accumulates)
        x = op_add(g, x, graph_external(g, x->shape, storage));
    return x ? op_store(g, x, storage) : NULL;
}

static void record_gradients(batch_plan *p, const objective *goal)
{
    graph *g = &p->plan.graph;
    const size_t count = p->parameters.count;
    store_total(p, goal->aux_loss, model_aux_loss_span(p->model));
    tensor **gradients = graph_alloc(g, count, sizeof(tensor *));
    derive_gradients(g, goal->known.items, goal->known.count, p->parameters.items, count,
                     gradients);

    // A parameter with no effect keeps the zeros that its gradient started with.
    for (size_t i = 0; i < count && !graph_failed(g); i++) {
        if (!model_has(p->model, i, GRADIENTS))
            continue;
        tensor *stored = store_total(p, gradients[i], model_span(p->model, i, GRADIENTS));
        if (stored)
            stored->lends = !p->options.accumulates;
    }
}

static const tensor *keep(tensor *t)
{
    if (t)
        t->kept = true;
    return t;
}

static head_loss_options loss_options_of(batch_plan *p)
{
    const model *m = p->model;
    graph *g = &p->plan.graph;
    const gpu_info *device = &m->target->device;
    const uint64_t bindable = MIN(device->max_binding, device->max_allocation) - KIB;
    return (head_loss_options){.loss_scale = graph_external(g, TFVK_SHAPE(1), m->scalars),
                               .gradients = p->options.gradients,
                               .chunk_bytes =
                                   MIN(bindable, g->roomy ? ROOMY_LOGITS_CHUNK : LOGITS_CHUNK)};
}

static void record_loss(batch_plan *p, recorder *r, const network *net,
                        const network_inputs *inputs)
{
    const model *m = p->model;
    head_loss_options options = r->loss_options;
    options.logits = p->options.logits;
    const objective goal = record_objective(r, net, inputs, options);
    const head_loss head = goal.head;
    store_total(p, head.loss, model_loss_span(m));
    p->logits = keep(head.logits);
    if (p->options.scores) {
        p->token_losses = keep(head.token_losses);
        p->token_hits = keep(head.token_hits);
    }
    if (p->options.gradients)
        record_gradients(p, &goal);
}

static void add_probe(batch_plan *p, tensor *t, scope where, const char *maker)
{
    graph *g = &p->plan.graph;
    const char *title =
        arena_format(&g->memory, "%s%s%s", scope_text(where).text, *maker ? ", " : "", maker);
    if (!title)
        graph_out_of_memory(g);
    GRAPH_PUSH(g, p->probes, (probe){.tensor = keep(t), .title = title, .scope = where});
}

// A plugin's kernels are watched in both directions, and the runtime's own on the way forward.
static void watch(batch_plan *p, network net)
{
    graph *g = &p->plan.graph;
    // What only an auxiliary loss reads may mix tokens and rows.
    if (p->options.watch == WATCH_ALL && !p->options.gradients)
        prune(g);
    const bool with_attention = p->options.watch == WATCH_ATTENTION_TOO;
    for (size_t at = 0, count = g->nodes.count; with_attention && at < count; at++) {
        const node *n = g->nodes.items[at];
        if (n->op->lower == lower_attention)
            GRAPH_PUSH(g, p->attentions,
                       (attention_probe){.q = keep(op_make_dense(g, n->inputs[0])),
                                         .k = keep(op_make_dense(g, n->inputs[1])),
                                         .shape = n->attributes,
                                         .scope = n->scope});
    }
    for (uint32_t i = 0;
         (with_attention || p->options.watch == WATCH_LAYERS) && i < net.layer_outputs.count; i++)
        add_probe(p, net.layer_outputs.items[i], (scope){.layer = i + 1}, "");
    for (size_t at = 0; p->options.watch == WATCH_ALL && at < g->nodes.count; at++) {
        const node *n = g->nodes.items[at];
        for (uint32_t i = 0; n->kernel && i < n->output_count; i++)
            add_probe(p, n->outputs[i], n->scope,
                      text_format("output %u of kernel %s", i, n->kernel).text);
        if (!n->kernel && n->scope.layer && !n->scope.backward && !node_result(n)->dense)
            add_probe(p, node_result(n), n->scope,
                      n->epilogue.step_count ? epilogue_text(&n->epilogue).text : n->op->name);
    }
}

static tfvk_status record_and_schedule(batch_plan *p, tfvk_error *err)
{
    const blueprint *b = p->model->blueprint;
    graph *g = &p->plan.graph;
    g->precision = p->model->target->precision;
    recorder r = recorder_start(g, &b->block, &b->settings, p->options.gradients);
    r.cache = p->options.cache;
    r.stores_source = p->options.output == TO_CACHE;
    r.held = p->options.held;
    r.loss_options = loss_options_of(p);
    r.replays = p->options.replays;
    const network_inputs inputs = inputs_as_tensors(&p->inputs, g);
    const network net = record_network(&r, inputs);
    if (p->options.gradients)
        find_parameter_roles(&r);
    bind_parameters(p->model, &r);
    p->parameters = r.parameter_tensors;
    merge_products(g);
    if (p->options.output == TO_LOSS)
        record_loss(p, &r, &net, &inputs);
    if (p->options.output == TO_LOGITS)
        p->logits = keep(net.logits);
    if (!graph_failed(g))
        watch(p, net);
    TRY_IN(graph_status(g, err), err, "block %s", b->block.plugin->block.name);
    return schedule_graph(g, p->model->target, &p->plan.schedule, err);
}

static tfvk_status check_shape(const blueprint *b, batch_shape shape, tfvk_error *err)
{
    const tfvk_settings *s = &b->settings;
    const uint32_t longest = MAX(shape.length, shape.source_length);
    if (shape.rows == 0 || shape.length == 0)
        return FAIL_INPUT(err, "the batch is empty: it has %u rows, and a length of %u", shape.rows,
                          shape.length);
    if (longest > MAX(s->context, b->scored_length))
        return FAIL_INPUT(err, "a batch of %u rows of %u tokens does not suit a context of %u",
                          shape.rows, longest, s->context);
    if ((s->task == TFVK_TASK_SEQ2SEQ) != (shape.source_length > 0))
        return FAIL_INPUT(err, shape.source_length ? "only a seq2seq model takes a source"
                                                   : "a seq2seq model needs a source");
    if ((uint64_t)shape.rows * longest > MAX_TOKENS)
        return FAIL_INPUT(
            err,
            "%u rows of %u tokens pass the limit of %s tokens in a step; use a smaller --batch",
            shape.rows, longest, text_count(MAX_TOKENS).text);
    return TFVK_OK;
}

static tfvk_status schedule_once(gpu *device, const model *m, plan_options options, bool roomy,
                                 batch_plan *out, tfvk_error *err)
{
    const tfvk_settings *s = &m->blueprint->settings;
    *out = (batch_plan){.model = m, .options = options, .plan.graph.roomy = roomy};
    TRY(check_shape(m->blueprint, options.shape, err));
    TRY(inputs_create(device, s, options.shape, options.gradients, &out->inputs, err));
    return record_and_schedule(out, err);
}

// A GPU's training step spends memory on speed, if it then takes at most half of the device. That
// goes by the device's size, so that other programs do not change a run's bits.
static tfvk_status schedule_on(gpu *device, const model *m, plan_options options, batch_plan *out,
                               tfvk_error *err)
{
    const target *t = m->target;
    const uint64_t share = MIN(t->device.memory_bytes / 2, gpu_room(&t->device));
    const uint64_t state = model_bytes(m->blueprint, t, FOR_ADAMW);
    if (options.gradients && !t->recompute && t->device.type != GPU_SOFTWARE && state < share) {
        if (schedule_once(device, m, options, true, out, err) == TFVK_OK &&
            state + out->plan.schedule.bytes <= share)
            return TFVK_OK;
        batch_plan_destroy(out);
    }
    return schedule_once(device, m, options, false, out, err);
}

tfvk_status batch_plan_outline(const model *m, plan_options options, batch_plan *out,
                               tfvk_error *err)
{
    return schedule_on(NULL, m, options, out, err);
}

// `taken` bytes of the device are not for this plan.
static tfvk_status check_memory(const batch_plan *p, uint64_t taken, tfvk_error *err)
{
    const gpu_info *device = &p->model->target->device;
    const uint64_t needed = taken + p->plan.schedule.bytes;
    if (needed > gpu_room(device))
        return FAIL(err, TFVK_ERR_MEMORY, "a batch of %u needs %s, and %s has %s",
                    p->options.shape.rows, text_bytes(needed).text, device->name,
                    gpu_room_text(device).text);
    return TFVK_OK;
}

static tfvk_status try_outline(const model *m, plan_options options, uint64_t taken,
                               tfvk_error *err)
{
    batch_plan trial;
    tfvk_status status = batch_plan_outline(m, options, &trial, err);
    for (size_t i = 0; options.cache && !options.cache->device && i < options.cache->buffers.count;
         i++)
        taken += options.cache->buffers.items[i].size;
    if (status == TFVK_OK)
        status = check_memory(&trial, taken, err);
    batch_plan_destroy(&trial);
    return status;
}

static void suggest_batch(const model *m, plan_options options, uint64_t taken, tfvk_error *err)
{
    while (!options.cache && (options.shape.rows /= 2) > 0) {
        tfvk_error ignored;
        if (try_outline(m, options, taken, &ignored) == TFVK_OK) {
            error_append(err, "; --batch %u would fit", options.shape.rows);
            return;
        }
    }
    error_append(err, options.cache ? "; decode fewer rows or tokens"
                                    : "; no batch fits, so use a smaller model or context");
}

static void suggest_room(const model *m, plan_options options, uint64_t taken, tfvk_error *err)
{
    suggest_batch(m, options, taken, err);
    if (!options.gradients || m->target->recompute)
        return;
    target thrifty = *m->target;
    thrifty.recompute = true;
    model same = *m;
    same.target = &thrifty;
    tfvk_error ignored;
    error_append(err, try_outline(&same, options, taken, &ignored) == TFVK_OK
                          ? "; with --recompute this batch would fit"
                          : "; --recompute needs less memory");
}

tfvk_status batch_plan_foresee(const blueprint *b, const gpu *device, const target *t,
                               model_use use, plan_options options, tfvk_error *err)
{
    const uint64_t taken = gpu_used_bytes(device) + model_bytes(b, t, use);
    model outline;
    tfvk_status status = model_outline(b, t, use, &outline, err);
    if (status == TFVK_OK &&
        (status = try_outline(&outline, options, taken, err)) == TFVK_ERR_MEMORY)
        suggest_room(&outline, options, taken, err);
    model_destroy(&outline);
    return status;
}

tfvk_status batch_plan_prepare(const model *m, plan_options options, uint64_t spare_bytes,
                               batch_plan *out, tfvk_error *err)
{
    for (bool outdated;; batch_plan_destroy(out)) {
        tfvk_status status = schedule_on(m->device, m, options, out, err);
        const uint64_t taken = gpu_used_bytes(m->device) - spare_bytes;
        if (status == TFVK_OK)
            status = check_memory(out, taken, err);
        if (status == TFVK_ERR_MEMORY)
            suggest_room(m, options, taken, err);
        TRY(status);
        TRY(first_use_check(m->device, m->target, &out->plan.schedule, &outdated, err));
        if (!outdated)
            return TFVK_OK;
    }
}

tfvk_status batch_plan_create(const model *m, plan_options options, batch_plan *out,
                              tfvk_error *err)
{
    TRY(batch_plan_prepare(m, options, 0, out, err));
    return plan_build(&out->plan, m->device, err);
}

void batch_plan_destroy(batch_plan *p)
{
    plan_destroy(&p->plan);
    inputs_destroy(&p->inputs);
    *p = (batch_plan){0};
}

tfvk_status batch_plan_post(batch_plan *p, const token_batch *b, step_options step, tfvk_error *err)
{
    p->targets = step.targets = step.targets ? step.targets : batch_target_count(b);
    step.number = (uint32_t)*p->model->steps;
    step.separator = tokenizer_role(&p->model->tokenizer, ROLE_END);
    return inputs_post(&p->inputs, b, step, err);
}

tfvk_status batch_plan_submit(batch_plan *p, const token_batch *b, step_options step,
                              tfvk_error *err)
{
    TRY(batch_plan_post(p, b, step, err));
    return gpu_submit(p->plan.program, err);
}

tfvk_status batch_plan_read_aux_loss(const batch_plan *p, float *loss, tfvk_error *err)
{
    model_scalars scalars;
    TRY(gpu_read(p->model->scalars, &scalars, err));
    *loss = scalars.aux_loss_sum / (float)MAX(p->targets, 1);
    return TFVK_OK;
}

tfvk_status batch_plan_read_loss(const batch_plan *p, float *loss, tfvk_error *err)
{
    model_scalars scalars;
    TRY(gpu_read(p->model->scalars, &scalars, err));
    *loss = scalars.loss_sum / (float)MAX(p->targets, 1);
    return TFVK_OK;
}
