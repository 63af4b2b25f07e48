// The fuzzers' seeds must be read, and what they have found must be refused or read without harm.
#include "base/folder.h"
#include "fuzz/targets.h"
#include "support/test.h"

static void every_case_is_read_or_refused(void **state)
{
    (void)state;
    for (const fuzz_target *target = fuzz_targets; target->name; target++) {
        arena memory = {0};
        name_list cases = {0};
        ASSERT_OK(folder_list(
            &memory, built_file(path_format("tests/fuzz/cases/%s", target->name).text).text, "",
            &cases, &err));
        assert_true(cases.count > 0);
        LIST_EACH (name, cases) {
            input_file file;
            tfvk_error refusal = {0};
            ASSERT_OK(file_open(*name, &file, &err));
            const tfvk_status status = target->parse(file.content, &refusal);
            if (status != TFVK_OK && (status != TFVK_ERR_INPUT || strstr(*name, "/seed")))
                FAIL_TEST("%s: %s", *name, refusal.message);
            file_close(&file);
        }
        arena_free(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_is_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
