// JSON files, through Jansson.
#pragma once

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

#include <jansson.h>

#define MAX_JSON_BYTES (128 * MIB) // Parsed, it takes many times its size.

// Takes an object, with or without a byte-order mark. The caller releases it.
tfvk_status json_parse_object(bytes content, json_t **out, tfvk_error *err);
// The same for a text of the user's, whose keys and strings may hold zeros.
tfvk_status json_parse_with_zeros(bytes content, json_t **out, tfvk_error *err);
// The same for what Python's json module may also write. NaN and Infinity become null, and half of
// a surrogate pair U+FFFD.
tfvk_status json_parse_as_python(bytes content, json_t **out, tfvk_error *err);
tfvk_status json_read_if_there(const char *name, json_t **out, tfvk_error *err); // Or gives NULL.
tfvk_status json_read_file(const char *name, json_t **out, tfvk_error *err);
tfvk_status json_read_within(const char *name, uint64_t most_bytes, json_t **out, tfvk_error *err);
// Also as json_parse_as_python.
tfvk_status json_read_from_python(const char *name, uint64_t most_bytes, json_t **out,
                                  tfvk_error *err);
tfvk_status json_read_array(const char *name, json_t **out,
                            tfvk_error *err); // In place of an object.
tfvk_status json_write_file(const char *name, const json_t *value, tfvk_error *err);

// How files and results are laid out. Events have the same digits, so that they compare equal.
#define JSON_DIGITS JSON_REAL_PRECISION(15)
#define JSON_PRINTED (JSON_INDENT(2) | JSON_DIGITS)

// Where a text stands after the bytes that it has been given. Zero is its start.
typedef struct json_scan {
    size_t depth; // Of brackets and braces.
    bool is_quoted, is_escaped;
} json_scan;

void json_scan_byte(json_scan *scan, uint8_t next);

// The objects that lie inside just `depth` brackets of UTF-8 text, found without parsing it.
size_t json_count_objects(bytes content, size_t depth);

// Constructors that never lose a key: a byte that is not UTF-8 becomes U+FFFD, and NaN null.
json_t *json_text(const char *text);
json_t *json_bytes(bytes text);
json_t *json_number(double value);
json_t *json_count(uint64_t count);

// An object's member, or "" and NaN if it is missing or of another type.
const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
bool json_switch_at(const json_t *object, const char *key, bool otherwise);
json_t *json_at_path(const json_t *object, const char *keys); // "a.b" is member b of member a.
bytes json_as_bytes(const json_t *value);                     // Of a string; otherwise none.

// Takes NULL, and anything but an array, as empty. `break` acts as `continue`.
#define JSON_EACH(item, array)                                                                     \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)           \
        for (json_t *item = json_array_get(array, item##_index); item; (item) = NULL)

label json_brief(const json_t *value); // As a user would type it; "nothing" for NULL.

// A key at which two objects differ, or NULL.
const char *json_first_difference(json_t *a, json_t *b);

// Fails, naming both, unless the object's format_version is from 1 to `newest`.
tfvk_status json_check_version(const json_t *object, int newest, tfvk_error *err);
