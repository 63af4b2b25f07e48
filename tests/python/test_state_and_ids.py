"""The calls for small tensors, ids, states, documents and schedules."""

import json
from pathlib import Path

import numpy as np
import pytest
from blocks_under_test import IDS, assert_close, in_second_layer

import tfvk
from tfvk import ops, standard


def as_block(function):
    return tfvk.block(name="tried")(lambda x, layer: x + function(ops.norm("norm", x)))


def small_matrices(x):
    b, t, _ = x.shape
    a = x.reshape(b, t, 4, 8)
    square = a @ ops.transpose(a)
    turned = ops.transpose(ops.transpose(a, 1, 2) * 2, 2, 1)
    return (ops.tanh(square) @ turned + ops.sum(a, 2) + ops.sum(a, -1)).reshape(b, t, 32)


def test_transposes_sums_and_products_for_each_token():
    x, got, _ = in_second_layer(small_matrices)
    a = x.reshape(2, 19, 4, 8)
    sums = a.sum(2, keepdims=True) + a.sum(3, keepdims=True)
    assert_close(got, (np.tanh(a @ a.swapaxes(2, 3)) @ (2 * a) + sums).reshape(x.shape))


def test_sinkhorn_steps_add_no_launches():
    few, many = tfvk.run(
        block=[f"hyper-connections:steps={n}" for n in (4, 20)], preset="check", dry_run=True
    )
    assert few["launches"] == many["launches"]


def test_arithmetic_on_ids_is_exact_or_refused():
    def bigram(ids):
        return (
            ops.mul_mod(ids, 36313, 251285) + ops.mul_mod(ops.shift(ids), 27191, 251285)
        ) % 251285

    def results(function):
        block = tfvk.block(name="ids")(lambda x, layer: x * 0 + function(ops.token_ids()))
        return tfvk.Model(block, preset="check", vocab=50257, layers=1).layer_output(0, ids)[:, 0]

    ids = np.random.default_rng(0).integers(0, 50257, 19)
    before = np.pad(ids, (1, 0))[:-1]
    np.testing.assert_array_equal(results(bigram), (36313 * ids + 27191 * before) % 251285)
    np.testing.assert_array_equal(
        results(lambda t: (t ^ 9999) + (t - 30000) // 7 + -t % 13),
        (ids ^ 9999) + (ids - 30000) // 7 + -ids % 13,
    )
    with pytest.raises(tfvk.InputError, match="use mul_mod or hash"):
        results(lambda t: 36313 * t + 27191 * ops.shift(t))


LARGEST_SO_FAR = ops.Kernel(
    "largest",
    """layout(local_size_x = 32) in;
    TFVK_CONSTANTS(uint tokens;)
    TFVK_INPUT(0, x) TFVK_INPUT(1, first) TFVK_OUTPUT(2, y) TFVK_OUTPUT(3, last) TFVK_STEP(4)
    void main() {
        const uint channel = gl_LocalInvocationID.x;
        float most = first[tfvk_row() * 32 + channel];
        for (uint t = 0; t < tokens; t++) {
            const uint at = (tfvk_row() * tokens + t) * 32 + channel;
            y[at] = most = tfvk_position() + t < tfvk_length() ? max(most, x[at]) : most;
        }
        last[tfvk_row() * 32 + channel] = most;
    }""",
)


def largest_so_far(x):
    def forward(x):
        first = ops.state(x.shape[0], 32)
        y, last = LARGEST_SO_FAR(
            x, first, outputs=[x.shape, first.shape], groups=1, constants=[x.shape[1]]
        )
        ops.set_state(last)
        return y

    return x * ops.Operation("largest", forward, lambda dy, x: [None], mixes_tokens=True)(
        ops.stop_gradient(x)
    )


def test_a_custom_operation_decodes_from_a_state_of_fixed_size():
    x, got, _ = in_second_layer(largest_so_far)
    assert_close(got, x * np.maximum.accumulate(x.clip(0), 1))
    short, long = tfvk.run(
        block=as_block(largest_so_far),
        preset="check",
        positions="none",
        context=[64, 4096],
        mode="decode",
        dry_run=True,
    )
    assert short["peak_device_bytes"] == long["peak_device_bytes"]


@pytest.mark.parametrize("function", [small_matrices, largest_so_far])
def test_they_pass_the_checks(function):
    (result,) = tfvk.check(block=as_block(function), layers=1, context=40)
    assert all(check["passed"] for check in result["checks"])


def test_a_token_sees_only_its_own_document(parity):
    tokenizer = parity / "classify/classes"
    settings = {"preset": "check", "positions": "rope", "vocab": 512, "tokenizer": tokenizer}
    model = tfvk.Model("standard:documents=true,kv_heads=2", **settings)
    end = model.tokenize("[SEP]")[-1]
    joined, alone = model.logits([9, 8, 7, end, 20, 21, 22]), model.logits([20, 21, 22])
    assert_close(joined[4:], alone)
    assert model.weights.shapes["layers.0.attn.qkv.weight"] == (64, 32)


def test_the_step_counts_on_through_a_checkpoint():
    block = tfvk.block(name="counting")(lambda x, layer: x * 0 + ops.step())
    model = tfvk.Model(block, preset="check")
    for _ in range(3):
        model.step(IDS, IDS)
    model.save("saved")
    assert (tfvk.Model(block, checkpoint="saved").layer_output(0, IDS) == 3).all()


def test_targets_may_go_only_into_a_loss():
    with pytest.raises(tfvk.InputError, match="depend on the targets"):
        tfvk.Model(as_block(lambda x: x + ops.targets()), preset="check")


@tfvk.block
def sums_in_keys(x, layer):
    """A forget gate whose running sum goes through attention's 16-bit operands."""

    def attend(x, q, k, v):
        total = ops.running_sum(ops.softplus(ops.dense("attn.f", x, 1)))
        q, k = ops.concat([q[..., 1:], 0 * total + 1]), ops.concat([k[..., 1:], total])
        return ops.attention(q, k, v, heads=1, scale=1)

    return standard.layer(x, layer, attend=attend)


def test_a_block_that_16_bits_ruin_is_found_at_the_runs_length(text_file):
    with pytest.raises(tfvk.ResultError, match=r"'precision': over 1024 tokens.* off in bf16"):
        tfvk.train(
            block=sums_in_keys,
            data=text_file,
            preset="check",
            vocab=256,
            context=1024,
            steps=1,
            precision="bf16",
        )


def test_the_text_part_of_a_qwen3_5_folder_is_read(parity):
    source = parity / "families/qwen3_5_text"
    inner, data = (
        json.loads((source / "config.json").read_text()),
        (source / "model.safetensors").read_bytes(),
    )
    size = int.from_bytes(data[:8], "little")
    tensors = json.loads(data[8 : 8 + size])
    header = {
        key.replace("model.", "model.language_model."): value for key, value in tensors.items()
    }
    header["model.visual.patch.weight"] = {
        "dtype": "F32",
        "shape": [1],
        "data_offsets": [len(data) - 8 - size, len(data) - 4 - size],
    }
    text = json.dumps(header).encode()
    Path("whole").mkdir()
    Path("whole/model.safetensors").write_bytes(
        len(text).to_bytes(8, "little") + text + data[8 + size :] + bytes(4)
    )
    del inner["architectures"]
    Path("whole/config.json").write_text(
        json.dumps({"model_type": "qwen3_5", "text_config": inner, "vision_config": {}})
    )
    ids = IDS % 37
    with pytest.warns(RuntimeWarning, match="model.visual"):
        np.testing.assert_array_equal(
            tfvk.Model(checkpoint="whole").logits(ids), tfvk.Model(checkpoint=source).logits(ids)
        )
