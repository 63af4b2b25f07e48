// The runtime's side of tfvk/calls.h. Each call checks what the plugin passed, and hands on.
#pragma once

#include "blocks/call.h"
#include "blocks/host_calls.h"

extern const tfvk_host host_calls;

#define DECLARE_HOST_CALL(name) __typeof__(*host_calls.name) host_##name;
HOST_CALLS(DECLARE_HOST_CALL)

// The rotary positions of a call of attention.
bool uses_rope(const recorder *r, const tfvk_attention_desc *d);
rotary rotary_of(call *c, const tfvk_attention_desc *d, uint32_t d_head);
