#include "train/outline.h"

#include "generate/decoder.h"

model_use use_in(run_mode mode, muon_options muon, const target *t)
{
    return mode == MODE_TRAIN ? training_with(muon) : inference_on(t);
}

tfvk_status step_outline_create(const blueprint *b, const target *t, run_mode mode,
                                muon_options muon, batch_shape shape, step_outline *out,
                                tfvk_error *err)
{
    *out = (step_outline){.mode = mode, .target = *t, .cache.capacity = shape.length};
    out->target.need_not_fit = true;
    TRY(model_outline(b, &out->target, use_in(mode, muon, t), &out->model, err));
    if (mode == MODE_DECODE)
        return decoder_outline(&out->model, shape, &out->cache, &out->batch_plan, err);
    TRY(batch_plan_outline(&out->model,
                           (plan_options){.shape = shape, .gradients = mode == MODE_TRAIN},
                           &out->batch_plan, err));
    return mode == MODE_TRAIN ? optimizer_outline(&out->model, muon, &out->update, err) : TFVK_OK;
}

void step_outline_destroy(step_outline *o)
{
    optimizer_destroy(&o->update);
    batch_plan_destroy(&o->batch_plan);
    kv_cache_free(&o->cache);
    model_destroy(&o->model);
}

static void add_work(const schedule *s, step_cost *cost)
{
    cost->launches += s->launches.count;
    LIST_EACH (what, s->launches) {
        cost->flops += what->flops;
        cost->bytes += launch_bytes(what);
    }
}

step_cost step_outline_cost(const step_outline *o)
{
    const bool trains = o->mode == MODE_TRAIN;
    step_cost cost = {.activation_bytes = o->batch_plan.plan.schedule.bytes};
    add_work(&o->batch_plan.plan.schedule, &cost);
    add_work(&o->update.plan.schedule, &cost);
    cost.peak_bytes = cost.activation_bytes + o->batch_plan.inputs.whole.size +
                      model_exact_bytes(&o->model) + o->update.plan.schedule.bytes +
                      (trains ? sizeof(adamw_hyper) : 0);
    LIST_EACH (kept, o->cache.buffers)
        cost.peak_bytes += kept->size;
    return cost;
}
