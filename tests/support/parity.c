#include "support/parity.h"

#include "io/json.h"
#include "io/safetensors.h"
#include "support/test.h"

static bool is_gradient(const stored_tensor *t)
{
    return strncmp(t->name, "grad.", 5) == 0;
}

// The 2-norm of a - b, where b may be NULL. With `lengths`, each row's padding is left out.
static double distance(const stored_tensor *a, const stored_tensor *b, const stored_tensor *lengths)
{
    arena memory = {0};
    float *first = ARENA_NEW(&memory, float, a->count);
    float *second = ARENA_NEW(&memory, float, a->count);
    uint32_t *tokens = lengths ? ARENA_NEW(&memory, uint32_t, lengths->count) : NULL;
    ASSERT_OK(stored_floats(a, first, &err));
    if (b)
        ASSERT_OK(stored_floats(b, second, &err));
    if (lengths)
        ASSERT_OK(stored_ids(lengths, (id_range){1, INT32_MAX}, tokens, &err));
    double squares = 0;
    for (size_t i = 0; i < a->count; i++)
        if (!tokens || i / a->dims[2] % a->dims[1] < tokens[i / a->dims[2] / a->dims[1]])
            squares += pow((double)first[i] - second[i], 2);
    arena_free(&memory);
    return sqrt(squares);
}

static bool uses_relu(const char *name)
{
    json_t *config;
    ASSERT_OK(json_read_file(parity_file(name, "config.json").text, &config, &err));
    const bool found = strcmp(json_text_at(config, "activation"), "relu") == 0;
    json_decref(config);
    return found;
}

double logit_tolerance(precision used)
{
    return used == PRECISION_F32 ? 1e-4 : used == PRECISION_F16 ? 1e-2 : 5e-2;
}

// An operand is rounded by up to 2^-11 in f16 and 2^-8 in bf16, and a gradient passes about ten
// such roundings. Some cases magnify them: a ReLU's input changes its sign, a softmax is sharp, or
// a gain's gradient sums terms that nearly cancel. In the three of the gallery, rounding the
// weights alone, with all else in fp32, moves a gradient by 24 to 37 roundings.
static double gradient_tolerance(const char *name, precision used)
{
    const bool magnifies =
        uses_relu(name) || is_choice(name, "standard-wide-heads|simplified-first-norm") ||
        is_choice(name, "gallery/gated-deltanet|gallery/kimi-delta|gallery/engram");
    return used == PRECISION_F32   ? 1e-3
           : used == PRECISION_F16 ? (magnifies ? 48 : 10) * 0x1p-11
                                   : (magnifies ? 24 : 10) * 0x1p-8;
}

void assert_dump_matches(const char *dump, const char *name, precision used, bool gradients)
{
    const double forward_tolerance = logit_tolerance(used);
    safetensors got, want, batch;
    ASSERT_OK(safetensors_open(parity_file(name, "tokens.safetensors").text, &batch, &err));
    ASSERT_OK(safetensors_open(dump, &got, &err));
    ASSERT_OK(safetensors_open(parity_file(name, "expected.safetensors").text, &want, &err));
    assert_int_equal(
        got.tensors.count,
        gradients ? want.tensors.count - (safetensors_find(&want, "adamw_losses") != NULL) : 2);
    double largest = 0;
    LIST_EACH (t, want.tensors)
        largest = fmax(largest, is_gradient(t) ? distance(t, NULL, NULL) : 0);

    LIST_EACH (t, got.tensors) {
        const stored_tensor *wanted = safetensors_find(&want, t->name);
        if (!wanted)
            FAIL_TEST("%s: %s is not expected", name, t->name);
        assert_string_equal(stored_shape_text(t).text, stored_shape_text(wanted).text);
        const stored_tensor *lengths =
            !is_gradient(t) && t->rank == 3 ? safetensors_find(&batch, "lengths") : NULL;
        const double size = distance(wanted, NULL, lengths);
        if (is_gradient(t) && used == PRECISION_BF16 && uses_relu(name))
            continue;
        assert_near(path_format("%s: the error of %s", name, t->name).text,
                    distance(t, wanted, lengths), 0,
                    is_gradient(t) ? gradient_tolerance(name, used) * (size + 0.01 * largest)
                                   : forward_tolerance * size);
    }
    safetensors_close(&got);
    safetensors_close(&want);
    safetensors_close(&batch);
}
