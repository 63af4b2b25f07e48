// Characters of UTF-8 text, the same in every locale.
#pragma once

#include "base/file.h"
#include "base/text.h"

#include <utf8proc.h>

// Fails, naming the line, on anything but UTF-8.
tfvk_status check_utf8(bytes text, tfvk_error *err);

// Takes the first character off checked text that is not empty.
int32_t take_character(bytes *text);

bool is_white_space(int32_t character);

// "line 3", or "the text" if it has no lines, as a cell of a row has none.
label place_in(bytes text, const uint8_t *place);
