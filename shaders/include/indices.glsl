// An index that is inside its table, whatever the float holds.
uint index_below(uint count, float value) { return value >= count ? count - 1 : value > 0 ? uint(value) : 0; }
