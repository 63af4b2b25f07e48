// The columns that release 0.1 took, for the runs that it began.
#include "data/column_names.h"

#define SOURCE_WORDS "source|src|input|inputs|sentence|text|prompt|question|command"
#define TARGET_WORDS                                                                               \
    "target|tgt|trg|output|outputs|logical_form|lf|label|translation|completion|response|answer|"  \
    "actions"

void take_columns_as_in_0_1(const sheet_row *first, columns *out)
{
    uint32_t matches;
    const uint32_t source = find_named(first, SOURCE_WORDS, &matches),
                   target = find_named(first, TARGET_WORDS, &matches);
    out->has_header = source < MAX_CHOSEN && target < MAX_CHOSEN;
    add_column(out, first, out->has_header ? source : SOURCE);
    add_column(out, first, out->has_header ? target : TARGET);
    add_column(out, first, out->has_header ? SOURCE + TARGET + CASE - source - target : CASE);
}
