// libFuzzer's entry. TFVK_FUZZ names the target.
#include "fuzz/targets.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = getenv("TFVK_FUZZ");
    const fuzz_target *target = fuzz_targets;
    while (target->name && (!name || strcmp(target->name, name) != 0))
        target++;
    if (!target->name)
        abort();
    tfvk_error err;
    target->parse((bytes){data, size}, &err);
    return 0;
}
