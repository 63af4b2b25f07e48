#include "commands/optimizer_options.h"

const option update_options[] = {
    {"optimizer", OPTIMIZER_NAMES,
     "muon takes the layers' matrices, and leaves the rest to AdamW (adamw)"},
    {"schedule", SCHEDULE_NAMES,
     "how the rate falls to --min-lr; wsd holds it until the last fifth (cosine)"},
    {"beta1", "X", "(0.9)"},
    {"beta2", "X", "(0.95)"},
    {"adam-eps", "X", "(1e-8)"},
    {"weight-decay", "X", "on tensors of two dimensions (0.1)"},
    {"clip", "X", "the most that the gradients' norm may be; 0 for no limit (1)"},
    {"muon-lr", "X", "Muon's peak rate (--lr)"},
    {"muon-momentum", "X", "(0.95)"},
    {"muon-scale", MUON_SCALE_NAMES,
     "as PyTorch's adjust_lr_fn; the first suits AdamW's rates (match_rms_adamw)"},
    {0},
};

static tfvk_status parse_muon_options(const request *req, optimizer_options *o, tfvk_error *err)
{
    uint32_t is_muon = 0;
    TRY(option_choice(req, "optimizer", OPTIMIZER_NAMES, &is_muon, err));
    LIST_EACH (a, req->given)
        if (!is_muon && !strncmp(a->name, "muon-", strlen("muon-")))
            return FAIL_INPUT(err, "--%s needs --optimizer muon", a->name);
    o->muon.is_used = is_muon;
    o->muon_rate = o->rate;
    TRY(option_number(req, "muon-lr", 0, o->rate > 0 ? MAX_RATE : 0, &o->muon_rate, err));
    TRY(option_number(req, "muon-momentum", 0, 0.999999, &o->muon.momentum, err));
    return option_choice(req, "muon-scale", MUON_SCALE_NAMES, &o->muon.scale, err);
}

tfvk_status parse_optimizer_options(const request *req, optimizer_options *o, tfvk_error *err)
{
    TRY(parse_muon_options(req, o, err));
    TRY(option_choice(req, "schedule", SCHEDULE_NAMES, &o->schedule, err));
    TRY(option_number(req, "min-lr", 0, o->rate, &o->min_rate, err));
    TRY(option_integer(req, "warmup", 0, MAX_STEPS, &o->warmup, err));
    TRY(option_number(req, "beta1", 0, 0.999999, &o->beta1, err));
    TRY(option_number(req, "beta2", 0, 0.999999, &o->beta2, err));
    TRY(option_number(req, "adam-eps", 1e-30, 1, &o->epsilon, err));
    TRY(option_number(req, "weight-decay", 0, 1e3, &o->weight_decay, err));
    return option_number(req, "clip", 0, 1e30, &o->clip, err);
}
