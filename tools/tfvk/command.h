// The tfvk command, as a function: main calls it, and so does the Python package.
#pragma once

#include <tfvk/tfvk.h>

// What the Python package adds to it.
typedef struct extensions {
    tfvk_loader loader;
    tfvk_renderer renderer;
} extensions;

// Gives the exit status.
int command_main(int argc, char **argv, extensions added);
