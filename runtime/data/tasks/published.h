// Tasks that their authors do not publish as tables of pairs.
#pragma once

#include "base/buffer.h"
#include "data/splits.h"

// The text of each split's TSV. Zero is an empty one.
typedef struct pair_tables {
    buffer of[SPLIT_COUNT];
    size_t rows[SPLIT_COUNT];
} pair_tables;

// A file of jkkummerfeld/text2sql-data, such as GeoQuery's geography.json. `by_query` takes the
// split in which no query of the test is trained on, and that test is then SPLIT_GEN.
tfvk_status read_text_to_sql(const char *file, bool by_query, pair_tables *out, tfvk_error *err);

// A grammar of English passivization, from sebschu/multilingual-transformations. It takes the dev,
// test and gen files beside it, and draws `count` training pairs from sentences that they lack.
tfvk_status draw_passivization(const char *grammar_file, size_t count, pair_tables *out,
                               tfvk_error *err);

static inline tfvk_status add_table_row(pair_tables *t, split which, bytes from, bytes to,
                                        tfvk_error *err)
{
    const bytes parts[] = {from, bytes_of("\t"), to, bytes_of("\n")};
    t->rows[which]++;
    ARRAY_EACH (part, parts, sizeof parts / sizeof *parts)
        TRY(buffer_append(&t->of[which], *part, err));
    return TFVK_OK;
}
