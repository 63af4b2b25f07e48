#include "support/cards.h"

void prepare_for_cards(void)
{
    pretend("shared=65536 wide-bindings", true);
}

const char *read_emulation(arena *memory, const char *name)
{
    input_file file;
    ASSERT_OK(file_open(built_file(text_format("tests/cards/%s", name).text).text, &file, &err));
    const char *glsl = arena_format(memory, "%.*s", (int)file.content.size, file.content.data);
    file_close(&file);
    return glsl;
}

void play_card(fixture *fx, card which, precision format)
{
    static const struct {
        gpu_matrices matrix;
        uint32_t shared_bytes;
    } cards[] = {
        [RADEON] = {{.m = 16, .n = 16, .k = 16, .lanes = 32, .bfloat16 = true}, 64 * KIB},
        [GEFORCE] = {{.m = 16, .n = 16, .k = 16, .lanes = 32, .bfloat16 = true}, 48 * KIB},
        [BATTLEMAGE] = {{.m = 8, .n = 16, .k = 16, .lanes = 16, .bfloat16 = true}, 48 * KIB},
        [ALCHEMIST] = {{.m = 8, .n = 8, .k = 16, .lanes = 8, .bfloat16 = true}, 48 * KIB},
    };
    target *t = &fx->target;
    t->emulated_matrices = read_emulation(&fx->memory, "matrices.glsl");
    t->precision = format;
    t->device.type = GPU_DISCRETE;
    t->device.matrix = cards[which].matrix;
    t->device.matrix.max_threads = t->device.max_invocations;
    t->device.shared_bytes = cards[which].shared_bytes;
    t->device.few_registers = cards[which].matrix.lanes < 32;
    t->device.unused_matrices = t->device.unused_bfloat16 = false;
    ASSERT_OK(target_force(t, "matmul=cooperative", &err));
    ASSERT_OK(target_force(t, "attention=cooperative", &err));
    ASSERT_OK(target_force(t, "loads=storage", &err));
    print_message("%ux%ux%u, %s shared, %s\n", t->device.matrix.m, t->device.matrix.n,
                  t->device.matrix.k, text_bytes(t->device.shared_bytes).text,
                  choice_name(PRECISION_NAMES, format).text);
}
