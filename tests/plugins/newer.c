// A plugin as a later tfvk's header would build it. It sets the new field or flag that its option
// names.
#include "grown.h"

#include <tfvk/plugin.h>

enum {
    NOTHING,
    PARAM_FIELD,
    PARAM_FLAG,
    ATTENTION_FIELD,
    OPERATION_FIELD,
    OPERATION_FLAG,
    NO_SIZE
};

#define LATER_FLAG 0x100U

static void doubled(tfvk_rec *rec, tfvk_call *call)
{
    call->output = tfvk_scale(rec, call->inputs[0], 2);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const int sets = (int)tfvk_option(rec, "sets");
    const tfvk_tensor x = layer->input;
    const GROWN(tfvk_param_desc) gain = {.known = {.struct_size = sets == NO_SIZE ? 0 : sizeof gain,
                                                   .flags = sets == PARAM_FLAG ? LATER_FLAG : 0,
                                                   .name = "gain",
                                                   .shape = TFVK_SHAPE(layer->settings->d_model)},
                                         .later = sets == PARAM_FIELD};
    const GROWN(tfvk_attention_desc)
        heads = {.known = {.struct_size = sizeof heads, .q = x, .k = x, .v = x},
                 .later = sets == ATTENTION_FIELD};
    static GROWN(tfvk_operation) doubling = {
        .known = {.struct_size = sizeof doubling, .name = "doubled", .forward = doubled}};
    doubling.known.flags = sets == OPERATION_FLAG ? LATER_FLAG : 0;
    doubling.later = sets == OPERATION_FIELD;
    const tfvk_tensor mixed = tfvk_attention(rec, &heads.known);
    return tfvk_mul(rec, tfvk_apply(rec, &doubling.known, &mixed, 1), tfvk_param(rec, &gain.known));
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "sets", .choices = "nothing|param-field|param-flag|attention-field|"
                                           "operation-field|operation-flag|no-size"),
};

TFVK_EXPORT_BLOCK(.name = "newer", .options = options, .option_count = 1, .record = record);
