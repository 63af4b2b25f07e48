// Finds the fastest correct kernel variants for a model's training step on one device.
//
// Each variant is forced in turn on the whole step. If its loss and gradients agree with those of
// the kernels that need only core Vulkan, each problem that it solved is timed where it stands,
// with its epilogue.
#pragma once

#include "base/listener.h"
#include "model/create.h"

typedef struct tuned_problem {
    family kind;
    choice usual, best;
    double usual_seconds, best_seconds;
} tuned_problem;

typedef struct rejection {
    label candidate; // As --variant takes it.
    const char *cause;
} rejection;

typedef struct tuner_report {
    LIST(tuned_problem) problems;
    LIST(rejection) rejections;
} tuner_report;

typedef struct tuner_job {
    const blueprint *blueprint;
    gpu *device;
    target *target; // Gains the choices. A family that it forces is left as it is.
    batch_shape shape;
    arena *memory; // For the choices and the report.
    listener *listener;
} tuner_job;

tfvk_status tune(const tuner_job *job, tuner_report *out, tfvk_error *err);
