// The blocks of plugins/examples/, against PyTorch and through `tfvk check`.
#include "support/command.h"
#include "support/fixture.h"
#include "support/parity.h"

static const char *const gallery[] = {
    "gated-attention",
    "differential",
    "value-residual",
    "dyt",
    "canon",
    "sliding-window",
    "alibi",
    "latent-attention",
    "experts",
    "shared-layers",
    "u-net",
    "min-gru",
    "gated-deltanet",
    "kimi-delta",
    "mamba",
    "hyper-connections",
    "attention-residuals",
    "forgetting",
    "engram",
    "multi-token",
    "sparse-attention",
};

static void assert_matches(const char *block, const char *flags, precision used)
{
    const label name = text_format("gallery/%s", block);
    const path dump = scratch_file("dump.safetensors");
    tfvk_results("run --model '%s' --tokens '%s' --dump '%s' --precision %s %s %s",
                 parity_file(name.text, "").text, parity_file(name.text, "tokens.safetensors").text,
                 dump.text, choice_name(PRECISION_NAMES, used).text, flags, device_flag());
    assert_dump_matches(dump.text, name.text, used, true);
}

static void each_matches_pytorch(void **state)
{
    (void)state;
    ARRAY_EACH (block, gallery, COUNT_OF(gallery))
        assert_matches(*block, "", PRECISION_F32);
}

static void a_checkpoint_from_before_an_option_computes_what_it_did(void **state)
{
    (void)state;
    assert_matches("dyt-0.2", "", PRECISION_F32);
    assert_matches("min-gru-0.2", "", PRECISION_F32);
    assert_matches("latent-attention-0.2", "", PRECISION_F32);
}

static void each_matches_in_16_bits_when_recomputed(void **state)
{
    (void)state;
    ARRAY_EACH (block, gallery, COUNT_OF(gallery))
        assert_matches(*block, "--recompute", PRECISION_F16);
}

static void each_passes_the_checks(void **state)
{
    (void)state;
    ARRAY_EACH (block, gallery, COUNT_OF(gallery)) {
        const char *keys = strcmp(*block, "sparse-attention") ? "" : ":block=8,chosen=4,window=16";
        const json_t *results = tfvk_results("check --batch 2 --context 70 --block %s%s %s", *block,
                                             keys, device_flag());
        assert_int_equal(json_array_size(value_at(results, "0.checks")), 10);
    }
}

static double flops_at(const char *block, uint32_t context)
{
    return number_at(tfvk_results("run --dry-run --layers 1 --block %s,context=%u %s", block,
                                  context, device_flag()),
                     "0.flops");
}

static double decoding_bytes_at(const char *block, uint32_t context)
{
    return number_at(
        tfvk_results("run --dry-run --mode decode --positions none --block %s,context=%u %s", block,
                     context, device_flag()),
        "0.peak_device_bytes");
}

static void a_window_bounds_the_work_and_the_cache(void **state)
{
    (void)state;
    const char *const block = "sliding-window:window=128";
    assert_true(flops_at(block, 2048) < 2.05 * flops_at(block, 1024));
    assert_near("bytes", decoding_bytes_at(block, 8192), decoding_bytes_at(block, 1024), 0);
    assert_true(decoding_bytes_at("standard:layers=4", 8192) >
                2 * decoding_bytes_at("standard:layers=4", 1024));
}

static void the_balancing_loss_is_logged_apart(void **state)
{
    (void)state;
    const json_t *run =
        tfvk_results("run --block experts:balance=1 --preset check --steps 2 %s", device_flag());
    // Near balance, each of the two layers adds about 1.
    assert_near("aux_loss", number_at(run, "0.aux_loss_first"), 2, 0.1);
    assert_near("loss", number_at(run, "0.loss_first"), log(61), 0.1);
    assert_null(json_object_get(
        value_at(tfvk_results("run --block standard --preset check --steps 1 %s", device_flag()),
                 "0"),
        "aux_loss_first"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(each_matches_pytorch),
        DEVICE_TEST(a_checkpoint_from_before_an_option_computes_what_it_did),
        DEVICE_TEST(each_matches_in_16_bits_when_recomputed),
        DEVICE_TEST(each_passes_the_checks),
        DEVICE_TEST(a_window_bounds_the_work_and_the_cache),
        DEVICE_TEST(the_balancing_loss_is_logged_apart),
    };
    return RUN_DEVICE_TESTS(tests);
}
