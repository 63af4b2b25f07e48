#include "compiler/graph/padded.h"

#include "base/numbers.h"
#include "compiler/graph/view.h"

#include <stdlib.h>

static size_t row_bytes(tfvk_shape shape)
{
    return (size_t)quads_of(shape_cols(shape)) * 4 * sizeof(float);
}

uint64_t padded_bytes(tfvk_shape shape)
{
    return ROUND_UP(shape_rows(shape) * row_bytes(shape), GPU_ALIGNMENT);
}

// One of `from` and `to` is NULL.
static tfvk_status transfer(gpu_span span, tfvk_shape shape, const float *from, float *to,
                            tfvk_error *err)
{
    const size_t rows = shape_rows(shape);
    const size_t cols = shape_cols(shape);
    span.size = rows * row_bytes(shape);
    if (cols % 4 == 0)
        return from ? gpu_write(span, from, err) : gpu_read(span, to, err);

    char *padded = calloc(rows, row_bytes(shape));
    if (!padded)
        return FAIL_MEMORY(err);
    for (size_t row = 0; from && row < rows; row++)
        memcpy(padded + row * row_bytes(shape), from + row * cols, cols * sizeof *from);
    const tfvk_status status = from ? gpu_write(span, padded, err) : gpu_read(span, padded, err);
    for (size_t row = 0; to && row < rows; row++)
        memcpy(to + row * cols, padded + row * row_bytes(shape), cols * sizeof *to);
    free(padded);
    return status;
}

tfvk_status write_padded(gpu_span to, tfvk_shape shape, const float *values, tfvk_error *err)
{
    return transfer(to, shape, values, NULL, err);
}

tfvk_status read_padded(gpu_span from, tfvk_shape shape, float *values, tfvk_error *err)
{
    return transfer(from, shape, NULL, values, err);
}

// As transfer.
static tfvk_status transfer_narrow(gpu_span span, precision format, tfvk_shape shape,
                                   const float *from, float *to, tfvk_error *err)
{
    const size_t rows = shape_rows(shape), cols = shape_cols(shape);
    const size_t stride = row_bytes(shape) / sizeof(float);
    uint16_t *padded = calloc(rows * stride, sizeof *padded);
    if (!padded)
        return FAIL_MEMORY(err);
    span.size = rows * stride * sizeof *padded;
    for (size_t row = 0; from && row < rows; row++)
        narrow_floats(from + row * cols, cols, format, padded + row * stride);
    const tfvk_status status = from ? gpu_write(span, padded, err) : gpu_read(span, padded, err);
    for (size_t row = 0; to && row < rows; row++)
        widen_floats(padded + row * stride, cols, format, to + row * cols);
    free(padded);
    return status;
}

tfvk_status write_narrow(gpu_span to, precision format, tfvk_shape shape, const float *values,
                         tfvk_error *err)
{
    return transfer_narrow(to, format, shape, values, NULL, err);
}

tfvk_status read_narrow(gpu_span from, precision format, tfvk_shape shape, float *values,
                        tfvk_error *err)
{
    return transfer_narrow(from, format, shape, NULL, values, err);
}
