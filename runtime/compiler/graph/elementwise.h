// The elementwise operations. Each is one row of a table: its PyTorch, its GLSL and its derivative.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What a row's GLSL may name, as quads: its operands $a, $b and $c, its result $y, and the result's
// gradient $d. Dropout also has $i, which tells one use from another.
enum { TERM_A, TERM_B, TERM_C, TERM_Y, TERM_DY, TERM_COUNT };
#define TERM_KEYS "abcyd"

enum { MAX_ELEMENTWISE_OPERANDS = TERM_Y };

typedef struct elementwise {
    const char *name;
    const char *torch; // For exports. An operand that is a capital cannot be a plain number.
    const char *value;
    const char *gradients[MAX_ELEMENTWISE_OPERANDS]; // Of each operand; NULL for none.
    const char *library; // The file of shaders/include that it calls into, or NULL.
    bool delicate;       // Rounding its operands or its result to 16 bits could spoil its gradient.
} elementwise;

// The rows that the runtime treats apart.
extern const elementwise *const ELEMENTWISE_ADD, *const ELEMENTWISE_MUL, *const ELEMENTWISE_DROPOUT;

const elementwise *elementwise_named(const char *name); // NULL if there is none.
uint32_t operand_count(const elementwise *op);
bool names_term(const char *glsl, uint32_t term);
