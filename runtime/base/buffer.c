#include "base/buffer.h"

#include <stdlib.h>

tfvk_status buffer_reserve(buffer *b, size_t more, tfvk_error *err)
{
    if (b->data && more <= b->capacity - b->size)
        return TFVK_OK;
    const size_t capacity = b->size + b->size / 2 + more + 64;
    uint8_t *grown = realloc(b->data, capacity);
    if (!grown)
        return FAIL_MEMORY(err);
    b->data = grown;
    b->capacity = capacity;
    return TFVK_OK;
}

tfvk_status buffer_append(buffer *b, bytes more, tfvk_error *err)
{
    TRY(buffer_reserve(b, more.size, err));
    if (more.size)
        memcpy(b->data + b->size, more.data, more.size);
    b->size += more.size;
    return TFVK_OK;
}

void buffer_drop_front(buffer *b, size_t count)
{
    b->size -= count;
    if (count)
        memmove(b->data, b->data + count, b->size);
}

void buffer_free(buffer *b)
{
    free(b->data);
    *b = (buffer){0};
}
