// Holds an operation against its float64 reference: the result element by element, and the
// gradients against central differences of that same reference.
#pragma once

#include "ops/ops.h"
#include "reference/reference.h"
#include "support/rig.h"

enum { CASE_MAX_INPUTS = 5 };

typedef struct op_case op_case;

struct op_case {
    tensor *(*build)(rig *r, const op_case *c, tensor **in);
    void (*reference)(const op_case *c, double *const *in, double *out);
    tfvk_shape inputs[CASE_MAX_INPUTS]; // Up to the first of rank 0.
    const void *detail;
    step_spec step;
    double std; // Of the inputs; 0 means 1.
    bool forward_only;
};

// Returns how many launches it took.
size_t check_op(fixture *fx, const op_case *c);

#define CHECK_OP(fx, ...) check_op(fx, &(op_case){__VA_ARGS__})
