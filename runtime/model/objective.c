#include "model/objective.h"

typedef struct builder {
    recorder *recorder;
    tensor *aux_gradient; // The same for each auxiliary loss.
    gradient_list known;

    // The chunk of the logits that the block changed last.
    tensor *before, *after;
    size_t first_node, first_loss;
} builder;

static void add_loss_gradients(builder *b, size_t first, gradient_list *known)
{
    const recorder *r = b->recorder;
    for (size_t i = first; i < r->losses.count; i++)
        GRAPH_PUSH(r->graph, *known,
                   (known_gradient){.of = r->losses.items[i], .gradient = b->aux_gradient});
}

static tensor *change_logits(void *context, tensor *logits, uint32_t first_row)
{
    builder *b = context;
    b->before = logits;
    b->first_node = b->recorder->graph->nodes.count;
    b->first_loss = b->recorder->losses.count;
    return b->after = record_logits(b->recorder, logits, first_row, true);
}

// What the block's callback read that is older than it: the chunk first, then such as parameters.
static tensor_list read_from_outside(const builder *b)
{
    graph *g = b->recorder->graph;
    tensor_list found = {0};
    GRAPH_PUSH(g, found, b->before);
    bool *listed = graph_alloc(g, b->before->id, sizeof *listed);
    for (size_t at = b->first_node; listed && at < g->nodes.count; at++) {
        ARRAY_EACH (t, g->nodes.items[at]->inputs, g->nodes.items[at]->input_count) {
            if ((*t)->id < b->before->id && !listed[(*t)->id]) {
                listed[(*t)->id] = true;
                GRAPH_PUSH(g, found, *t);
            }
        }
    }
    return found;
}

// Gradients that do not go to the chunk wait for the main backward pass.
static tensor *derive_logits(void *context, tensor *gradient)
{
    builder *b = context;
    graph *g = b->recorder->graph;
    if (graph_failed(g))
        return NULL;
    const scope outer = g->scope;
    const tensor_list read = read_from_outside(b);
    gradient_list known = {0};
    GRAPH_PUSH(g, known, (known_gradient){.of = b->after, .gradient = gradient});
    add_loss_gradients(b, b->first_loss, &known);
    tensor **gradients = graph_alloc(g, read.count, sizeof(tensor *));
    derive_gradients_since(g, b->first_node, known.items, known.count, read.items, read.count,
                           gradients);
    g->scope = outer;
    if (graph_failed(g))
        return NULL;
    for (size_t i = 1; i < read.count; i++)
        if (gradients[i])
            GRAPH_PUSH(g, b->known,
                       (known_gradient){.of = read.items[i], .gradient = gradients[i]});
    return gradients[0] ? gradients[0] : op_zeros(g, b->before->shape);
}

static tensor *sum_of(graph *g, const tensor_list *terms)
{
    tensor *sum = NULL;
    LIST_EACH (term, *terms)
        sum = sum ? op_add(g, sum, *term) : *term;
    return sum;
}

objective record_objective(recorder *r, const network *net, const network_inputs *inputs,
                           head_loss_options options)
{
    graph *g = r->graph;
    builder b = {.recorder = r,
                 .aux_gradient = op_mul(g, options.loss_scale, inputs->target_share)};
    r->losses.count = net->loss_count; // The chunks add those of the logits again.
    add_loss_gradients(&b, 0, &b.known);
    options.targets = inputs->targets;
    options.bias = net->head_bias;
    options.squared = gives_number(r->settings);
    if (changes_logits(r))
        options.rule =
            (logit_rule){.forward = change_logits, .backward = derive_logits, .context = &b};

    objective out = {.head = op_head_loss(g, net->hidden, net->head_weight, options)};
    out.known = b.known;
    GRAPH_PUSH(g, out.known, (known_gradient){.of = net->hidden, .gradient = out.head.dx});
    GRAPH_PUSH(g, out.known,
               (known_gradient){.of = net->head_weight, .gradient = out.head.dweight});
    if (net->head_bias)
        GRAPH_PUSH(g, out.known,
                   (known_gradient){.of = net->head_bias, .gradient = out.head.dbias});
    if (r->losses.count)
        out.aux_loss = op_mul(g, sum_of(g, &r->losses), inputs->target_count);
    return out;
}
