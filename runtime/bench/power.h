// A card's mean power, while work runs on it.
#pragma once

#include "base/error.h"
#include "bench/sensors.h"

// An energy counter moves in steps of up to 100 ms, so energy is taken between the moments at which
// it moved. Zero is a meter that has read nothing.
typedef struct power_meter {
    size_t readings, steps;
    double watts_sum;
    double joules, first_joules;        // Now, and after the first step.
    double first_step_at, last_step_at; // In seconds.
} power_meter;

void power_meter_add(power_meter *m, double seconds, reading now);
double power_meter_watts(const power_meter *m); // NaN if the card gives neither energy nor power.

// Reads the sensors on a thread of its own for as long as `work` takes.
tfvk_status measure_power(const sensors *s, tfvk_status (*work)(void *context, tfvk_error *err),
                          void *context, double *watts, tfvk_error *err);
