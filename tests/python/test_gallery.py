"""The gallery in Python, and the fingerprints by which checkpoints know their blocks."""

import json
import runpy
import struct
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import tfvk
from tfvk import ops, standard

pytestmark = pytest.mark.filterwarnings("error")

SOURCES = sorted((Path(__file__).parents[2] / "plugins/examples").glob("*.py"))
GALLERY = {
    block.name: block
    for source in SOURCES
    for block in runpy.run_path(source).values()
    if isinstance(block, tfvk.Block)
}
SMALL = {"preset": "check", "vocab": 256}


def in_c(name):
    return str(files("tfvk") / f"lib/tfvk/examples/{name}.so")


def fingerprint_of(block, **settings):
    tfvk.Model(block, preset="check", **settings).save("saved")
    data = Path("saved/model.safetensors").read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack_from("Q", data)[0]])
    return header["__metadata__"]["tfvk_fingerprint"]


def test_the_gallery_is_whole():
    assert len(GALLERY) == 21


@pytest.mark.parametrize("name", GALLERY)
def test_a_block_in_python_is_the_one_in_c(name):
    assert fingerprint_of(GALLERY[name]) == fingerprint_of(in_c(name))
    ours, theirs = (tfvk.Model(block, preset="check") for block in (GALLERY[name], in_c(name)))
    assert ours.weights.shapes == theirs.weights.shapes
    for key in ours.weights:
        np.testing.assert_array_equal(ours.weights[key], theirs.weights[key])


def test_the_template_gives_the_standard_blocks_losses():
    tfvk.new("mine", python=True)
    baseline, unedited = tfvk.run(block=["standard", "mine.py"], dropout=0.1, steps=5, **SMALL)
    assert unedited["losses"] == baseline["losses"]


def test_fingerprints_stay_as_they_were_saved():
    """A change here would make saved checkpoints warn."""
    assert (
        fingerprint_of("standard") == fingerprint_of("standard", dropout=0.1) == "f8aa25584b0b09fb"
    )
    assert fingerprint_of("simplified") == "fe90979c6e3170eb-1"
    assert fingerprint_of(in_c("experts")) == "7e9462676d829a1c"
    assert fingerprint_of(in_c("sliding-window")) == "30b93474b56d61dc"


def variant(change):
    return tfvk.block(name="mine")(lambda x, layer: standard.layer(x, layer, activate=change))


def test_a_fingerprint_follows_the_mathematics_alone():
    same = [lambda x: ops.tanh(x) * 2 + x, lambda x: [ops.exp(x), x + 2 * ops.tanh(x)][1]]
    others = [
        lambda x: ops.tanh(x) * 3 + x,
        lambda x: ops.sigmoid(x) * 2 + x,
        lambda x: ops.tanh(x) * 2 - x,
        lambda x: x - ops.tanh(x) * 2,
        lambda x: ops.tanh(x) * 2 + ops.shift(x),
        lambda x: ops.tanh(x) * 2 + ops.stop_gradient(x),
        lambda x: ops.dropout(ops.tanh(x) * 2 + x),
        lambda x: [ops.add_loss(ops.channel_mean(x)), ops.tanh(x) * 2 + x][1],
    ]
    assert len({fingerprint_of(variant(change)) for change in same}) == 1
    assert len({fingerprint_of(variant(change)) for change in same + others}) == 1 + len(others)


@pytest.mark.filterwarnings("ignore:the model was trained on")
def test_a_changed_block_is_noticed(text_file):
    before, after = variant(ops.tanh), variant(ops.sigmoid)
    tfvk.train(block=before, data=text_file, out="run", steps=2, **SMALL)
    tfvk.eval(model="run/last", block=before, data=__file__)
    for use in [
        lambda: tfvk.eval(model="run/last", block=after, data=__file__),
        lambda: tfvk.Model(after, checkpoint="run/last"),
        lambda: tfvk.train(out="run", resume=True, block=after, steps=3),
    ]:
        with pytest.warns(RuntimeWarning, match="block mine has changed since run/last"):
            use()


def test_latent_attention_brings_no_positions_of_its_own():
    model = tfvk.Model(GALLERY["latent-attention"], preset="check", positions="none", layers=1)
    first, second = model.logits([[1, 2, 3, 4], [3, 1, 2, 4]])[:, -1]
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_dyt_learns_as_the_standard_block_does(text_file):
    baseline, dyt = tfvk.run(
        block=["standard", GALLERY["dyt"]], data=text_file, steps=60, lr=3e-3, **SMALL
    )
    assert dyt["loss_last"] < 1.1 * baseline["loss_last"]


def test_a_new_block_starts_from_an_example():
    tfvk.new("mine", python=True, from_="gated-deltanet")
    assert fingerprint_of("mine.py") == fingerprint_of("gated-deltanet")
    assert json.loads(Path("saved/config.json").read_text())["block"] == "gated-deltanet"
    assert tfvk.params(block="mine.py")[0]["block"] == "mine"
    tfvk.new("other", from_="short-conv")
    assert '.name = "other"' in Path("other/other.c").read_text()
    assert Path("other/short-conv-backward.comp").exists()
    with pytest.raises(tfvk.InputError, match="choose one of alibi, "):
        tfvk.new("third", from_="nothing")


def test_the_examples_are_listed():
    assert {each["name"] for each in tfvk.blocks(examples=True) if each["example"]} > set(GALLERY)


@pytest.mark.parametrize("name", ["gated-deltanet", "kimi-delta", "mamba"])
def test_a_recurrent_block_decodes_alike_at_any_context(name):
    short, long = tfvk.run(
        block=name, positions="none", context=[512, 8192], mode="decode", dry_run=True
    )
    assert (short["flops"], short["peak_device_bytes"]) == (
        long["flops"],
        long["peak_device_bytes"],
    )
