// The tfvk command, as a function: main calls it, and so does the Python package.
#pragma once

#include <tfvk/tfvk.h>

// Gives the exit status.
int command_main(int argc, char **argv, tfvk_loader loader);
