// What the files that implement a plugin's calls share.
#pragma once

#include "plugin/recorder.h"

extern const tfvk_host host_calls;

static inline recorder *recorder_of(tfvk_rec *rec)
{
    return (recorder *)rec;
}

static inline tfvk_tensor handle_of(const tensor *t)
{
    return (tfvk_tensor){t ? t->id : 0};
}

// False, after failing the graph with `fault`, unless the status is TFVK_OK.
bool host_accepts(tfvk_rec *rec, tfvk_status status, const tfvk_error *fault);

// Fails the graph, naming the call, if the handle is null or was never given out.
tensor *tensor_of(tfvk_rec *rec, tfvk_tensor handle, const char *call);

tfvk_tensor host_apply(tfvk_rec *rec, const tfvk_operation *custom, const tfvk_tensor *inputs,
                       uint32_t count);
void host_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *given, tfvk_tensor *outputs);
