// A row's target. The host's are words in one row. A block's own are floats in one column, where a
// negative one is none.
uint target_of(uint row)
{
    const uint index = launch.first_target + launch.first_row + row;
#ifdef BLOCKS_TARGETS
    return uint(int(targets(index, 0)));
#else
    return targets(0, index);
#endif
}
