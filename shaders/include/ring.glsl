// Where a history of `rows` rows keeps a token. The first `pinned` tokens stay, and the others take
// turns in the remaining rows.
uint ring_slot(uint position, uint rows, uint pinned)
{
    return position < rows ? position : pinned + (position - pinned) % (rows - pinned);
}
