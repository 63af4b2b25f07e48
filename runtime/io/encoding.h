// Text as people save it.
#pragma once

#include "base/file.h"

// Follows a byte-order mark: drops UTF-8's, and turns UTF-16 and UTF-32 into UTF-8. Content
// without one is left as it is.
tfvk_status decode_text(arena *memory, bytes *content, tfvk_error *err);

bool is_wide_text(bytes content); // It has the mark of UTF-16 or UTF-32.

// Takes the text before a separator, or all of it, off `rest`, and drops the separator.
bytes take_until(bytes *rest, char separator);
bytes bytes_trimmed(bytes text); // Of ASCII's white space.
size_t count_bytes(bytes text, char wanted);
size_t count_lines(bytes text); // That end in it.
