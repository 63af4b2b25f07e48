// The commands' flags, for people at a terminal, for man and for the shell.
#pragma once

#include "flags.h"

void print_help(const json_t *commands, FILE *stream);
void print_manual(const json_t *commands);
void print_completion(const json_t *commands); // For bash.

void print_command_help(const json_t *command);
