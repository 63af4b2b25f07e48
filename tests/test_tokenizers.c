#include "support/command.h"
#include "text/corpus.h"

static path write_text(const char *name, const char *text)
{
    return write_scratch(name, text, strlen(text));
}

static void assert_ids(const char *name, const char *text, const char *wanted)
{
    assert_string_equal(
        tfvk("tokenize --tokenizer '%s' '%s'", name, write_text("text", text).text).out, wanted);
}

static void bytes_characters_and_words(void **state)
{
    (void)state;
    assert_ids("byte", "a\xc3\xa9", "97 195 169 10\n");
    assert_ids("char", "a\xc3\xa9 a\r\n", "0 1 2 0 3\n");
    assert_ids("word", "\xef\xbb\xbf to\tbe\xc2\xa0to <unk>\r\n\r\nbe", "2 3 2 1 0 0 3 0\n");
    assert_tfvk_fails(2, "line 2 is not UTF-8", "tokenize --tokenizer word '%s'",
                      write_text("text", "a\n\xe9\n").text);
    assert_tfvk_fails(2, "is no tokenizer", "tokenize --tokenizer words a");
}

// In these files a space is spelt Ġ, a line feed Ċ and a carriage return č.
static void bpe_merges_by_rank_within_words_and_keeps_line_ends(void **state)
{
    (void)state;
    write_text("bpe/vocab.json",
               "{\"a\":0, \"b\":1, \"Ġ\":2, \"ab\":3, \"Ġa\":4, \"aa\":5, \"Ġab\":6, \"Ċ\":7, "
               "\"č\":8, \"'\":9, \"s\":10, \"'s\":11, \"sa\":12, \"<|endoftext|>\":13}");
    write_text("bpe/merges.txt", "#version: 0.2\r\ns a\r\na b\r\nĠ a\r\na a\r\nĠ ab\r\n' s\r\n");
    const path folder = scratch_file("bpe");
    assert_ids(folder.text, "aab ab  a", "0 3 6 2 4\n");
    assert_ids(folder.text, "aaaaa", "5 5 0\n");
    assert_ids(folder.text, "a'sa\r\nb<|endoftext|>a", "0 11 0 8 7 1 13 0\n");

    tokenizer t;
    ASSERT_OK(tokenizer_open(folder.text, &t, &err));
    ASSERT_OK(tokenizer_write(&t, scratch_file("tokenizer.json").text, &err));
    tokenizer_free(&t);
    assert_ids(scratch_file("tokenizer.json").text, "aab ab<|endoftext|>", "0 3 6 13\n");
    write_text("bpe/merges.txt", "a q\n");
    assert_tfvk_fails(2, "'a' and 'q' has a token that the vocabulary lacks",
                      "tokenize --tokenizer '%s' a", folder.text);
    assert_tfvk_fails(2, "its model is Unigram", "tokenize --tokenizer '%s' a",
                      write_text("other.json", "{\"model\": {\"type\": \"Unigram\"}}").text);
}

static void wordpiece_cleans_splits_and_takes_the_longest_pieces(void **state)
{
    (void)state;
    const path file = write_text("bert/vocab.txt", "[UNK]\n[MASK]\ncafe\nun\n##do\n##d\n!\n中\n");
    assert_ids(file.text, "CAFÉ! undod [MASK]unx 中文", "2 6 3 4 5 1 0 7 0\n");
}

static void assert_pairs_read_as_clean(const char *text)
{
    static const uint32_t wanted[] = {2, 3, 4, 3, 2, 5};
    tokenizer t;
    corpus c;
    ASSERT_OK(tokenizer_open("word", &t, &err));
    ASSERT_OK(corpus_read(write_text("pairs.tsv", text).text, true, &t, &c, &err));
    assert_int_equal(c.ids.count, COUNT_OF(wanted));
    assert_memory_equal(c.ids.items, wanted, sizeof wanted);
    assert_true(c.pairs.count == 2 && c.pairs.items[0].source_length == 2 &&
                c.pairs.items[1].target_length == 2);
    assert_true(c.pairs.items[0].case_index == 0 && c.pairs.items[1].case_index == NO_TOKEN);
    corpus_free(&c);
    tokenizer_free(&t);
}

static void pairs_read_alike_however_they_were_saved(void **state)
{
    (void)state;
    assert_pairs_read_as_clean("a b\tc\teasy\nb\ta d\n");
    assert_pairs_read_as_clean(
        "\xef\xbb\xbf\r\nSource\tTarget\tCase\r\n\"a b\"\tc \teasy\r\n\t\t\r\nb\ta d\t");
    assert_pairs_read_as_clean("case\toutput\tinput\neasy\tc\ta b\n\ta d\tb\n");
}

static void a_bad_pair_is_named_by_its_line(void **state)
{
    (void)state;
    static const char *const faults[][2] = {{"a\tb\n\nc\n", "line 3: it has no target"},
                                            {"\tb\n", "line 1: it has no source"},
                                            {"a\tb\tc\td\n", "more than three columns"},
                                            {"\n", "no pairs"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_tfvk_fails(2, faults[i][1], "train --data '%s' --out '%s'",
                          write_text("bad.tsv", faults[i][0]).text, scratch_file("unused").text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_characters_and_words),
        cmocka_unit_test(bpe_merges_by_rank_within_words_and_keeps_line_ends),
        cmocka_unit_test(wordpiece_cleans_splits_and_takes_the_longest_pieces),
        cmocka_unit_test(pairs_read_alike_however_they_were_saved),
        cmocka_unit_test(a_bad_pair_is_named_by_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
