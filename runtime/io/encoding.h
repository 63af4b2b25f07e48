// Text as people save it.
#pragma once

#include "base/file.h"

// Follows a byte-order mark: drops UTF-8's, and turns UTF-16 and UTF-32 into UTF-8. Content
// without one is left as it is.
tfvk_status decode_text(arena *memory, bytes *content, tfvk_error *err);

// Makes every line, the last too, end in one '\n'. Content with a zero byte is not text, and is
// left as it is.
tfvk_status normalize_lines(arena *memory, bytes *content, tfvk_error *err);

// Zero is a closed file.
typedef struct text_file {
    bytes text;
    input_file file;
    arena memory;
} text_file;

// Does the first of those, and if asked the second. Close it whether or not this succeeds.
tfvk_status text_file_open(const char *name, bool normalized, text_file *out, tfvk_error *err);
void text_file_close(text_file *file);

// Takes the text before a separator, or all of it, off `rest`, and drops the separator.
bytes take_until(bytes *rest, char separator);
bytes bytes_trimmed(bytes text); // Of ASCII's white space.
