// volk ships as source, to be compiled into its user.
#define VOLK_IMPLEMENTATION
#include <volk.h>
