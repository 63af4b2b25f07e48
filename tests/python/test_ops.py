"""The calls of tfvk.ops, against NumPy and through `tfvk check`."""

import json
from pathlib import Path

import numpy as np
import pytest
from blocks_under_test import IDS, assert_close, in_second_layer

import tfvk
from tfvk import ops, standard


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def test_operators_and_channels():
    def formula(x):
        size = ops.channel_max(x) + ops.channel_mean(x**2) / (3 - ops.clamp(x, -1, 0.5))
        heads = ops.normalize(x, "rms", heads=4, eps=0.5) + ops.softmax(x)
        return ops.select((x >= 0.1) * (x != 2), size, heads) + 2**x + ops.constant(range(32)) / 32

    x, got, _ = in_second_layer(formula)
    size = x.max(-1, keepdims=True) + (x**2).mean(-1, keepdims=True) / (3 - x.clip(-1, 0.5))
    heads = x.reshape(2, 19, 4, 8)
    heads = (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 0.5)).reshape(x.shape)
    assert_close(got, np.where(x >= 0.1, size, heads + softmax(x)) + 2**x + np.arange(32) / 32)


def bigrams(x):
    ids = ops.token_ids()
    pair = ids + 3 * ops.shift(ids)
    own = ops.lookup(ops.param("own", (61, 32), std=1), ids)
    hashed = ops.lookup(ops.param("hashed", (8, 32), std=1), pair - 8 * ops.floor(pair / 8))
    return own + hashed + ops.running_sum(x) / (ops.positions() + 1)


def test_tokens_and_tables():
    x, got, w = in_second_layer(bigrams)
    pair = IDS + 3 * np.pad(IDS, [(0, 0), (1, 0)])[:, :-1]
    means = x.cumsum(1) / np.arange(1, 20)[:, None]
    assert_close(got, w["own"][IDS] + w["hashed"][pair % 8] + means)


def test_gains_by_head_and_the_running_mean():
    x, got, w = in_second_layer(
        lambda x: ops.head_scale(ops.running_mean(x), ops.param("gains", 4, std=1))
    )
    assert_close(got, x.cumsum(1) / np.arange(1, 20)[:, None] * np.repeat(w["gains"], 8))


@pytest.mark.parametrize(
    ("options", "frequencies"),
    [
        ({}, 1e4 ** -(np.arange(8) / 8)),
        ({"no_rope": True}, np.zeros(0)),
        ({"rope_base": 50, "rope_share": 0.5, "rope_scaling": 2}, 50 ** -(np.arange(4) / 4) / 2),
        ({"rope_share": 0.25, "rope_pair_scalings": [3, 0.5]}, np.array([1 / 3, 0.02])),
    ],
)
def test_rotary_options_with_heads_and_a_scale_of_its_own(options, frequencies):
    x, got, _ = in_second_layer(
        lambda x: ops.attention(x, x, x, heads=2, scale=0.1, **options), positions="rope"
    )
    v, pairs = x.reshape(2, 19, 2, 16).swapaxes(1, 2), len(frequencies)
    turns = np.exp(1j * np.arange(19)[:, None] * frequencies)
    turned = (v[..., :pairs] + 1j * v[..., pairs : 2 * pairs]) * turns
    q = np.concatenate([turned.real, turned.imag, v[..., 2 * pairs :]], -1)
    scores = np.where(np.tri(19), 0.1 * q @ q.swapaxes(2, 3), -np.inf)
    assert_close(got, (softmax(scores) @ v).swapaxes(1, 2).reshape(x.shape))


def test_padding_never_reaches_a_token_that_looks_ahead():
    block = tfvk.block(name="ahead")(lambda x, layer: x + ops.shift(x, -2))
    model = tfvk.Model(block, preset="check", task="masked")
    padded = model.layer_output(0, IDS, lengths=[19, 8])
    assert_close(padded[1, :8], model.layer_output(0, IDS[1:, :8])[0])


def smear(x, layer):
    return x + ops.param("smear", 1, mean=0.5) * ops.shift(ops.keep("embedded", x), 3)


def capped(logits, layer):
    logits = 2 * ops.tanh(logits * ops.param("sharpness", 1, mean=1))
    ops.add_loss(0.1 * ops.log(ops.channel_sum(ops.exp(logits))) ** 2)
    return logits


@tfvk.block(embedded=smear, logits=capped)
def everything(x, layer):
    def attend(x, q, k, v):
        bias = ops.param("attn.bias", (2, 7), std=1)
        options = {"window": 9, "sink_tokens": 2, "soft_cap": 2, "rope_share": 0.5}
        y = ops.attention(q, k[..., :16], v[..., :6], heads=2, bias=bias, **options)
        return ops.head_linear(y, ops.param("attn.heads", (2, 5, 6), std=1))

    def activate(up):
        return up + ops.stop_gradient(ops.floor(up) - up) * (up > 0.5)

    x = x + 0.1 * bigrams(ops.recall("embedded", 0))
    return standard.layer(x, layer, attend=attend, activate=activate)


def test_a_block_with_all_of_them_passes_the_checks():
    (result,) = tfvk.check(block=everything, layers=1, d_ff=4, context=70)
    assert [check["passed"] for check in result["checks"]] == [True] * 10


def test_logits_too_large_for_one_chunk_give_the_same_gradients():
    block = tfvk.block(name="capped", logits=capped)(lambda x, layer: x)
    model = tfvk.Model(block, preset="check", d_model=4, layers=1, vocab=300_000, context=128)
    model.weights["sharpness"] = [20]
    ids = np.random.default_rng(3).integers(0, 300_000, (2, 128))
    quarters = []
    for row in np.split(ids, 4, axis=1):  # Each fits a chunk, and all together do not.
        loss = model.backward(row, row)
        quarters.append((loss, model.gradients["sharpness"], model.gradients["final_norm.weight"]))
    model.weights["embed.positions"] = np.tile(model.weights["embed.positions"][:32], (4, 1))
    whole = (
        model.backward(ids, ids),
        model.gradients["sharpness"],
        model.gradients["final_norm.weight"],
    )
    for got, parts in zip(whole, zip(*quarters, strict=True), strict=True):
        np.testing.assert_allclose(got, np.mean(parts, 0), rtol=1e-3)


def test_an_auxiliary_loss_is_logged_apart_and_weighed_by_each_part(text_file):
    def pulled(x, layer):
        ops.add_loss((ops.param("pull", 1, mean=3) - 1) ** 2)
        return x

    block, options = tfvk.block(pulled), {"preset": "check", "vocab": 256, "layers": 1}
    step = tfvk.Model(block, **options).step(IDS, IDS)
    assert (step.aux_loss, step.loss < 6) == (pytest.approx(4), True)
    tfvk.train(block=block, data=text_file, out="run", steps=1, accumulate=3, **options)
    line = json.loads(Path("run/log.jsonl").read_text().splitlines()[0])
    assert line["aux_loss"] == pytest.approx(4)
    assert 4 < line["gradient_norm"] < 6


CUBE = """
layout(local_size_x = 64) in;
TFVK_CONSTANTS(uint count; float factor;)
TFVK_INPUT(0, x)
TFVK_OUTPUT(1, y)
void main()
{
    const uint i = tfvk_group() * 64 + gl_LocalInvocationID.x, at = tfvk_row() * count + i;
    if (i < count)
        y[at] = factor * x[at] * x[at] * x[at];
}
"""


def cube(x, glsl=CUBE, slope=1.5):
    def forward(x):
        count = x.shape[1] * x.shape[2]
        kernel = ops.Kernel("cube", glsl)
        return kernel(x, outputs=[x.shape], groups=-(-count // 64), constants=[count, 0.5])

    return ops.Operation("cube", forward, lambda dy, x: dy * slope * x * x)(x)


def test_a_kernel_can_be_given_as_text():
    x, got, _ = in_second_layer(cube)
    assert_close(got, 0.5 * x**3)
    as_a_file = '#version 460\r\n#include "tfvk/kernel.glsl"' + CUBE.replace("\n", "\r\n")
    np.testing.assert_array_equal(in_second_layer(lambda x: cube(x, as_a_file))[1], got)


def test_its_backward_is_used_and_checked():
    def block(slope):
        return tfvk.block(name="cubed")(lambda x, layer: cube(ops.norm("norm", x), slope=slope))

    tfvk.check(block=block(1.5), layers=1, context=19)
    with pytest.raises(tfvk.ResultError, match="backward of layer 0, operation cube"):
        tfvk.check(block=block(1.2), layers=1, context=19)


def routed(x):
    gates, chosen = ops.top_k(x, 2)
    return ops.route(x, chosen, gates, 32)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: cube(x, CUBE.replace("factor *", "fator *")), "0:10: 'fator'"),
        (lambda x: ops.shift(x, -1), "later ones"),
        (lambda x: ops.running_sum(x.reshape(*x.shape, 1)), "own batch and length"),
        (lambda x: ops.convolve(x, ops.param("taps", (32, 4))), r"\[taps, 32\].*taps \[32, 4\]"),
        (lambda x: ops.attention(x, x, x, sink_tokens=4), "need a window"),
        (lambda x: ops.attention(x, x, x, scale=-1), "scale is -1"),
        (lambda x: ops.attention(x, x, x, soft_cap=np.nan), "soft_cap is not a number"),
        (lambda x: ops.attention(x, x, x, heads=5), "5 heads"),
        (lambda x: ops.attention(x, x, x, rope_share=0.4), "cannot turn 3"),
        (lambda x: ops.attention(x, x, x, rope_pair_scalings=[1]), "4 pairs"),
        (lambda x: ops.attention(x, x, x, rope_base=9, no_rope=True), "both no_rope and rope_base"),
        (lambda x: ops.attention(x, x, x, sinks=ops.param("sinks", 3)), "sinks of 4 heads"),
        (lambda x: ops.attention(x, x, x, bias=ops.param("bias", (4, 2))), "at least 3"),
        (lambda x: ops.top_k(x, 33)[0], "top 33"),
        (lambda x: ops.normalize(x, heads=5), "5 heads"),
        (lambda x: ops.head_scale(x, ops.param("gains", 5)), r"divide its 32, not \[5\]"),
        (lambda x: ops.broadcast(x, 32), "does not broadcast"),
        (lambda x: ops.recall("v", 0), "kept nothing named 'v'"),
        (lambda x: ops.keep("v", ops.keep("v", x)), "kept twice"),
        (lambda x: ops.share(0) or ops.norm("extra", x), "layers.0.extra.weight, which was never"),
        (lambda x: ops.share(2) or ops.dropout(x), "earlier one"),
        (lambda x: ops.add_loss(x), "one number"),
        (lambda x: [routed(x), x][1], "never combined"),
        (lambda x: ops.combine(x), "rows that route gave"),
    ],
)
def test_a_misuse_is_refused_by_name(function, message):
    with pytest.raises(tfvk.InputError, match=message):
        in_second_layer(function)
