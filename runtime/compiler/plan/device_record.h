// Between first_use.c, which checks kernels, and device_record.c, which keeps what is known of a
// device.
#pragma once

#include "compiler/plan/first_use.h"

path verdict_key(const target *t, method m); // "attention=cooperative:registers=1 f16"
bool is_core(method m);                      // It needs no check, and is never left out.

bool is_known_right(const target *t, const char *kernel);
void note_right(const target *t, const char *kernel);

tfvk_status first_use_measure(gpu *device, const target *t, bool *outdated, tfvk_error *err);
