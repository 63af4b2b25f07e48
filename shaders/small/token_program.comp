// Many small operations on each token's own values. runtime/ops/small/program.c writes them out.
//
// Dispatch   a thread to each token
#include "operands.glsl"

#include "per_quad.glsl"

#include "generated/engine"

void main()
{
    uint token, quad;
    if (locate(token, quad))
        run_program(token);
}
