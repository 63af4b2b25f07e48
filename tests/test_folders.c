// Replacing a folder touches only what tfvk made.
#include "base/folder.h"
#include "support/test.h"
#include "train/kept_best.h"

static const char *const own[] = {"config.json", NULL};

static tfvk_status write_config(void *text, const char *folder, tfvk_error *err)
{
    return file_write(path_format("%s/config.json", folder).text, bytes_of(text), err);
}

static void put(const char *name)
{
    write_scratch(name, name, strlen(name));
}

static void assert_holds(const char *name, const char *text)
{
    input_file file;
    ASSERT_OK(file_open(scratch_file(name).text, &file, &err));
    assert_true(bytes_equal(file.content, bytes_of(text)));
    file_close(&file);
}

static void a_user_s_backups_stay(void **state)
{
    (void)state;
    static const char *const backups[] = {"a/hf.previous/config.json", "a/hf.partial/config.json",
                                          "a/hf/config.json.partial", "a/hf/notes.txt"};
    const path target = scratch_file("a/hf");
    put(backups[0]);
    assert_string_equal(folder_current(target.text).text, target.text);
    ARRAY_EACH (name, backups, COUNT_OF(backups))
        put(*name);
    ASSERT_OK(folder_replace(target.text, own, write_config, (char[]){"first"}, &err));
    folder_remove(target.text, own);
    assert_false(path_exists(target.text));
    ASSERT_OK(folder_replace(target.text, own, write_config, (char[]){"second"}, &err));
    assert_holds("a/hf/config.json", "second");
    ARRAY_EACH (name, backups, COUNT_OF(backups))
        assert_holds(*name, *name);
    assert_false(path_exists(scratch_file("a/.hf.tfvk").text));
}

static void a_hidden_folder_without_the_mark_is_refused(void **state)
{
    (void)state;
    put("b/.hf.tfvk/new/config.json");
    ASSERT_REFUSED(folder_replace(scratch_file("b/hf").text, own, write_config, (char[]){""}, &err),
                   TFVK_ERR_INPUT, "tfvk did not make it");
    assert_holds("b/.hf.tfvk/new/config.json", "b/.hf.tfvk/new/config.json");
}

static void a_replacement_that_was_cut_short_is_found_and_finished(void **state)
{
    (void)state;
    put("c/.hf.tfvk/made-by-tfvk");
    put("c/.hf.tfvk/old/config.json");
    put("c/.hf.tfvk/old/notes.txt");
    put("c/.hf.tfvk/new/config.json.12-0.partial");
    const path target = scratch_file("c/hf");
    assert_true(
        is_same_file(folder_current(target.text).text, scratch_file("c/.hf.tfvk/old").text));
    ASSERT_OK(folder_replace(target.text, own, write_config, (char[]){"new"}, &err));
    assert_holds("c/hf/config.json", "new");
    assert_holds("c/hf/notes.txt", "c/.hf.tfvk/old/notes.txt");
    assert_false(path_exists(scratch_file("c/.hf.tfvk").text));
}

static void a_run_forgets_only_its_own_kept_weights(void **state)
{
    (void)state;
    static const char *const names[] = {"d/3.kept-best", "d/3.kept-best.71-2.partial",
                                        "d/3.kept-best.copy", "d/my.kept-best"};
    ARRAY_EACH (name, names, COUNT_OF(names))
        put(*name);
    forget_kept_best(scratch_file("d").text);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(path_exists(scratch_file(names[i]).text), i >= 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_user_s_backups_stay),
        cmocka_unit_test(a_hidden_folder_without_the_mark_is_refused),
        cmocka_unit_test(a_replacement_that_was_cut_short_is_found_and_finished),
        cmocka_unit_test(a_run_forgets_only_its_own_kept_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
