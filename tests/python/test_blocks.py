import dataclasses
import json
import math
import traceback
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

import tfvk
from tfvk import ops

IDS = np.random.default_rng(1).integers(0, 61, (3, 19))


@tfvk.block
def rewritten(x, layer):
    """the standard block, in Python"""
    s = layer.settings
    width, small = s.heads * s.d_head, 0.02 / math.sqrt(2 * s.layers)

    def project(name, y):
        return ops.dropout(ops.dense(name, y, s.d_model, small))

    qkv = ops.dense("attn.qkv", ops.norm("norm1", x), 3 * width)
    x = x + project("attn.out", ops.attention(*qkv.chunk(3)))
    if layer.encoded is not None:
        q = ops.dense("cross.q", ops.norm("norm_cross", x), width)
        k, v = ops.dense("cross.kv", layer.encoded, 2 * width).chunk(2)
        x = x + project("cross.out", ops.attention(q, k, v, cross=True))
    up = ops.dense("ffn.up", ops.norm("norm2", x), ops.activation_inputs(s.activation, s.d_ff))
    return x + project("ffn.down", ops.activate(up, s.activation))


def test_a_block_in_python_trains_to_the_bits_of_the_same_block_in_c():
    options = {"preset": "check", "vocab": 256, "dropout": 0.1, "activation": "swiglu", "steps": 4}
    in_c, in_python = tfvk.run(block=["standard", rewritten], **options)
    assert in_python["block"] == "rewritten"
    assert in_python["losses"] == in_c["losses"]


@pytest.mark.parametrize("preset", ["gpt2", "transformer-base"])
def test_it_makes_the_same_step_as_the_block_in_c(preset):
    in_c, in_python = tfvk.run(block=["standard", rewritten], preset=preset, dry_run=True)
    for key in "parameters", "launches", "flops", "bytes", "peak_device_bytes":
        assert in_python[key] == in_c[key] > 0


def test_python_is_not_called_during_steps():
    calls = []

    @tfvk.block
    def counted(x, layer):
        calls.append(layer.index)
        return rewritten.function(x, layer)

    model = tfvk.Model(counted, preset="check")
    model.step(IDS, IDS)
    before = len(calls)
    for _ in range(3):
        model.step(IDS, IDS)
    assert len(calls) == before > 0


def test_operators_compute_what_numpys_do():
    def formula(x, weight, gain, concat):
        left, right = x[..., :12], x[..., 12:]
        mixed = concat([right @ weight.T, -left[..., -12:-4] / 4])
        heads = mixed.reshape(*x.shape[:2], 4, 8) * gain
        return np.float32(0.5) * x - heads.reshape(*x.shape) * x * 3

    @tfvk.block
    def operators(x, layer):
        weight = ops.param("weight", (24, 20), ops.Init(rows=4, mean=2), std=1)
        return formula(x, weight, ops.param("gain", (4, 1), mean=1, std=1), ops.concat)

    model = tfvk.Model(operators, preset="check")
    weight, gain = model.weights["layers.1.weight"], model.weights["layers.1.gain"]
    assert (weight[:4] == 2).all()
    assert 0.8 < weight[4:].std() < 1.2
    wanted = formula(model.layer_output(0, IDS), weight, gain, lambda xs: np.concatenate(xs, -1))
    np.testing.assert_allclose(model.layer_output(1, IDS), wanted, rtol=1e-4, atol=1e-7)


def test_keywords_are_options_that_are_checked_and_saved():
    seen = set()

    @tfvk.block
    def tunable(
        x,
        layer,
        gain: Annotated[float, tfvk.Between(0, 2), "of the branch"] = 0.5,
        width=8,
        skip=True,
        kind: Literal["relu", "gelu"] = "relu",
    ):
        seen.add((gain, width, skip, kind))
        return gain * ops.dense("ffn.down", ops.activate(ops.dense("ffn.up", x, width), kind), 32)

    tfvk.Model(tunable.using(width=4, skip=False), preset="check", kind="gelu").save("saved")
    assert json.loads(Path("saved/config.json").read_text())["block"] == "tunable"
    tfvk.Model(tunable, checkpoint="saved").logits(IDS)
    assert seen == {(0.5, 4, False, "gelu")}
    for key, value in {"gain": 3, "width": 1.5, "kind": "tanh", "gian": 1}.items():
        with pytest.raises(tfvk.InputError, match=key):
            tfvk.params(block=tunable.using(**{key: value}))


def test_reshape_changes_the_settings():
    def fit(model, budget: tfvk.Amount = "50%"):
        most = budget.of(model.count(model.settings))
        shapes = [dataclasses.replace(model.settings, layers=n) for n in range(1, 13)]
        fitted = [settings for settings in shapes if model.count(settings) <= most][-1]
        model.note(f"{fitted.layers} layers fit 100%s")
        return fitted

    shallow = tfvk.block(name="shallow", reshape=fit)(rewritten.function)
    half, given = tfvk.params(block=[shallow, shallow.using(budget="100M")], preset="gpt2")
    assert (half["config"]["layers"], given["config"]["layers"]) == (3, 8)
    assert "3 layers fit 100%s" in half["note"]


def last_own_line(exception):
    frames = traceback.extract_tb(exception.__traceback__)
    return [frame.line for frame in frames if frame.filename == __file__][-1]


def test_an_exception_comes_back_with_its_traceback():
    @tfvk.block
    def faulty(x, layer):
        return x * (1 / layer.index)

    for use in tfvk.params, tfvk.check, tfvk.bench, tfvk.Model:
        with pytest.raises(ZeroDivisionError) as caught:
            use(block=faulty, preset="check")
        assert last_own_line(caught.value) == "return x * (1 / layer.index)"


def test_a_refused_operation_leads_to_its_line():
    @tfvk.block
    def mismatched(x, layer):
        wrong = x + x[..., :5]
        return wrong * 2

    with pytest.raises(tfvk.InputError, match=r"mismatched.*32\].*5\]") as caught:
        tfvk.params(block=mismatched, preset="check")
    assert last_own_line(caught.value.__cause__) == "wrong = x + x[..., :5]"


def test_a_refusal_inside_a_part_leads_to_its_line():
    def ffn(x):
        return x + x[..., :5]

    block = tfvk.block(name="parted")(lambda x, layer: tfvk.standard.layer(x, layer, ffn=ffn))
    with pytest.raises(tfvk.InputError, match="given norm2") as caught:
        tfvk.params(block=block, preset="check")
    assert last_own_line(caught.value.__cause__) == "return x + x[..., :5]"


KEPT = []


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x, layer: None, TypeError, "not a tensor"),
        (lambda x, layer: x + "1", TypeError, "a number is needed"),
        (lambda x, layer: x if x else -x, TypeError, "no numbers"),
        (lambda x, layer: x[0], TypeError, "run of channels"),
        (lambda x, layer: x @ ops.param("w", (4, 4)), TypeError, r"weight\.T"),
        (lambda x, layer: x @ x, tfvk.InputError, "matmul takes"),
        (lambda x, layer: x[..., :5], tfvk.InputError, "5"),
        (lambda x, layer: x.chunk(5), tfvk.InputError, "equal parts"),
        (lambda x, layer: ops.dense("a", x, -1), tfvk.InputError, "channels"),
        (lambda x, layer: ops.activate(x, "tanh"), tfvk.InputError, "tanh"),
        (lambda x, layer: KEPT.append(x) or KEPT[0], tfvk.InputError, "keeps no state"),
    ],
)
def test_a_misuse_is_named(function, kind, message):
    with pytest.raises(kind, match=message):
        tfvk.params(block=tfvk.block(name="misused")(function), preset="check")


def test_two_blocks_cannot_share_a_name():
    twin = tfvk.block(name="rewritten")(lambda x, layer: x)
    with pytest.raises(tfvk.InputError, match="two different blocks"):
        tfvk.params(block=[rewritten, twin])


def test_a_failed_check_raises_with_its_results():
    @tfvk.block
    def wasteful(x, layer):
        return x + 0 * ops.param("unused", 32)

    with pytest.raises(tfvk.ResultError) as caught:
        tfvk.check(block=wasteful)
    assert [c["name"] for c in caught.value.results[0]["checks"] if not c["passed"]] == ["used"]
