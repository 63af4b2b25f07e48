// What the tests of tfvk.h share.
#pragma once

#include "base/folder.h"
#include "support/test.h"
#include "tfvk/tfvk.h"

// A batch for the preset `check`, with padding and a token that has no target.
enum { ROWS = 2, LENGTH = 5, VOCAB = 61 };
extern const tfvk_batch small_batch;

// For a group whose state is a tfvk_device.
int open_public_device(void **state);
int close_public_device(void **state);

#define RUN_API_TESTS(tests)                                                                       \
    (cmocka_run_group_tests(tests, open_public_device, close_public_device) != 0)

tfvk_model *make_model(tfvk_device *device, const tfvk_model_desc *desc);
double small_batch_loss(tfvk_model *made);
