// For kernels with one thread to each quad of the result.
layout(local_size_x = 128) in;

// False for the threads past the end.
bool locate(out uint row, out uint quad)
{
    const uint index = group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    row = index / quads_of(launch.cols);
    quad = index - row * quads_of(launch.cols);
    return row < launch.rows;
}
