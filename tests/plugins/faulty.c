// A block that makes the mistake that its option names.
#include <tfvk/plugin.h>

enum { NONE, SHAPES, RESULT, TWICE, HANDLE, UNSTEADY, NO_BACKWARD, OVERFLOW };

static void doubled(tfvk_rec *rec, tfvk_call *call)
{
    call->output = tfvk_scale(rec, call->inputs[0], 2);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    static const tfvk_operation forward_only = {
        .struct_size = sizeof forward_only, .name = "doubled", .forward = doubled};
    const tfvk_tensor x = tfvk_norm(rec, "norm", layer->input);
    switch ((int)tfvk_option(rec, "fault")) {
    case SHAPES:
        return tfvk_add(rec, x, tfvk_slice(rec, x, 0, 3));
    case RESULT:
        return tfvk_slice(rec, x, 0, 3);
    case TWICE:
        return tfvk_norm(rec, "norm", x);
    case HANDLE:
        return tfvk_scale(rec, (tfvk_tensor){123456}, 2);
    case UNSTEADY:
        return tfvk_shape_of(rec, x).dims[1] > 1 ? tfvk_norm(rec, "late", x) : x;
    case NO_BACKWARD:
        return tfvk_apply(rec, &forward_only, &x, 1);
    case OVERFLOW:
        return tfvk_scale(rec, tfvk_scale(rec, x, 1e30), 1e30);
    default:
        return x;
    }
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "fault",
                .choices = "none|shapes|result|twice|handle|unsteady|no-backward|overflow"),
};

TFVK_EXPORT_BLOCK(.name = "faulty", .options = options, .option_count = 1, .record = record);
