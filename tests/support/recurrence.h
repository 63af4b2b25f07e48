// Holds the chunked recurrence against the plain loop in float64, with its gradients.
#pragma once

#include "support/fixture.h"

typedef struct recurrence_spec {
    uint32_t heads, key_heads, d_key, d_value;
    bool by_channel, delta;
    bool scales;         // Beta multiplies v, without the delta rule.
    double decay;        // How far below 0 a logarithm may be; 0 stands for 0.3.
    uint32_t lengths[2]; // Of the two rows. The first has no padding.
} recurrence_spec;

void check_recurrence(fixture *fx, recurrence_spec s);
