// A plugin that calls a function which nothing defines.
#include <tfvk/plugin.h>

tfvk_tensor nowhere_defined(tfvk_rec *rec, const tfvk_layer *layer);

TFVK_EXPORT_BLOCK(.name = "unresolved", .record = nowhere_defined);
