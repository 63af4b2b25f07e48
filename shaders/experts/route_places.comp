// Sorts the items by expert, and keeps the order of those with the same one.
//
// Reads      totals, the running sum over runs of what route_counts.comp wrote
// Writes     places [items, 1], where each item goes; origins [items, 1], the item in each place
#include "routing.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint item = launch.first_row + row, run = item / RUN, expert = expert_of(item);
    uint place = uint(totals((launch.items - 1) / RUN, expert));
    if (run > 0)
        place += uint(totals(run - 1, expert + 1) - totals(run - 1, expert));
    for (uint earlier = run * RUN; earlier < item; earlier++)
        place += uint(expert_of(earlier) == expert);
    places(row, 0, vec4(place, 0, 0, 0));
    origins(place, 0, vec4(item, 0, 0, 0));
}
