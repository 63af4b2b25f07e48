// What a command gives back.
#pragma once

#include "bench/statistics.h"
#include "config/request.h"

// Sets KEY, and KEY_interval to a pair.
void set_estimate(json_t *object, const char *key, estimate e);

// The object around the results, which --json prints.
json_t *results_json(const request *req, json_t *results);

void tell_step(listener *l, uint64_t step, uint64_t steps, double loss,
               double aux_loss); // Steps count from 1.

// These take over the object. The second appends it to the results, and tells of it at once.
void tell_json(listener *l, uint32_t kind, json_t *object);
void add_result(const request *req, json_t *results, json_t *result);
