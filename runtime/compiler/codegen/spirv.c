#include "compiler/codegen/spirv.h"

#include "base/numbers.h"
#include "base/random.h"

#include <inttypes.h>
#include <stdlib.h>

// The numbers are those of the SPIR-V specification.
enum { MAGIC = 0x07230203, NEWEST_VERSION = 0x10500, HEADER_WORDS = 5, MAX_IDS = 1 << 22 };
enum {
    OP_EXTENDED = 12,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE,
    OP_CAPABILITY,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT,
    OP_TYPE_FLOAT,
    OP_TYPE_VECTOR,
    OP_TYPE_MATRIX,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT = 50,
    OP_FUNCTION_END = 56,
    OP_VARIABLE = 59,
    OP_STORE = 62,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE,
    OP_FIRST_ARITHMETIC = 126,
    OP_LAST_ARITHMETIC = 205,
    OP_FIRST_SUBGROUP = 333,
    OP_LAST_SUBGROUP = 366,
};
enum { GL_COMPUTE = 5, LOCAL_SIZE = 17 };
enum { UNIFORM_CONSTANT = 0, UNIFORM = 2, WORKGROUP = 4, PUSH_CONSTANT = 9, STORAGE_BUFFER = 12 };
enum { ARRAY_STRIDE = 6, NON_WRITABLE = 24, BINDING = 33, DESCRIPTOR_SET, OFFSET };
enum { MATRIX = 0, SHADER, FLOAT16 = 9, INT64 = 11, FIRST_SUBGROUP = 61, LAST_SUBGROUP = 68 };

typedef struct item {
    uint32_t value; // A type's bytes, a constant's value, or what a pointer points to.
    uint32_t binding, set, stride;
    uint32_t last_member, last_offset;
    bool has_offsets, read_only;
    bool extended; // A number, or a vector of numbers, of other than 32 bits.
} item;

typedef struct reader {
    spirv_interface *found;
    item *items; // By id. Ids past the bound share the spare one at 0.
    uint32_t bound;
    const uint32_t *words; // Of the current instruction.
    uint32_t count;
    bool has_main;
} reader;

static uint32_t word(const reader *r, uint32_t index)
{
    return index < r->count ? r->words[index] : 0;
}

static item *item_of(const reader *r, uint32_t id)
{
    return &r->items[id < r->bound ? id : 0];
}

static item *item_at(const reader *r, uint32_t index)
{
    return item_of(r, word(r, index));
}

static uint32_t capped(uint64_t size)
{
    return (uint32_t)MIN(size, UINT32_MAX);
}

static tfvk_status read_capability(reader *r, uint32_t capability, tfvk_error *err)
{
    if (capability >= FIRST_SUBGROUP && capability <= LAST_SUBGROUP)
        r->found->subgroup_operations |= 1U << (capability - FIRST_SUBGROUP);
    else if (capability != MATRIX && capability != SHADER && capability != FLOAT16 &&
             capability != INT64)
        return FAIL_INPUT(err,
                          "it needs SPIR-V capability %u; a kernel may use core Vulkan, subgroup "
                          "operations, float16 and int64",
                          capability);
    r->found->float16 |= capability == FLOAT16;
    r->found->int64 |= capability == INT64;
    return TFVK_OK;
}

static void read_decoration(item *target, uint32_t member, uint32_t decoration, uint32_t value)
{
    target->read_only |= decoration == NON_WRITABLE;

    if (decoration == BINDING) {
        target->binding = value;
    } else if (decoration == DESCRIPTOR_SET) {
        target->set = value;
    } else if (decoration == ARRAY_STRIDE) {
        target->stride = value;
    } else if (decoration == OFFSET && value >= target->last_offset) {
        target->has_offsets = true;
        target->last_member = member;
        target->last_offset = value;
    }
}

static uint32_t struct_bytes(const reader *r)
{
    const item *type = item_at(r, 1);
    if (type->has_offsets)
        return capped((uint64_t)type->last_offset + item_at(r, 2 + type->last_member)->value);
    uint64_t sum = 0;
    for (uint32_t i = 2; i < r->count; i++)
        sum += item_at(r, i)->value;
    return capped(sum);
}

static tfvk_status read_variable(reader *r, tfvk_error *err)
{
    const item *type = item_of(r, item_at(r, 1)->value), *variable = item_at(r, 2);
    const uint32_t storage = word(r, 3);
    if (storage == WORKGROUP)
        r->found->shared_bytes += type->value;
    if (storage == PUSH_CONSTANT)
        r->found->push_bytes = type->value;
    if (storage == UNIFORM_CONSTANT || storage == UNIFORM)
        return FAIL_INPUT(
            err,
            "binding %u is not a storage buffer; declare it with the macros of tfvk/kernel.glsl",
            variable->binding);
    if (storage != STORAGE_BUFFER)
        return TFVK_OK;
    if (variable->set != 0 || variable->binding >= 32)
        return FAIL_INPUT(err,
                          "it has binding %u of set %u; operands are the first bindings of set 0",
                          variable->binding, variable->set);
    r->found->bindings |= 1U << variable->binding;
    r->found->read_only |= (uint32_t)(type->read_only || variable->read_only) << variable->binding;

    return TFVK_OK;
}

// An operand counts by its value if it is a constant, and not by its id.
static void digest_instruction(const reader *r, uint32_t opcode)
{
    if (opcode != OP_EXTENDED && opcode != OP_STORE &&
        (opcode < OP_FIRST_ARITHMETIC || opcode > OP_LAST_ARITHMETIC))
        return;
    const uint32_t first = opcode == OP_STORE ? 2 : opcode == OP_EXTENDED ? 5 : 3;
    const uint32_t end = opcode == OP_STORE ? 3 : r->count;
    uint64_t *digest = &r->found->digest;
    *digest = mix_hashes(*digest, opcode == OP_EXTENDED ? word(r, 4) << 16 : opcode);
    for (uint32_t i = first; i < end; i++)
        *digest = mix_hashes(*digest, item_at(r, i)->value);
}

static tfvk_status read_instruction(reader *r, uint32_t opcode, tfvk_error *err)
{
    item *defined = item_at(r, 1);
    switch (opcode) {
    case OP_CAPABILITY:
        return read_capability(r, word(r, 1), err);
    case OP_VARIABLE:
        return read_variable(r, err);
    case OP_ENTRY_POINT:
        r->has_main |= word(r, 1) == GL_COMPUTE && r->count > 4 &&
                       memcmp(r->words + 3, "main", sizeof "main") == 0;
        break;
    case OP_EXECUTION_MODE:
        for (uint32_t axis = 0; word(r, 2) == LOCAL_SIZE && axis < 3; axis++)
            r->found->workgroup[axis] = word(r, 3 + axis);
        break;
    case OP_DECORATE:
        read_decoration(defined, 0, word(r, 2), word(r, 3));
        break;
    case OP_MEMBER_DECORATE:
        read_decoration(defined, word(r, 2), word(r, 3), word(r, 4));
        break;
    case OP_TYPE_BOOL:
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        defined->value = opcode == OP_TYPE_BOOL ? 4 : word(r, 2) / 8;
        defined->extended = defined->value != 4;
        break;
    case OP_TYPE_VECTOR:
    case OP_TYPE_MATRIX:
        defined->value = capped((uint64_t)item_at(r, 2)->value * word(r, 3));
        defined->extended = item_at(r, 2)->extended;
        break;
    case OP_TYPE_ARRAY:
        defined->value =
            capped((uint64_t)MAX(defined->stride, item_at(r, 2)->value) * item_at(r, 3)->value);
        break;
    case OP_TYPE_STRUCT:
        defined->value = struct_bytes(r);
        break;
    case OP_TYPE_POINTER:
        defined->value = word(r, 3);
        break;
    case OP_CONSTANT:
    case OP_SPEC_CONSTANT:
        item_at(r, 2)->value = word(r, 3);
        break;
    default:
        if (opcode >= OP_FIRST_SUBGROUP && opcode <= OP_LAST_SUBGROUP)
            r->found->subgroup_extended_types |= item_at(r, 1)->extended; // The result's type.
        break;
    }
    return TFVK_OK;
}

static tfvk_status read_instructions(reader *r, const uint32_t *end, tfvk_error *err)
{
    uint32_t opcode = 0;
    for (; r->words < end; r->words += r->count) {
        opcode = *r->words & 0xffff;
        r->count = *r->words >> 16;
        if (r->count == 0 || r->count > end - r->words)
            break;
        TRY(read_instruction(r, opcode, err));
        digest_instruction(r, opcode);
    }
    if (r->words != end || opcode != OP_FUNCTION_END)
        return FAIL_INPUT(err, "its SPIR-V is damaged or cut short; spirv_size is in bytes");
    return r->has_main ? TFVK_OK : FAIL_INPUT(err, "its SPIR-V has no compute shader called main");
}

tfvk_status spirv_read(const uint32_t *words, size_t size, spirv_interface *out, tfvk_error *err)
{
    *out = (spirv_interface){0};
    if (!words || size < HEADER_WORDS * sizeof *words || words[0] != MAGIC || words[3] > MAX_IDS)
        return FAIL_INPUT(err, "its code is not SPIR-V");
    if (words[1] > NEWEST_VERSION)
        return FAIL_INPUT(err, "its SPIR-V is newer than 1.5; compile it with %s",
                          "--target-env vulkan1.2");
    reader r = {.found = out,
                .items = calloc(words[3] + 1, sizeof(item)),
                .bound = words[3],
                .words = words + HEADER_WORDS};
    const tfvk_status status =
        r.items ? read_instructions(
                      &r, words + (size % sizeof *words ? HEADER_WORDS : size / sizeof *words), err)
                : FAIL_MEMORY(err);
    free(r.items);
    return status;
}

tfvk_status spirv_check_device(const spirv_interface *needs, const gpu_info *device,
                               tfvk_error *err)
{
    const uint32_t *sides = needs->workgroup;
    const uint64_t threads = (uint64_t)capped((uint64_t)sides[0] * sides[1]) * sides[2];
    if (threads > device->max_invocations)
        return FAIL_INPUT(err, "its workgroups have %" PRIu64 " threads, and %s allows %u", threads,
                          device->name, device->max_invocations);
    for (size_t axis = 0; axis < 3; axis++)
        if (sides[axis] > device->max_workgroup[axis])
            return FAIL_INPUT(err, "its local_size_%c is %u, and %s allows %u", "xyz"[axis],
                              sides[axis], device -> name, device -> max_workgroup[axis]);
    if (needs->shared_bytes > device->shared_bytes)
        return FAIL_INPUT(err, "it needs %" PRIu64 " bytes of shared memory, and %s has %u",
                          needs->shared_bytes, device->name, device->shared_bytes);
    const char *lacking = needs->float16 && !device->float16 ? "float16"
                          : needs->int64 && !device->int64   ? "int64"
                          : needs->subgroup_operations & ~device->subgroup_operations
                              ? "a kind of subgroup operation"
                          : needs->subgroup_extended_types && !device->subgroup_extended_types
                              ? "subgroup operations on float16 or int64"
                              : NULL;
    return lacking ? FAIL_INPUT(err, "it needs %s, which %s lacks", lacking, device->name)
                   : TFVK_OK;
}
