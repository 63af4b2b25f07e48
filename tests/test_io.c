#include "io/safetensors.h"
#include "io/text_stream.h"
#include "support/test.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }

static bytes with_header(arena *memory, const char *header, bytes data)
{
    const uint64_t size = strlen(header);
    uint8_t *file = arena_alloc(memory, sizeof size + size + data.size, 1);
    memcpy(file, &size, sizeof size);
    memcpy(file + sizeof size, header, size + 1); // The data overwrites the terminator.
    memcpy(file + sizeof size + size, data.data, data.size);
    return (bytes){file, sizeof size + size + data.size};
}

static void halves_are_read_from_unaligned_data(void **state)
{
    (void)state;
    arena memory = {0};
    safetensors set;
    const char *header = "{\"__metadata__\":{\"a\":\"b\"},\"h\":{\"dtype\":\"F16\",\"shape\":[3],"
                         "\"data_offsets\":[0,6]},"
                         "\"b\":{\"dtype\":\"BF16\",\"shape\":[],\"data_offsets\":[6,8]}}  ";
    ASSERT_OK(safetensors_parse(
        with_header(&memory, header, (bytes)BYTES("\x00\xc1\x01\x00\xff\x7b\x49\x40")), &set,
        &err));
    float values[4];
    ASSERT_OK(stored_floats(safetensors_find(&set, "h"), values, &err));
    ASSERT_OK(stored_floats(safetensors_find(&set, "b"), values + 3, &err));
    assert_memory_equal(values, ((float[]){-2.5F, 0x1p-24F, 65504, 3.140625F}), sizeof values);
    safetensors_close(&set);
    arena_free(&memory);
}

static void impossible_headers_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\"shape\":[3],\"data_offsets\":[0,8]", "8 bytes do not hold [3]"},
        {"\"shape\":[-2],\"data_offsets\":[0,8]", "impossible size"},
        {"\"shape\":[4294967296,4294967296],\"data_offsets\":[0,0]", "impossible size"},
        {"\"shape\":[2],\"data_offsets\":[8,0]", "out of order"},
        {"\"shape\":[3],\"data_offsets\":[0,12]", "cut short"},
        {"\"shape\":[1],\"data_offsets\":[4,8]", "leaves a gap"},
        {"\"shape\":[1],\"data_offsets\":[0,4]", "4 stray bytes"},
        {"\"shape\":[2]", "lacks"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        arena memory = {0};
        safetensors set;
        const char *header = arena_format(&memory, "{\"t\":{\"dtype\":\"F32\",%s}}", cases[i][0]);
        ASSERT_REFUSED(
            safetensors_parse(with_header(&memory, header, (bytes)BYTES("12345678")), &set, &err),
            TFVK_ERR_INPUT, cases[i][1]);
        safetensors_close(&set);
        arena_free(&memory);
    }
}

static tfvk_status count_up(void *context, size_t index, float *values, tfvk_error *err)
{
    for (size_t i = 0; i < 6; i++)
        values[i] = (float)(10 * index + i);
    return context && index == 1 ? FAIL(err, TFVK_ERR_DEVICE, "lost") : TFVK_OK;
}

static void a_written_file_reads_back_and_outlives_a_failed_rewrite(void **state)
{
    const path file = scratch_file("written");
    const stored_tensor tensors[] = {{.name = "z", .rank = 2, .dims = {2, 3}},
                                     {.name = "a", .rank = 1, .dims = {6}}};
    ASSERT_OK(safetensors_write(
        file.text,
        &(tensor_file){.tensors = tensors, .count = 2, .source = count_up, .context = NULL}, &err));
    ASSERT_REFUSED(
        safetensors_write(
            file.text,
            &(tensor_file){.tensors = tensors, .count = 2, .source = count_up, .context = state},
            &err),
        TFVK_ERR_DEVICE, "lost");

    safetensors set;
    float values[6];
    ASSERT_OK(safetensors_open(file.text, &set, &err));
    ASSERT_OK(stored_floats(safetensors_find(&set, "a"), values, &err));
    assert_true(values[0] == 10 && values[5] == 15);
    assert_string_equal(stored_shape_text(safetensors_find(&set, "z")).text, "[2, 3]");
    safetensors_close(&set);
}

static void text_reads_alike_however_it_was_saved(void **state)
{
    (void)state;
    static const bytes saved[] = {
        BYTES("\xc3\xa9\n\nz\n"),
        BYTES("\xef\xbb\xbf\xc3\xa9\r\n\r\nz\r\n"),
        BYTES("\xc3\xa9\r\rz"),
        BYTES("\xff\xfe\xe9\0\r\0\n\0\r\0\n\0z\0"),
        BYTES("\xfe\xff\0\xe9\0\n\0\n\0z\0\n"),
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        text_stream s;
        ASSERT_OK(text_stream_open(write_scratch("text", saved[i].data, saved[i].size).text, true,
                                   &s, &err));
        assert_int_equal(s.text.size, saved[0].size);
        assert_memory_equal(s.text.data, saved[0].data, saved[0].size);
        text_stream_close(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_are_read_from_unaligned_data),
        cmocka_unit_test(impossible_headers_are_refused),
        cmocka_unit_test(a_written_file_reads_back_and_outlives_a_failed_rewrite),
        cmocka_unit_test(text_reads_alike_however_it_was_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
