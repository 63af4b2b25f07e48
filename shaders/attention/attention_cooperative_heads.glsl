// Staging for attention_cooperative.glsl, with whole heads in shared memory or in registers.
const uint STEPS = 8 * HEAD_OCTETS / MATRIX_K;

MatrixA held[max(HELD * ROW_TILES * STEPS, 1)];

uint own_start(uint i) { return i < HELD ? OTHER_ROWS : OWN_ROWS + (i - HELD) * OWN_TILE * HEAD_PITCH; }

void stage_own(uint i)
{
    [[dont_unroll]] for (uint index = gl_LocalInvocationIndex; index < OWN_TILE * HEAD_OCTETS; index += THREADS) {
        const uint row = index / HEAD_OCTETS, octet = index % HEAD_OCTETS;
        tiles[own_start(i) + row * HEAD_PITCH + octet] = padded_octet(OWN[i], own_first + row, octet);
    }
    if (i >= HELD)
        return;
    barrier();
    UNROLLED (uint m = 0; m < ROW_TILES * STEPS; m++)
        load_a(held[i * ROW_TILES * STEPS + m], tiles, own_start(i) + first_own_row(m / STEPS) * HEAD_PITCH + m % STEPS * MATRIX_K / 8, HEAD_PITCH, false);
    barrier();
}

// Here and in stage(), a loop round the two calls would not be unrolled, since they hold loops.
void stage_own()
{
    stage_own(0);
    if (DOTS > 1)
        stage_own(1);
}

// A fetch is the same octet of two rows, which serves both ways of laying the tile out.
const uint PAIRS = OTHER_TILE / 2, FETCHES = (PAIRS * HEAD_OCTETS + THREADS - 1) / THREADS;
uvec4 prefetched[2 * FETCHES * 2];

uvec2 fetch_of(uint f) { return pair_fetch(gl_LocalInvocationIndex + f * THREADS, PAIRS); }

uvec4 fetch(uint i, uint first, uint f, uint parity)
{
    return head_octet(OTHER[i], first + 2 * fetch_of(f).y + parity, fetch_of(f).x);
}

void prefetch(uint first)
{
    UNROLLED (uint j = 0; j < (PREFETCH ? 4 * FETCHES : 0); j++)
        prefetched[j] = fetch(j / (2 * FETCHES), first, j / 2 % FETCHES, j % 2);
}

void put(uint i, uint f, uvec4 even, uvec4 odd)
{
    const uint octet = fetch_of(f).x, pair = fetch_of(f).y;
    if (PAIRS * HEAD_OCTETS % THREADS != 0 && octet >= HEAD_OCTETS)
        return;
    if (i < OTHER_TILES) {
        const uint at = OTHER_ROWS + (i * OTHER_TILE + staged_row(2 * pair)) * HEAD_PITCH + octet;
        tiles[at] = zero_past_head(OTHER[i], even, octet);
        tiles[at + staged_row(1) * HEAD_PITCH] = zero_past_head(OTHER[i], odd, octet);
    }
    const uint sum = i - FIRST_SUMMED;
    if (!TURNED_BY_LOADS && sum < SUMS && (SPLITS == 1 || octet / SPLIT_OCTETS == split))
        put_columns(sum, octet % SPLIT_OCTETS, pair, even, odd);
}

void stage_other(uint i)
{
    if (PREFETCH) {
        UNROLLED (uint f = 0; f < FETCHES; f++)
            put(i, f, prefetched[2 * (i * FETCHES + f)], prefetched[2 * (i * FETCHES + f) + 1]);
    } else {
        [[dont_unroll]] for (uint f = 0; f < FETCHES; f++)
            put(i, f, fetch(i, other_first, f, 0), fetch(i, other_first, f, 1));
    }
}

void stage()
{
    stage_other(0);
    stage_other(1);
}

void dot_rows(uint i, uint strip, out MatrixSum scores[SCORES])
{
    UNROLLED (uint m = 0; m < SCORES; m++)
        scores[m] = zero_sums();
    EACH_STEP (uint s = 0; s < div_up(4 * quads_in(OWN[i]), MATRIX_K); s++) {
        MatrixA ours[ROW_TILES];
        EACH_ROW_TILE(r) {
            if (i < HELD)
                ours[r] = held[(i * ROW_TILES + r) * STEPS + s];
            else
                load_a(ours[r], tiles, own_start(i) + first_own_row(r) * HEAD_PITCH + s * MATRIX_K / 8, HEAD_PITCH, false);
        }
        dot_step(ours, OTHER_ROWS + (i * OTHER_TILE + strip) * HEAD_PITCH + s * MATRIX_K / 8, scores);
    }
}
