#include "compiler/plan/schedule.h"

#include "base/numbers.h"
#include "compiler/passes/passes.h"

gpu_span bound_range(view window)
{
    const gpu_span storage = window.root->storage;
    const uint64_t first = view_start(window) / GPU_ALIGNMENT * GPU_ALIGNMENT;
    return gpu_subspan(storage, first, view_end(window) - first);
}

uint64_t launch_bytes(const launch *what)
{
    uint64_t total = 0;
    EACH_OPERAND (o, what) {
        bool read_twice = false;
        for (const operand *earlier = what->operands; earlier < o; earlier++)
            read_twice |= earlier->access == o->access && earlier->window.root == o->window.root &&
                          earlier->window.offset == o->window.offset;
        total += read_twice ? 0 : view_bytes(o->window);
    }
    return total;
}

// Lets tensors share memory wherever that saves a copy. A whole is placed before its parts.
static void share_memory(const graph *g)
{
    for (size_t i = g->nodes.count; i-- > 0;)
        if (g->nodes.items[i]->op->place_inputs)
            g->nodes.items[i]->op->place_inputs(g->nodes.items[i]);
    LIST_EACH (n, g->nodes)
        if ((*n)->op->place_outputs)
            (*n)->op->place_outputs(*n);
}

// Checked before lowering, which would cut such a tensor into a great many launches.
static tfvk_status check_allocations(const graph *g, const gpu_info *device, tfvk_error *err)
{
    const uint64_t most = device->max_allocation;
    LIST_EACH (n, g->nodes) {
        const tensor *root = node_result(*n)->place.root;
        if (tensor_bytes(root) > most)
            return FAIL(err, TFVK_ERR_MEMORY,
                        "a tensor of %s needs %s, and %s allocates at most %s at a time",
                        shape_text(root->shape).text, text_bytes(tensor_bytes(root)).text,
                        device->name, text_bytes(most).text);
    }
    return TFVK_OK;
}

// The most that is alive at once, in the order of the nodes.
static uint64_t rough_bytes(graph *g)
{
    bool *needed_later = graph_alloc(g, g->tensors.count + 1, sizeof *needed_later);
    uint64_t alive = 0, most = 0;
    for (size_t i = g->nodes.count; needed_later && i-- > 0;) {
        const node *n = g->nodes.items[i];
        for (uint32_t j = 0; j < n->input_count; j++) {
            const tensor *root = n->inputs[j]->place.root;
            alive += needed_later[root->id] || root->storage.buffer ? 0 : tensor_bytes(root);
            needed_later[root->id] = true;
        }
        most = MAX(most, alive);
        for (uint32_t j = 0; j < n->output_count; j++) {
            const tensor *root = n->outputs[j]->place.root;
            if (root->producer == n && needed_later[root->id] && !root->storage.buffer)
                alive -= tensor_bytes(root);
        }
    }
    return most;
}

// Only placing tells the need exactly, and for a step this far too large that takes minutes.
static tfvk_status check_total(graph *g, const gpu_info *device, tfvk_error *err)
{
    const uint64_t needed = rough_bytes(g);
    if (needed / 2 > gpu_room(device))
        return FAIL(err, TFVK_ERR_MEMORY, "a step needs about %s, and %s has %s",
                    text_bytes(needed).text, device->name, gpu_room_text(device).text);
    return TFVK_OK;
}

static tfvk_status check_bindings(const launch *what, const gpu_info *device, tfvk_error *err)
{
    EACH_OPERAND (o, what)
        if (bound_range(o->window).size > device->max_binding)
            return FAIL(err, TFVK_ERR_MEMORY,
                        "kernel %s needs %s of a tensor at once, and %s binds at most %s; use a "
                        "shorter context",
                        what->shader.name, text_bytes(bound_range(o->window).size).text,
                        device->name, text_bytes(device->max_binding).text);
    return TFVK_OK;
}

tfvk_status schedule_graph(graph *g, const target *t, schedule *out, tfvk_error *err)
{
    *out = (schedule){0};
    if (t->recompute)
        recompute_layers(g);
    g->scope = (scope){0};
    g->precision = t->precision;
    prune(g);
    dequantize_weights(g, &t->device);
    make_token_programs(g);
    fuse(g, &t->device);
    if (!g->roomy)
        remake_activations(g);
    narrow_operands(g);
    recompute_doubles(g);
    TRY(graph_status(g, err));
    share_memory(g);
    TRY(check_allocations(g, &t->device, err));
    if (!t->need_not_fit)
        TRY(check_total(g, &t->device, err));
    return schedule_nodes(g, t, out, err);
}

tfvk_status schedule_nodes(graph *g, const target *t, schedule *out, tfvk_error *err)
{
    lowering l = {.graph = g, .target = t};
    for (size_t i = 0; i < g->nodes.count && !graph_failed(g); i++) {
        l.node = g->nodes.items[i];
        l.node->op->lower(&l, l.node);
    }
    TRY(graph_status(g, err));
    LIST_EACH (what, l.launches)
        TRY(check_bindings(what, &t->device, err));

    out->launches = l.launches;
    out->decisions = l.decisions;
    out->most_groups = t->most_groups ? t->most_groups : GPU_MAX_GROUPS;
    out->submission_flops = 2 * launch_flops_limit(t);
    order_launches(g, l.launches.items, l.launches.count, out);
    place_memory(g, t, out);
    return graph_status(g, err);
}
