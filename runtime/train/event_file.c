// Each record is a length and an Event in Protocol Buffers' encoding, with a checksum after each.
#include "train/event_file.h"

#include "base/folder.h"
#include "base/native.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define NAME_START "events.out.tfevents."
#define NAME_END ".tfvk"

// A field's number and its type.
enum { WALL_TIME = 1 << 3 | 1, STEP = 2 << 3, FILE_VERSION = 3 << 3 | 2, SUMMARY = 5 << 3 | 2 };
enum { SUMMARY_VALUE = 1 << 3 | 2, VALUE_TAG = 1 << 3 | 2, VALUE_NUMBER = 2 << 3 | 5 };

typedef struct event {
    uint8_t data[160];
    size_t size;
} event;

static void put(event *e, const void *data, size_t size)
{
    memcpy(e->data + e->size, data, size);
    e->size += size;
}

static void put_field(event *e, uint8_t field, uint64_t number)
{
    e->data[e->size++] = field;
    for (; number >= 0x80; number >>= 7)
        e->data[e->size++] = (uint8_t)(number | 0x80);
    e->data[e->size++] = (uint8_t)number;
}

static event event_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    event e = {{WALL_TIME}, 1};
    put(&e, &(double){(double)now.tv_sec + 1e-9 * (double)now.tv_nsec}, sizeof(double));
    return e;
}

// The checksum is CRC-32C, turned and offset.
static bool write_checked(FILE *stream, const void *data, size_t size)
{
    uint32_t sum = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * size; bit++)
        sum = sum >> 1 ^
              ((sum ^ (uint32_t)((const uint8_t *)data)[bit / 8] >> bit % 8) & 1) * 0x82f63b78;
    sum = (~sum >> 15 | ~sum << 17) + 0xa282ead8;
    return fwrite(data, 1, size, stream) == size && fwrite(&sum, sizeof sum, 1, stream) == 1;
}

static bool write_event(FILE *stream, const event *e)
{
    return write_checked(stream, &(uint64_t){e->size}, sizeof(uint64_t)) &&
           write_checked(stream, e->data, e->size);
}

static bool write_number(FILE *stream, uint64_t step, label tag, float value)
{
    const size_t length = strlen(tag.text), size = 2 + length + 1 + sizeof value;
    event e = event_now();
    put_field(&e, STEP, step);
    put_field(&e, SUMMARY, 2 + size);
    put_field(&e, SUMMARY_VALUE, size);
    put_field(&e, VALUE_TAG, length);
    put(&e, tag.text, length);
    put(&e, &(uint8_t){VALUE_NUMBER}, 1);
    put(&e, &value, sizeof value);
    return write_event(stream, &e);
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
bool event_file_append(FILE *stream, uint64_t step, const char *group, json_t *numbers)
{
    bool written = true;
    const char *key;
    json_t *value;
    json_object_foreach (numbers, key, value) {
        const size_t skipped = strncmp(key, "valid_", strlen("valid_")) ? 0 : strlen("valid_");
        const label tag = text_format("%s/%s", group, key + skipped);
        if (json_is_number(value) && !is_choice(key, "step|seconds"))
            written &= write_number(stream, step, tag, (float)json_number_value(value));
        if (!strcmp(key, "gains"))
            written &= event_file_append(stream, step, tag.text, value);
        JSON_EACH (item, value)
            written &=
                event_file_append(stream, step, text_format("%s/%zu", key, item_index).text, item);
    }
    return written;
}

tfvk_status event_file_create(const char *folder, FILE **out, tfvk_error *err)
{
    arena memory = {0};
    name_list earlier = {0};
    folder_list(&memory, folder, NAME_END, &earlier, &(tfvk_error){0});
    LIST_EACH (each, earlier)
        if (text_matches(own_name(*each), NAME_START "*"))
            remove(*each);
    arena_free(&memory);

    const path name = path_format("%s/" NAME_START "%lld" NAME_END, folder, (long long)time(NULL));
    event first = event_now();
    put_field(&first, FILE_VERSION, strlen("brain.Event:2"));
    put(&first, "brain.Event:2", strlen("brain.Event:2"));
    return (*out = open_to_write(name.text, true)) && write_event(*out, &first)
               ? TFVK_OK
               : cannot_write(name.text, errno, err);
}
