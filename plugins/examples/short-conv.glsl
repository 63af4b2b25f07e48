// What both kernels of the convolution share. A thread takes one channel of one token.
#include "tfvk/kernel.glsl"

layout(local_size_x = 128) in;

TFVK_CONSTANTS(uint tokens; uint kept_tokens; uint channels; uint taps;)
TFVK_INPUT(0, x)
TFVK_INPUT(1, weights)

uint thread() { return tfvk_group() * gl_WorkGroupSize.x + gl_LocalInvocationID.x; }
uint channel() { return thread() % channels; }

// Where this thread's channel of a token lies, in a tensor with `count` tokens to a batch row.
uint at(uint token, uint count) { return (tfvk_row() * count + token) * channels + channel(); }

float tap(uint back) { return weights[back * channels + channel()]; }
