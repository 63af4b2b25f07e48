#include "optimizer_flags.h"

const flag optimizer_flags[] = {
    {"beta1", "X", "(0.9)"},
    {"beta2", "X", "(0.95)"},
    {"adam-eps", "X", "(1e-8)"},
    {"weight-decay", "X", "on tensors of two dimensions (0.1)"},
    {"clip", "X", "the most that the gradients' norm may be; 0 for no limit (1)"},
    {0},
};

tfvk_status parse_optimizer(const arguments *args, optimizer_options *o, tfvk_error *err)
{
    TRY(argument_number(args, "min-lr", 0, o->rate, &o->min_rate, err));
    TRY(argument_integer(args, "warmup", 0, MAX_STEPS, &o->warmup, err));
    TRY(argument_number(args, "beta1", 0, 0.999999, &o->beta1, err));
    TRY(argument_number(args, "beta2", 0, 0.999999, &o->beta2, err));
    TRY(argument_number(args, "adam-eps", 1e-30, 1, &o->epsilon, err));
    TRY(argument_number(args, "weight-decay", 0, 1e3, &o->weight_decay, err));
    return argument_number(args, "clip", 0, 1e30, &o->clip, err);
}
