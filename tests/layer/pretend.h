// A Vulkan layer, for tests alone, that makes lavapipe play other devices. TFVK_PRETEND holds
// words:
//
//   devices=amd,intel,...      one device each: amd, nvidia, intel, ancient, software, or amdvlk,
//                              which is the same card under AMD's own driver, or dozen, under
//                              Microsoft's
//   windows                    cards have LUIDs, and all but nvidia's are the same
//   shared=N invocations=N binding=N allocation=N buffers=N buffer=N height=N   limits
//   no-float16 no-int64 no-addresses no-subgroups no-size-control no-matrices no-timestamps
//   heaps=N                    a card's three kinds of memory, with N bytes of its own
//   wrapping                   a short, slow counter, in which every command takes a microsecond
//   restarting                 with wrapping: the counter jumps between submissions
//   others=N                   other programs hold N bytes of that
//   wide-bindings              a storage binding reaches to the end of its buffer
//   subgroup=N                 the subgroup size that is reported, and is not true
//   lose=N                     the N-th submission loses the device
//   fail=N                     the N-th object since TFVK_PRETEND last changed cannot be made
//
// A leak, or a use of the wrong memory, ends the process with PRETEND_VIOLATION.
#pragma once

#include <stdbool.h>
#include <vulkan/vk_layer.h>

enum { PRETEND_VIOLATION = 99, COUNTER_BITS = 20, NANOSECONDS_IN_TICK = 100 };
enum { HOST_MEMORY, WINDOW_MEMORY, CARD_MEMORY, MEMORY_KINDS };

// What follows the word, or NULL.
const char *wish(const char *word);
uint64_t wished_number(const char *word, uint64_t otherwise);

typedef struct hook {
    const char *name;
    PFN_vkVoidFunction function;
} hook;

#define HOOK(name)                                                                                 \
    {                                                                                              \
        "vk" #name, (PFN_vkVoidFunction)(name)                                                     \
    }
PFN_vkVoidFunction find_hook(const hook *list, const char *name);

extern const hook device_hooks[];
extern PFN_vkGetDeviceProcAddr next_device_function;
