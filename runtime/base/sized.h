// Structs of the public headers, which a caller may have compiled at another version than this.
#pragma once

#include "base/error.h"

// Copies a struct that begins with its own size, and zeroes the fields that its author did not
// know. NULL gives all zeros. It fails on a size that no release had, and on a later version's
// field that is set. `last` is the field that the struct ended with when it was first released.
#define READ_SIZED(type, last, to, from, err)                                                      \
    read_sized(#type, offsetof(type, last) + sizeof(((type *)0)->last), sizeof(type), to, from, err)

tfvk_status read_sized(const char *name, size_t first_size, size_t size, void *to, const void *from,
                       tfvk_error *err);

tfvk_status check_flags(const char *owner, uint32_t flags, uint32_t known, tfvk_error *err);
