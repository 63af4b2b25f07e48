// Makes any kernel of the product serve routed experts. Each workgroup finds its expert, and narrows
// `launch` to that expert's part of the work.
//
// Reads      starts [EXPERTS + 1], where each expert's routed rows begin
//            if BIASED, bias [EXPERTS, cols]
// Method     the routed rows are the result's, and each expert has EXPERT_ROWS of b; or, if
//            A_TRANSPOSED, they are the depth, and each expert has EXPERT_ROWS of the result
uint expert;
bool has_terms = true;

uint start_of_expert(uint e) { return uint(starts(0, e)); }

// Each expert gets one extra row of workgroups, since its rows need not start on a tile.
uint first_turn(uint e, uint height) { return start_of_expert(e) / height + e; }

uvec2 locate_routed_rows(uvec2 tile)
{
    const uvec2 place = tile_in_bands(group_index(), uvec2(launch.rows / tile.x + EXPERTS, div_up(launch.cols, tile.y)));
    expert = 0;
    for (uint jump = 1 << findMSB(EXPERTS); jump > 0; jump /= 2)
        if (expert + jump < EXPERTS && first_turn(expert + jump, tile.x) <= place.x)
            expert += jump;
    b_start.x = expert * EXPERT_ROWS;
    launch.rows = start_of_expert(expert + 1);
    return uvec2(start_of_expert(expert) + (place.x - first_turn(expert, tile.x)) * tile.x, place.y * tile.y);
}

// Kernels need a depth, so an expert with no rows takes one, and drops the sums.
uvec2 locate_routed_depth(uvec2 tile)
{
    const uvec2 tiles = uvec2(div_up(EXPERT_ROWS, tile.x), div_up(launch.cols, tile.y));
    expert = min(group_index() / (tiles.x * tiles.y), EXPERTS - 1);
    const uint start = start_of_expert(expert), count = start_of_expert(expert + 1) - start;
    has_terms = count > 0;
    a_start.x = b_start.x = has_terms ? start : 0;
    result_first_row = expert * EXPERT_ROWS;
    launch.depth = max(count, 1);
    launch.rows = EXPERT_ROWS;
    return tile * tile_in_bands(group_index() - expert * tiles.x * tiles.y, tiles);
}

uvec2 locate_tile(uvec2 tile)
{
    const uvec2 corner = A_TRANSPOSED ? locate_routed_depth(tile) : locate_routed_rows(tile);
    if (corner.x >= launch.rows)
        launch.depth = 0; // Not every kernel returns at once.
    return corner;
}
