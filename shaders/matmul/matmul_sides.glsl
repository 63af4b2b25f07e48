// The two operands of a matrix product. An operand's outer index is the one that is not summed.
const bool A = true, B = false;

// An expert's share of the work, or a part of the depth, starts at a later row (x) or column (y).
uvec2 a_start = uvec2(0), b_start = uvec2(0);
uint result_first_row = 0;

uvec2 side_start(bool which) { return which == A ? a_start : b_start; }

uint outer_size(bool which) { return which == A ? launch.rows : launch.cols; }

// Past its size an operand repeats its edge, for results that are dropped.
uint near_outer(bool which, uint outer)
{
#ifdef WHOLE_TILES
    return outer;
#else
    return min(outer, outer_size(which) - 1);
#endif
}

bool is_transposed(bool which) { return which == A ? A_TRANSPOSED : B_TRANSPOSED; }
