#include "commands/adamw_options.h"

const option adamw_options[] = {
    {"beta1", "X", "(0.9)"},
    {"beta2", "X", "(0.95)"},
    {"adam-eps", "X", "(1e-8)"},
    {"weight-decay", "X", "on tensors of two dimensions (0.1)"},
    {"clip", "X", "the most that the gradients' norm may be; 0 for no limit (1)"},
    {0},
};

tfvk_status parse_adamw_options(const request *req, optimizer_options *o, tfvk_error *err)
{
    TRY(option_number(req, "min-lr", 0, o->rate, &o->min_rate, err));
    TRY(option_integer(req, "warmup", 0, MAX_STEPS, &o->warmup, err));
    TRY(option_number(req, "beta1", 0, 0.999999, &o->beta1, err));
    TRY(option_number(req, "beta2", 0, 0.999999, &o->beta2, err));
    TRY(option_number(req, "adam-eps", 1e-30, 1, &o->epsilon, err));
    TRY(option_number(req, "weight-decay", 0, 1e3, &o->weight_decay, err));
    return option_number(req, "clip", 0, 1e30, &o->clip, err);
}
