// Characters of UTF-8 text, the same in every locale.
#pragma once

#include "base/file.h"

#include <utf8proc.h>

// Fails, naming the line, on anything but UTF-8.
tfvk_status check_utf8(bytes text, tfvk_error *err);

// Takes the first character off checked text that is not empty.
int32_t take_character(bytes *text);

bool is_white_space(int32_t character);

// From 1, of a place in the text.
size_t line_at(bytes text, const uint8_t *place);
