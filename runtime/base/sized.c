#include "base/sized.h"

#include "base/numbers.h"

enum { MAX_STRUCT_SIZE = 4096 };

tfvk_status read_sized(const char *name, size_t first_size, size_t size, void *to, const void *from,
                       tfvk_error *err)
{
    uint32_t given_size;
    memset(to, 0, size);
    if (!from)
        return TFVK_OK;
    memcpy(&given_size, from, sizeof given_size);
    if (given_size < first_size || given_size > MAX_STRUCT_SIZE)
        return FAIL_INPUT(err, "the struct_size of a %s is %u; set it to sizeof(%s)", name,
                          given_size, name);
    for (size_t at = size; at < given_size; at++)
        if (((const uint8_t *)from)[at])
            return FAIL_INPUT(err,
                              "a %s sets a field at byte %zu, and in this tfvk its struct_size is "
                              "%zu; update tfvk",
                              name, at, size);
    memcpy(to, from, MIN(size, given_size));
    return TFVK_OK;
}

tfvk_status check_flags(const char *owner, uint32_t flags, uint32_t known, tfvk_error *err)
{
    if (flags & ~known)
        return FAIL_INPUT(
            err, "the flags of a %s include 0x%x, which this tfvk does not have; update tfvk",
            owner, flags & ~known);
    return TFVK_OK;
}
