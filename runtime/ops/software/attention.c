// Attention on software drivers.
#include "base/numbers.h"
#include "ops/software/software.h"

attention_tiles configure_shuffle(const lowering *l, const attention *a, stage s, launch *what)
{
    const gpu_info *device = &l->target->device;
    // A head's channels are unrolled, and the time to compile grows faster than the code.
    const uint32_t rows = head_width(a) <= 64 ? 2 : 1;
    const uint32_t cols = head_width(a) > 128 ? 1 : device->slow_storage_loads ? 2 : 4;
    what->shader.stem = common_template(s);
    what->shader.engine = "#include \"attention_shuffle.glsl\"\n";
    what->subgroups = GPU_FULL_SUBGROUPS;
    LAUNCH_DEFINE(what, NUMBER(LANES, device->subgroup_size), NUMBER(ROWS, rows),
                  NUMBER(COLS, cols), MACRO(MIXED_TURNS, true));
    return (attention_tiles){
        .own_rows = rows * device->subgroup_size, .splits = 1, .edge_rows = device->subgroup_size};
}
