// What the public calls share.
#pragma once

#include "base/sized.h"
#include "model/create.h"
#include "model/device.h"
#include "train/trainer.h"

// A public call runs between api_enter and api_leave. There numbers are written with a point,
// options are not named as flags, and the error is never NULL.
typedef struct api_call {
    void *locale;
    bool named_flags;
    tfvk_error unwanted;
} api_call;

tfvk_error *api_enter(api_call *call, tfvk_error *err);
tfvk_status api_leave(api_call *call, tfvk_status status);

#define REQUIRE(pointer, what, err) TRY((pointer) ? TFVK_OK : FAIL_INPUT(err, "%s is NULL", what))

// A copy for the caller, with a zero after it.
tfvk_status give_text(bytes text, char **out, size_t *size, tfvk_error *err);

// A model's steps. A step's result waits here if another call had to wait for that step first.
typedef struct step_queue {
    trainer trainer; // Made by the first step.
    step_result finished[2];
    bool diverged[2];
    size_t finished_count;
    tfvk_error divergence; // Its status is TFVK_OK while the model is sound.
    double loss_scale;     // For the next backward pass.
    double gradient_scale; // Of the last one; 0 before the first.
} step_queue;

struct tfvk_model {
    model model;
    plan_cache plans;
    uint64_t seed;
    step_queue *steps;
};

// Waits for all queued steps. The second also fails if the model has diverged.
tfvk_status finish_steps(const tfvk_model *handle, tfvk_error *err);
tfvk_status finish_sound_steps(const tfvk_model *handle, tfvk_error *err);

// Checks the caller's batch, and queues a run of the plan for its shape.
tfvk_status submit_batch(tfvk_model *handle, const tfvk_batch *given, plan_options options,
                         batch_plan **out, tfvk_error *err);
