// What a label, as it is written, stands for.
#pragma once

#include "base/bytes.h"
#include "base/text.h"

double label_number(bytes text, bool has_decimal_comma); // NaN if it is none.

// Labels with the same form are one class: a spreadsheet may write 1 as 1.0, and True as TRUE. What
// these give lasts as long as `room` and the text.
bytes label_form(bytes text, label *room);

// Looser: a number's value, or a word in lower case.
bytes label_loose_form(bytes text, label *room);

// For qsort, of bytes: numbers by their values, and then words without regard to their case.
int label_order(const void *a, const void *b);
