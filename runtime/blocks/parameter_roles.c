// What the graph shows of each parameter: whether it is a matrix, a table, or never trained.
#include "blocks/recorder.h"

typedef struct role {
    bool from_parameters; // And constants, with nothing of the batch.
    bool multiplied, embeds, looked_up;
    bool detached, attached; // It has readers that pass no gradient back, and that may.
} role;

static void mark_what_is_made_from_parameters(const recorder *r, role *roles)
{
    LIST_EACH (t, r->parameter_tensors)
        roles[(*t)->id].from_parameters = true;
    LIST_EACH (n, r->graph->nodes) {
        bool all = (*n)->input_count > 0;
        ARRAY_EACH (input, (*n)->inputs, (*n)->input_count)
            all &= roles[(*input)->id].from_parameters || (*input)->content;
        ARRAY_EACH (output, (*n)->outputs, (*n)->output_count)
            roles[(*output)->id].from_parameters = all;
    }
}

static void mark_inputs(const node *n, role *roles)
{
    const role result = roles[node_result(n)->id];
    for (uint32_t i = 0; i < n->input_count; i++) {
        role *input = &roles[n->inputs[i]->id];
        input->multiplied |=
            (is_product(n) && i < 2) || (result.from_parameters && result.multiplied);
        input->embeds |= n->op->tables >> i & 1;
        input->looked_up |= input->embeds || (n->op->lower == lower_take_rows && i == 0);
        input->detached |= n->op == &detach_operation;
        input->attached |= n->op != &detach_operation;
    }
}

// A model that is only quantized is for inference.
static bool user_trains(const adaptation *a, const parameter *p)
{
    const bool by_default = a->rank ? p->is_adapter || names_tensor(a->fresh.text, p->name)
                                    : !a->bits || *a->freeze.text;
    return (*a->only.text ? names_tensor(a->only.text, p->name) : by_default) &&
           !names_tensor(a->freeze.text, p->name);
}

void find_parameter_roles(recorder *r)
{
    role *roles = graph_alloc(r->graph, r->graph->tensors.count + 1, sizeof *roles);
    if (!roles)
        return;
    mark_what_is_made_from_parameters(r, roles);
    for (size_t at = r->graph->nodes.count; at-- > 0;)
        mark_inputs(r->graph->nodes.items[at], roles);
    for (size_t i = 0; i < r->parameters.count; i++) {
        parameter *p = &r->parameters.items[i];
        const role own = roles[r->parameter_tensors.items[i]->id];
        p->is_matrix = own.multiplied && p->shape.rank >= 2 &&
                       p->shape.dims[p->shape.rank - 2] > 1 && shape_cols(p->shape) > 1;
        p->is_table = own.embeds;
        p->is_looked_up = own.looked_up;
        p->is_fixed = !user_trains(&r->block->adaptation, p);
        p->frozen |= p->is_fixed || (own.detached && !own.attached);
        p->bits = p->is_fixed && p->is_matrix && p->layer && !p->is_adapter
                      ? r->block->adaptation.bits
                      : 0;
    }
}
