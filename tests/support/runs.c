#include "support/runs.h"

#include "data/tasks/grammar.h"
#include "io/encoding.h"

path text_folder(void)
{
    static const char *const names[] = {"text/train.txt", "text/valid.txt", "text/test.txt"};
    static char text[40 * 1024];
    rng stream = rng_seeded(0, "tests");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t size = 0;
        while (size < (i ? 500 : sizeof text - GRAMMAR_MAX_SENTENCE))
            size += grammar_sentence(&stream, text + size);
        write_scratch(names[i], text, size);
    }
    return scratch_file("text");
}

void assert_same_file(const char *first, const char *second)
{
    input_file a, b;
    ASSERT_OK(file_open(scratch_file(first).text, &a, &err));
    ASSERT_OK(file_open(scratch_file(second).text, &b, &err));
    if (!bytes_equal(a.content, b.content))
        FAIL_TEST("%s and %s differ", first, second);
    file_close(&a);
    file_close(&b);
}

size_t logged_losses(const char *run, double *losses, size_t most)
{
    input_file log;
    ASSERT_OK(file_open(path_format("%s/log.jsonl", scratch_file(run).text).text, &log, &err));
    size_t count = 0;
    for (bytes rest = log.content; rest.size;) {
        json_t *line;
        ASSERT_OK(json_parse_object(take_until(&rest, '\n'), &line, &err));
        if (json_object_get(line, "loss") && count++ < most)
            losses[count - 1] = json_number_at(line, "loss");
        json_decref(line);
    }
    file_close(&log);
    return count;
}
