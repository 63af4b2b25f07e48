// attention.comp, attention_dq.comp and attention_dkv.comp are written over an engine, which decides
// how threads share a tile, and gives them these:
//
//   THREADS                   in a workgroup
//   OWN_TILE, OTHER_TILE      the rows of each side in a tile
//   ROWS, COLS                the scores that a thread holds, SCORES in all
//   own_row(r), other_row(c)  where they lie in the tile
//   begin(own)                prepares an operand of the own side
//   dot_rows(own, other, scores)   dot products of two operands' rows
//   across_row_max, _sum      combine a value for each row among the threads that share the row
//   clear(sum), rescale(sum, factors)
//   accumulate(sum, weights, other)   adds the weighted rows of an operand to one of two sums
//   store(sum, factors)       hands a sum's rows to the kernel's result()

// A quad of one token's head; zero past the head's end.
vec4 head_quad(uint operand, uint token, uint quad)
{
    const uint row = operand_row(operand, token), at = first_quad(operand) + min(quad, quads_in(operand) - 1);
#ifdef BACKWARD
    const vec4 value = operand == DY ? dy(row, at) : operand == Q ? q(row, at) : operand == K ? k(row, at) : v(row, at);
#else
    const vec4 value = operand == Q ? q(row, at) : operand == K ? k(row, at) : v(row, at);
#endif
    return mix(vec4(0), value, bvec4(quad < quads_in(operand)));
}

// The weight of a score that is `below_row_max` (negative) under the highest of its row.
float weight_of(float below_row_max) { return exp(below_row_max < -100 ? -100 : below_row_max); }
