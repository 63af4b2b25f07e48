// The two operands of a matrix product. An operand's outer index is the one that is not summed.
const bool A = true, B = false;

uint a_first_row = 0, b_first_row = 0; // Only an expert's operands start further on.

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
