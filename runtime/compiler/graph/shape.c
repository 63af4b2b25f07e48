#include "compiler/graph/shape.h"

#include "base/numbers.h"

static uint64_t product(const uint32_t *dims, uint32_t count)
{
    uint64_t total = 1;
    for (uint32_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(total, dims[i], &total))
            return UINT64_MAX;
    return total;
}

uint64_t shape_rows(tfvk_shape shape)
{
    return product(shape.dims, shape.rank - 1);
}

uint32_t shape_cols(tfvk_shape shape)
{
    return shape.dims[shape.rank - 1];
}

uint64_t shape_elements(tfvk_shape shape)
{
    return product(shape.dims, shape.rank);
}

bool shape_equal(tfvk_shape a, tfvk_shape b)
{
    return a.rank == b.rank && memcmp(a.dims, b.dims, a.rank * sizeof *a.dims) == 0;
}

tfvk_shape shape_with_cols(tfvk_shape shape, uint32_t cols)
{
    shape.dims[shape.rank - 1] = cols;
    return shape;
}

label shape_text(tfvk_shape shape)
{
    label dims = {0};
    for (uint32_t i = 0; i < shape.rank && i < TFVK_MAX_RANK; i++)
        dims = text_format("%s%s%u", dims.text, i ? ", " : "", shape.dims[i]);
    return text_format("[%s]", dims.text);
}

tfvk_shape shape_widened(tfvk_shape shape)
{
    tfvk_shape wide = TFVK_SHAPE(1, 1, 1, 1);
    memcpy(wide.dims + TFVK_MAX_RANK - shape.rank, shape.dims, shape.rank * sizeof *shape.dims);
    return wide;
}

bool shape_broadcast(tfvk_shape a, tfvk_shape b, tfvk_shape *out)
{
    *out = (tfvk_shape){.rank = MAX(a.rank, b.rank)};
    const uint32_t skipped = TFVK_MAX_RANK - out->rank;
    for (uint32_t i = 0; i < out->rank; i++) {
        const uint32_t first = shape_widened(a).dims[skipped + i];
        const uint32_t second = shape_widened(b).dims[skipped + i];
        if (first != second && first != 1 && second != 1)
            return false;
        out->dims[i] = MAX(first, second);
    }
    return true;
}
