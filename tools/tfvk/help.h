// The commands' flags, for people at a terminal, for man and for the shell.
#pragma once

#include "arguments.h"

// The list ends with NULL.
void print_help(const command *const *commands, FILE *stream);
void print_manual(const command *const *commands);
void print_completion(const command *const *commands); // For bash.

void print_command_help(const command *c);
