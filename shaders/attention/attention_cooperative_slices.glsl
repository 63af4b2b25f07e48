// Staging for attention_cooperative.glsl, for heads that are too wide for shared memory. Both sides
// pass through it 64 channels at a time, for each tile's scores. A tile is one strip.
void stage_own() {}
void prefetch(uint first) {}

void stage_columns(uint sum)
{
    const uint PAIRS = OTHER_TILE / 2;
    [[dont_unroll]] for (uint index = gl_LocalInvocationIndex; index < PAIRS * SPLIT_OCTETS; index += THREADS) {
        const uvec2 at = pair_fetch(index, PAIRS);
        const uint operand = OTHER[FIRST_SUMMED + sum], even = other_first + 2 * at.y, octet = split * SPLIT_OCTETS + at.x;
        put_columns(sum, at.x, at.y, head_octet(operand, even, octet), head_octet(operand, even + 1, octet));
    }
}

void stage()
{
    stage_columns(0);
    if (SUMS > 1)
        stage_columns(SUMS - 1);
}

void stage_slice(uint i, uint first_octet)
{
    const uint octet = gl_LocalInvocationIndex % STAGED_OCTETS, ROW_STEP = THREADS / STAGED_OCTETS;
    UNROLLED (uint first = 0; first < max(OWN_TILE, OTHER_TILE); first += ROW_STEP) {
        const uint row = first + gl_LocalInvocationIndex / STAGED_OCTETS;
        if (row < OWN_TILE)
            tiles[OWN_ROWS + row * HEAD_PITCH + octet] = padded_octet(OWN[i], own_first + row, first_octet + octet);
        if (row < OTHER_TILE)
            tiles[OTHER_ROWS + staged_row(row) * HEAD_PITCH + octet] = padded_octet(OTHER[i], other_first + row, first_octet + octet);
    }
}

void dot_rows(uint i, uint strip, out MatrixSum scores[SCORES])
{
    UNROLLED (uint m = 0; m < SCORES; m++)
        scores[m] = zero_sums();
    // One loop, since two within each other crash RADV's compiler.
    EACH_STEP (uint s = 0; s < div_up(4 * quads_in(OWN[i]), MATRIX_K); s++) {
        const uint octet = s * MATRIX_K / 8;
        if (octet % STAGED_OCTETS == 0) {
            barrier();
            stage_slice(i, octet);
            barrier();
        }
        MatrixA ours[ROW_TILES];
        EACH_ROW_TILE(r)
            load_a(ours[r], tiles, OWN_ROWS + first_own_row(r) * HEAD_PITCH + octet % STAGED_OCTETS, HEAD_PITCH, false);
        dot_step(ours, OTHER_ROWS + octet % STAGED_OCTETS, scores);
    }
}
