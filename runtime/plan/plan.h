// A schedule on a device: its memory, its pipelines, and a program that is recorded once.
#pragma once

#include "plan/schedule.h"

// Zero is an empty plan.
typedef struct plan {
    graph graph;
    schedule schedule;
    gpu_span *slabs;
    gpu_command *commands; // One for each entry of the schedule's order.
    gpu_program *program;
} plan;

// For a plan whose graph has been built and scheduled. Destroy it whether or not this succeeds.
tfvk_status plan_build(plan *p, gpu *device, tfvk_error *err);
void plan_destroy(plan *p);

// Fills the plan's own memory with NaN, so that a value that is read but never written shows.
tfvk_status plan_poison(const plan *p, tfvk_error *err);

// Reads a tensor that was marked as kept.
tfvk_status plan_read(const plan *p, const tensor *t, float *values, tfvk_error *err);

// What a launch asks of the device's compiler.
gpu_pipeline_desc pipeline_of(const launch *what);

// Compiles side by side what plan_build would, for a plan that is only scheduled.
void plan_prepare_pipelines(plan *p, gpu *device);
