// A device under the validation layer. A test fails if the layer says anything, and a group fails
// if there is no device. TFVK_TEST_DEVICE picks one; TFVK_TEST_UNVALIDATED does without the layer.
#pragma once

#include "support/test.h"

#include "base/random.h"
#include "compiler/codegen/target.h"
#include "gpu/gpu.h"

typedef struct fixture {
    gpu *device;
    target target; // Tests may change it; each starts afresh.
    arena memory;  // Freed after each test.
    rng random;
    bool validated;
    _Atomic size_t complaints;
    char last_complaint[2048];
} fixture;

int open_fixture(void **state);
int close_fixture(void **state);
int start_test(void **state);
int end_test(void **state);

// Names those that the device cannot run. With TFVK_TEST_MATRICES, it must have cooperative
// matrices.
void count_skipped_variants(const fixture *fx, choice_kind kind);

#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, start_test, end_test)
#define RUN_DEVICE_TESTS(tests) (cmocka_run_group_tests(tests, open_fixture, close_fixture) != 0)

void *test_alloc(fixture *fx, size_t count, size_t size);
