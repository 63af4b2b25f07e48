#include "reference/reference.h"

#include <math.h>

void ref_matmul(const double *a, bool a_transposed, const double *b, bool b_transposed, size_t rows,
                size_t cols, size_t depth, double *out)
{
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < cols; j++) {
            double sum = 0;
            for (size_t k = 0; k < depth; k++)
                sum += a[a_transposed ? k * rows + i : i * depth + k] *
                       b[b_transposed ? k * cols + j : j * depth + k];
            out[i * cols + j] = sum;
        }
    }
}

double ref_activation(uint32_t activation, double x)
{
    switch (activation) {
    case TFVK_RELU:
        return fmax(x, 0);
    case TFVK_GELU_TANH:
    case TFVK_GEGLU_TANH:
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case TFVK_SWIGLU:
        return x / (1 + exp(-x));
    default:
        return x / 2 * (1 + erf(x / sqrt(2)));
    }
}

size_t ref_broadcast_index(size_t index, tfvk_shape result, tfvk_shape operand)
{
    size_t found = 0;
    size_t stride = 1;
    for (uint32_t back = 1; back <= operand.rank; back++) {
        const size_t size = operand.dims[operand.rank - back];
        found += index % result.dims[result.rank - back] % size * stride;
        index /= result.dims[result.rank - back];
        stride *= size;
    }
    return found;
}

void ref_norm(const double *x, const double *weight, const double *bias, size_t rows, size_t cols,
              bool centred, double eps, double *out)
{
    for (size_t row = 0; row < rows; row++, x += cols, out += cols) {
        double mean = 0;
        double variance = 0;
        for (size_t i = 0; centred && i < cols; i++)
            mean += x[i] / (double)cols;
        for (size_t i = 0; i < cols; i++)
            variance += pow(x[i] - mean, 2) / (double)cols;
        for (size_t i = 0; i < cols; i++)
            out[i] = (x[i] - mean) / sqrt(variance + eps) * weight[i] + (bias ? bias[i] : 0);
    }
}

void ref_rope(const double *x, size_t rows, size_t length, size_t cols, size_t d_head, double *out)
{
    for (size_t head = 0; head < rows * cols; head += d_head) {
        for (size_t i = 0; i < d_head / 2; i++) {
            const double angle =
                (double)(head / cols % length) / pow(10000, 2.0 * (double)i / (double)d_head);
            const size_t first = head + i;
            const size_t second = first + d_head / 2;
            out[first] = x[first] * cos(angle) - x[second] * sin(angle);
            out[second] = x[second] * cos(angle) + x[first] * sin(angle);
        }
    }
}

double ref_sinusoid(size_t position, size_t channel, size_t channels)
{
    const double angle =
        (double)position / pow(10000, (double)(channel - channel % 2) / (double)channels);
    return channel % 2 ? cos(angle) : sin(angle);
}

double ref_cross_entropy(const double *logits, size_t vocab, size_t target)
{
    double peak = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < vocab; i++)
        peak = fmax(peak, logits[i]);
    for (size_t i = 0; i < vocab; i++)
        total += exp(logits[i] - peak);
    return log(total) + peak - logits[target];
}

static uint32_t scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352d;
    x = (x ^ (x >> 15)) * 0x846ca68b;
    return x ^ (x >> 16);
}

double ref_dropout_factor(double rate, uint32_t seed, uint32_t salt, size_t row, size_t col)
{
    const uint32_t draw =
        scramble(scramble(scramble(seed + salt) ^ (uint32_t)row) + (uint32_t)col * 0x9e3779b9);
    return draw < floor(rate * 0x1p32) ? 0 : 1 / (1 - rate);
}

double ref_adamw_step(ref_adamw *o, const double *gradient)
{
    double squares = 0;
    for (size_t i = 0; i < o->count; i++)
        squares += gradient[i] * gradient[i];
    const double clipping = o->clip > 0 ? fmin(1, o->clip / (sqrt(squares) + 1e-6)) : 1;
    const double t = (double)++o->steps;
    for (size_t i = 0; i < o->count; i++) {
        const double g = gradient[i] * clipping;
        o->mean[i] = o->beta1 * o->mean[i] + (1 - o->beta1) * g;
        o->square[i] = o->beta2 * o->square[i] + (1 - o->beta2) * g * g;
        o->weight[i] *= 1 - (i < o->decayed ? o->rate * o->weight_decay : 0);
        o->weight[i] -= o->rate * o->mean[i] / (1 - pow(o->beta1, t)) /
                        (sqrt(o->square[i] / (1 - pow(o->beta2, t))) + o->epsilon);
    }
    return sqrt(squares);
}
