// A plugin built for a later tfvk.
#include <tfvk/plugin.h>

__attribute__((visibility("default")))
const tfvk_block tfvk_plugin = {sizeof(tfvk_block), TFVK_ABI + 1, "future"};
