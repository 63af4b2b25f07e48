// A schedule on a device: its memory, its pipelines, and a program that is recorded once.
#pragma once

#include "compiler/plan/workspace.h"

// Some of a plan's commands in a row, as a program of their own.
typedef struct plan_part {
    size_t first, end;
    gpu_program *program;
} plan_part;

// Zero is an empty plan.
typedef struct plan {
    graph graph;
    schedule schedule;
    const workspace *slabs; // Its own, or one that it shares.
    workspace own_slabs;
    gpu_span constants;
    const gpu_pipeline **pipelines; // One for each of the schedule's launches.
    gpu_command *commands;          // One for each entry of the schedule's order.
    gpu_program *program;
    LIST(plan_part) parts;
} plan;

// For a plan whose graph has been built and scheduled. Destroy it whether or not this succeeds.
tfvk_status plan_build(plan *p, gpu *device, tfvk_error *err);
tfvk_status plan_build_in(plan *p, gpu *device, const workspace *shared, tfvk_error *err);
void plan_destroy(plan *p);

// Records those commands the first time that they are asked for.
tfvk_status plan_part_program(plan *p, gpu *device, size_t first, size_t end, gpu_program **out,
                              tfvk_error *err);

// The commands that touch a span of storage, as `first` and `end`. With none, it is the count and
// 0.
plan_part plan_users(const plan *p, gpu_span storage);

gpu_span plan_home(const plan *p, const tensor *root); // Of a tensor that owns its memory.

#define POISON 0x7fc07fc0U // NaN in every format.

// Fills the plan's own memory with NaN, so that a value that is read but never written shows.
tfvk_status plan_poison(const plan *p, tfvk_error *err);
tfvk_status plan_fill(const plan *p, float value, tfvk_error *err);

// Reads a tensor that was marked as kept.
tfvk_status plan_read(const plan *p, const tensor *t, float *values, tfvk_error *err);
tfvk_status plan_read_row(const plan *p, const tensor *t, uint32_t row, float *values,
                          tfvk_error *err);

// The part of plan_build that finds the pipelines, which a plan that is only scheduled can have
// too.
tfvk_status plan_compile(plan *p, gpu *device, tfvk_error *err);
