#include "support/fixture.h"

static void hear(void *context, const char *message)
{
    fixture *fx = context;
    fx->complaints++;
    snprintf(fx->last_complaint, sizeof fx->last_complaint, "%s", message);
}

int open_fixture(void **state)
{
    static fixture fx;
    *state = &fx;
    // Newer layers check what shaders access only when asked.
    set_variable("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1");
    // They would also fall silent after ten messages of a kind.
    set_variable("VK_LAYER_DUPLICATE_MESSAGE_LIMIT", "1000000");
    set_variable("TFVK_CACHE_DIR", built_file("tests/cache").text);
    fx.validated = !getenv("TFVK_TEST_UNVALIDATED");
    ASSERT_OK(gpu_open(&(gpu_options){.device = getenv("TFVK_TEST_DEVICE"),
                                      .validate = fx.validated ? hear : NULL,
                                      .context = &fx},
                       &fx.device, &err));
    return 0;
}

static int report_complaints(fixture *fx)
{
    const size_t complaints = fx->complaints;
    if (complaints)
        print_error("%d validation messages; the last: %s\n", (int)complaints, fx->last_complaint);
    fx->complaints = 0;
    return complaints ? -1 : 0;
}

int close_fixture(void **state)
{
    fixture *fx = *state;
    gpu_close(fx->device);
    // cmocka does not count a failure of a group's teardown, and a leaked object shows only here.
    if (report_complaints(fx))
        exit(EXIT_FAILURE);
    return 0;
}

int start_test(void **state)
{
    fixture *fx = *state;
    // So few that every kernel has its workgroups folded into rows, with some left over.
    fx->target = (target){.device = *gpu_describe(fx->device), .most_groups = 7};
    fx->random = rng_seeded(11, "tests");
    return 0;
}

void count_skipped_variants(const fixture *fx, choice_kind kind)
{
    target t = {.device = fx->target.device, .precision = PRECISION_F16};
    int skipped = 0;
    for (const variant *v = variants_of(kind); v->name; v++) {
        if (variant_runs(v, &t))
            continue;
        skipped++;
        print_message("skipped %s, which needs %s\n", v->name, variant_lack(v, &t));
        assert_false(getenv("TFVK_TEST_MATRICES") && v->lacks == lacks_matrices);
    }
    print_message("Variants of %s that were skipped on %s: %d\n",
                  choice_name(CHOICE_NAMES, kind).text, t.device.name, skipped);
}

int end_test(void **state)
{
    fixture *fx = *state;
    arena_free(&fx->memory);
    return report_complaints(fx);
}

void *test_alloc(fixture *fx, size_t count, size_t size)
{
    void *data = arena_alloc(&fx->memory, count, size);
    if (!data)
        FAIL_TEST("out of memory");
    return data;
}
