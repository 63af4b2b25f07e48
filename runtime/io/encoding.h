// Text as people save it.
#pragma once

#include "base/file.h"

// Follows a byte-order mark: drops UTF-8's, and turns UTF-16 and UTF-32 into UTF-8. Content
// without one is left as it is.
tfvk_status decode_text(arena *memory, bytes *content, tfvk_error *err);

// Makes every line, the last too, end in one '\n'. Content with a zero byte is not text, and is
// left as it is.
tfvk_status normalize_lines(arena *memory, bytes *content, tfvk_error *err);
