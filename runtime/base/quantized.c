#include "base/quantized.h"

#include "base/numbers.h"
#include "base/precision.h"
#include "base/system.h"

#include <math.h>
#include <string.h>

static uint32_t block_count(uint32_t cols)
{
    return DIV_UP(cols, QUANTIZED_BLOCK);
}

uint32_t quantized_words(uint32_t cols, uint32_t bits)
{
    return block_count(cols) * bits + DIV_UP(block_count(cols), 2);
}

// From -1 to nearly 1. Those of 4 bits crowd around 0, as weights do.
static float level_of(uint32_t code, uint32_t bits)
{
    const float t = (float)code / (float)(1U << (bits - 1)) - 1;
    return bits == 4 ? t * (0.65F + 0.35F * t * t) : t;
}

enum { NEAREST_STEPS = 512 }; // On each side of 0.

typedef struct quantizer {
    const float *values;
    float *words;
    uint32_t cols, bits;
    size_t rows;
    float levels[256];
    uint8_t nearest[2 * NEAREST_STEPS + 1];
} quantizer;

static uint8_t code_of(const quantizer *q, float share)
{
    const float steps = (share + 1) * NEAREST_STEPS + 0.5F;
    return q->nearest[steps < 0                   ? 0
                      : steps < 2 * NEAREST_STEPS ? (uint32_t)steps
                                                  : 2 * NEAREST_STEPS];
}

// The largest value gets the level -1, and so stays as it is. Scales of least squared error shrink
// those values, which costs more perplexity than they save.
static float scale_of(const float *block, uint32_t count)
{
    float largest = 0;
    ARRAY_EACH (value, block, count)
        largest = fabsf(*value) > fabsf(largest) ? *value : largest;
    return -largest;
}

enum { ROWS_AT_ONCE = 64 };

static void quantize_some(void *context, size_t index)
{
    const quantizer *q = context;
    const size_t blocks = block_count(q->cols), width = quantized_words(q->cols, q->bits);
    for (size_t row = index * ROWS_AT_ONCE; row < MIN(q->rows, (index + 1) * ROWS_AT_ONCE); row++) {
        uint8_t *out = memset(q->words + row * width, 0, width * sizeof *q->words);
        for (size_t block = 0, first = 0; block < blocks; block++, first += QUANTIZED_BLOCK) {
            const float *values = q->values + row * q->cols + first;
            const uint32_t count = (uint32_t)MIN(QUANTIZED_BLOCK, q->cols - first);
            float scale = scale_of(values, count);
            uint16_t rounded;
            narrow_floats(&scale, 1, PRECISION_BF16, &rounded);
            widen_floats(&rounded, 1, PRECISION_BF16, &scale);
            memcpy(out + 4 * blocks * q->bits + 2 * block, &rounded, sizeof rounded);
            for (size_t i = 0, bit = first * q->bits; i < count; i++, bit += q->bits)
                out[bit / 8] |=
                    (uint8_t)(code_of(q, scale != 0 ? values[i] / scale : 0) << bit % 8);
        }
    }
}

void quantize_rows(const float *values, size_t rows, uint32_t cols, uint32_t bits, float *words)
{
    quantizer q = {.values = values, .words = words, .cols = cols, .bits = bits, .rows = rows};
    for (uint32_t code = 0; code < 1U << bits; code++)
        q.levels[code] = level_of(code, bits);
    for (uint32_t step = 0, code = 0; step < COUNT_OF(q.nearest); step++) {
        const float share = (float)step / NEAREST_STEPS - 1;
        code += code + 1 < 1U << bits && 2 * share > q.levels[code] + q.levels[code + 1];
        q.nearest[step] = (uint8_t)code;
    }
    for_each_in_parallel(DIV_UP(rows, ROWS_AT_ONCE), quantize_some, &q);
}

void dequantize_rows(const float *words, size_t rows, uint32_t cols, uint32_t bits, float *values)
{
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *own = (const uint8_t *)(words + row * quantized_words(cols, bits));
        for (size_t col = 0; col < cols; col++) {
            float scale;
            widen_floats(own + (size_t)4 * block_count(cols) * bits + 2 * (col / QUANTIZED_BLOCK),
                         1, PRECISION_BF16, &scale);
            *values++ = scale * level_of((uint32_t)own[col * bits / 8] >> col * bits % 8 &
                                             ((1U << bits) - 1),
                                         bits);
        }
    }
}
