// Matrices in blocks of 8 or 4 bits. A row is the codes of all its blocks, and then a bf16 scale
// for each. shaders/quantized/quantized.glsl reads the same.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { QUANTIZED_BLOCK = 32 };

uint32_t quantized_words(uint32_t cols, uint32_t bits); // In a row.

// The words are held as floats, like all weights, and are never computed with.
void quantize_rows(const float *values, size_t rows, uint32_t cols, uint32_t bits, float *words);
void dequantize_rows(const float *words, size_t rows, uint32_t cols, uint32_t bits, float *values);
