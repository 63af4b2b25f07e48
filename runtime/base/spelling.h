// How a message spells an option. A format names one as --d-model, or as --%s, and that is how a
// caller who asked for flags reads it. Any other reads `d_model`. What is filled into a format
// never changes.
#pragma once

#include <tfvk/tfvk.h>

// Sets that for this thread, and gives what it was.
bool spell_as_flags(bool wanted);
bool spells_as_flags(void);

void write_message(char *message, size_t size, const char *format, va_list arguments);

// For a text of tfvk's own, such as help. The result is the message.
tfvk_error spell_options(const char *text);
