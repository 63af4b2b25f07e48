// What the Python package needs of C beside libtfvk: the command, and what ctypes cannot reach in
// the headers. It does not use Python's own headers, so one wheel serves every Python.
#include "command.h"

#include <tfvk/standard.h>

TFVK_API const tfvk_adamw tfvk_python_adamw_defaults = TFVK_ADAMW_DEFAULTS;

TFVK_API int tfvk_python_main(int argc, char **argv, tfvk_loader loader, tfvk_renderer renderer)
{
    return command_main(argc, argv, (extensions){.loader = loader, .renderer = renderer});
}

TFVK_API void tfvk_python_fail(tfvk_rec *rec, const char *message)
{
    tfvk_fail(rec, "%s", message);
}

TFVK_API void tfvk_python_note(tfvk_rec *rec, const char *message)
{
    tfvk_note(rec, "%s", message);
}

TFVK_API uint32_t tfvk_python_activation_inputs(uint32_t activation, uint32_t channels)
{
    return tfvk_activation_inputs(activation, channels);
}

// The standard layer and its parts. Each takes the layer's input.

TFVK_API tfvk_tensor tfvk_python_standard_layer(tfvk_rec *rec, const tfvk_layer *layer,
                                                const tfvk_parts *parts)
{
    return tfvk_standard_layer(rec, layer, *parts);
}

TFVK_API tfvk_tensor tfvk_python_standard_attention(tfvk_rec *rec, const tfvk_layer *layer,
                                                    tfvk_attend attend)
{
    return tfvk_standard_attention(rec, layer, layer->input, attend);
}

TFVK_API tfvk_tensor tfvk_python_standard_ffn(tfvk_rec *rec, const tfvk_layer *layer,
                                              tfvk_part activate)
{
    return tfvk_standard_ffn(rec, layer, layer->input, activate);
}

TFVK_API tfvk_tensor tfvk_python_standard_output(tfvk_rec *rec, const tfvk_layer *layer,
                                                 const char *name)
{
    return tfvk_standard_output(rec, layer, name, layer->input);
}
