#include "model/groups.h"

#include "base/numbers.h"
#include "base/quantized.h"
#include "compiler/graph/padded.h"

#define ROW_BYTES (BANK_COLS * sizeof(float))

// Drivers refuse one huge allocation sooner than several large ones.
#define USUAL_BANK_LIMIT GIB

parameter_group group_of(const parameter *p, const target *t, model_use use)
{
    const bool may_round =
        (use == FOR_NARROW_INFERENCE || p->is_fixed) && (p->is_matrix || p->is_table);
    if (use <= FOR_INFERENCE || p->frozen)
        return (parameter_group){.only_narrow = may_round && !p->bits, .bits = p->bits};
    if (use == FOR_GRADIENTS)
        return (parameter_group){.rule = BY_CALLER};
    const bool takes_muon = use == FOR_MUON && p->layer && p->is_matrix;
    return (parameter_group){.rule = takes_muon ? BY_MUON : BY_ADAMW,
                             .lr_scale = p->lr_scale,
                             .decays = p->decays,
                             .travels_narrow = t->ranks > 1 && t->precision != PRECISION_F32 &&
                                               (p->is_matrix || p->is_table),
                             .shape = takes_muon ? p->shape : (tfvk_shape){0}};
}

tfvk_shape stored_shape(const parameter *p)
{
    return p->bits ? shape_with_cols(p->shape, quantized_words(shape_cols(p->shape), p->bits))
                   : p->shape;
}

bank bank_for(parameter_group group)
{
    return (bank){
        .rule = group.rule, .only_narrow = group.only_narrow, .is_quantized = group.bits > 0};
}

static bool share_banks(parameter_group a, parameter_group b)
{
    return a.rule == b.rule && a.only_narrow == b.only_narrow && a.bits == b.bits;
}

static bool groups_equal(parameter_group a, parameter_group b)
{
    return share_banks(a, b) && a.lr_scale == b.lr_scale && a.decays == b.decays &&
           a.travels_narrow == b.travels_narrow && shape_equal(a.shape, b.shape);
}

tfvk_shape stacked_shape(tfvk_shape shape)
{
    while (shape_rows(shape) * quads_of(shape_cols(shape)) * 4 * sizeof(float) % GPU_ALIGNMENT)
        shape.dims[0]++;
    return shape;
}

typedef struct placer {
    const parameter_list *parameters;
    const target *target;
    model_use use;
    uint64_t limit, used; // Of the last bank.
    bool *placed;
    arena *memory;
    parameter_layout *layout;
} placer;

static bool place(placer *p, size_t index, parameter_group group)
{
    parameter_layout *l = p->layout;
    const tfvk_shape shape = stored_shape(&p->parameters->items[index]);
    const uint64_t size = padded_bytes(group.rule == BY_MUON ? stacked_shape(shape) : shape);
    const segment *last = l->segments.count ? &l->segments.items[l->segments.count - 1] : NULL;
    const bool needs_bank = !last || !share_banks(last->group, group) || p->used + size > p->limit;
    if (needs_bank && !LIST_PUSH(p->memory, l->banks, bank_for(group)))
        return false;
    p->used = needs_bank ? 0 : p->used;
    const parameter_home home = l->homes[index] =
        (parameter_home){.bank = (uint32_t)l->banks.count - 1, .offset = p->used};
    if ((needs_bank || !groups_equal(last->group, group)) &&
        !LIST_PUSH(p->memory, l->segments,
                   (segment){.group = group, .bank = home.bank, .offset = home.offset}))
        return false;
    p->used += size;
    p->placed[index] = true;
    l->segments.items[l->segments.count - 1].size += size;
    l->banks.items[home.bank].rows = (uint32_t)DIV_UP(p->used, ROW_BYTES);
    return true;
}

// Places the group of parameter `first`, which is its first member.
static bool place_group(placer *p, size_t first)
{
    const parameter_group group = group_of(&p->parameters->items[first], p->target, p->use);
    for (size_t i = first; i < p->parameters->count; i++)
        if (groups_equal(group_of(&p->parameters->items[i], p->target, p->use), group) &&
            !place(p, i, group))
            return false;
    return true;
}

// Groups, and the parameters in each, keep the order in which they are declared. The backward pass
// then fills a bank's gradients from its end, and can borrow its start.
tfvk_status lay_out_parameters(const parameter_list *parameters, const target *t, model_use use,
                               arena *memory, parameter_layout *out, tfvk_error *err)
{
    *out = (parameter_layout){.homes = ARENA_NEW(memory, parameter_home, parameters->count)};
    placer p = {.parameters = parameters,
                .target = t,
                .use = use,
                .limit = MIN(t->device.max_allocation, USUAL_BANK_LIMIT) / ROW_BYTES * ROW_BYTES,
                .placed = ARENA_NEW(memory, bool, parameters->count),
                .memory = memory,
                .layout = out};
    if (!out->homes || !p.placed)
        return FAIL_MEMORY(err);
    for (size_t first = 0; first < parameters->count; first++) {
        if (p.placed[first])
            continue;
        const parameter_group kind = group_of(&parameters->items[first], t, use);
        for (size_t i = first; i < parameters->count; i++)
            if (!p.placed[i] && share_banks(group_of(&parameters->items[i], t, use), kind) &&
                !place_group(&p, i))
                return FAIL_MEMORY(err);
    }
    return share_out(parameters, t, memory, out, err);
}

uint32_t part_bytes(const bank *b, bank_part part, precision format)
{
    const bool has[] = {[WEIGHTS] = !b->only_narrow || format == PRECISION_F32,
                        [NARROW_WEIGHTS] = format != PRECISION_F32 && !b->is_quantized,
                        [GRADIENTS] = b->rule != NOT_TRAINED,
                        [MEANS] = b->rule >= BY_ADAMW,
                        [SQUARES] = b->rule == BY_ADAMW};
    return has[part] ? element_bytes(part == NARROW_WEIGHTS ? format : PRECISION_F32) : 0;
}
