"""Blocks that start from a pretrained model, and the choice of what trains."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pretrained import FAMILIES, IDS, changed_tensors, logits_of, refusal, tune
from test_model_folders import read_tensors

import tfvk
from tfvk import ops, standard


@tfvk.block
def plain(x, layer):
    return standard.layer(x, layer)


@tfvk.block
def shut_gate(x, layer):
    """Its new tensor changes nothing until it has trained."""

    def attend(x, q, k, v):
        gate = ops.linear(x, ops.param("attn.extra", (q.shape[-1], x.shape[-1]), std=0))
        return ops.attention(q, k, v) * (2 * ops.sigmoid(gate))

    return standard.layer(x, layer, attend=attend)


@tfvk.block
def own_ffn(x, layer):
    return standard.layer(x, layer, ffn=lambda x: ops.dense("mine", x, x.shape[-1]))


@tfvk.block
def wider_ffn(x, layer):
    return standard.layer(x, layer, ffn=lambda x: ops.dense("ffn.down", x, x.shape[-1]))


@pytest.mark.parametrize("family", [*FAMILIES, "../hf-gpt2"])
def test_a_graft_that_changes_nothing_computes_what_the_model_does(parity, family):
    model = parity / "families" / family
    result = tune(weights=model, block=shut_gate, lr=0, steps=1)
    assert set(result["weights"]["new"]) <= {"layers.*.attn.extra"}
    assert result["weights"]["left_out"] == []
    ours = tfvk.Model(shut_gate, checkpoint="run/last").logits(IDS)
    np.testing.assert_allclose(ours, logits_of(model), atol=2e-5)


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
def test_a_graft_passes_check_and_generates(parity, family):
    options = {"weights": parity / "families" / family, "block": "gated-attention"}
    (result,) = tfvk.check(**options, context=24)
    assert all(each["passed"] for each in result["checks"])
    Path("tokenizer.json").write_text(
        json.dumps({"model": {"type": "BPE", "vocab": {"a": 5}, "merges": []}})
    )
    options |= {"prompt": "aaa", "tokenizer": "tokenizer.json", "temperature": 0, "max_tokens": 4}
    unchanged = options | {"model": options["weights"], "weights": None, "block": None}
    grafted = tfvk.generate(**options | {"block": shut_gate})[0]["ids"]
    assert grafted == tfvk.generate(**unchanged)[0]["ids"]


def test_the_run_lists_what_is_new_and_what_is_left_out(parity):
    listed = tune(weights=parity / "families/qwen3", block=own_ffn, steps=1)["weights"]
    assert listed["new"] == ["layers.*.mine.weight"]
    assert {name.split(".")[2] for name in listed["left_out"]} == {"ffn"}


def test_a_shape_that_differs_is_refused(parity):
    assert "ffn.down.weight" in refusal(weights=parity / "families/qwen3", block=wider_ffn)


def test_only_the_chosen_tensors_train_and_are_saved(parity):
    model = parity / "families/llama"
    tune(model=model, only="*.attn.out")
    assert changed_tensors(model) == {f"layers.{n}.attn.out.weight" for n in (0, 1)}
    assert set(read_tensors("run/last/model.safetensors")) == changed_tensors(model)
    tune(model=model, freeze=["embed.*", "layers.0.*"], overwrite=True)
    every = set(tfvk.Model(checkpoint=model).weights)
    assert changed_tensors(model) == {n for n in every if not n.startswith(("embed", "layers.0"))}


@pytest.mark.parametrize("flag", ["freeze", "only", "lora_on"])
def test_a_pattern_that_matches_nothing_is_refused(parity, flag):
    message = refusal(model=parity / "families/llama", lora=2, **{flag: "*.atn.*"})
    assert "'*.atn.*' matches no" in message


def test_a_checkpoint_needs_the_base_that_it_was_trained_on(parity):
    shutil.copytree(parity / "families/qwen3", "base")
    tune(model="base", only="*.attn.out")
    (wanted,) = tfvk.eval(model="run/last", data="ids.bin")
    Path("base").rename("moved")
    with pytest.raises(tfvk.InputError, match="its base, which `weights` can give"):
        tfvk.eval(model="run/last", data="ids.bin")
    assert tfvk.eval(model="run/last", weights="moved", data="ids.bin")[0]["loss"] == wanted["loss"]
    with Path("moved/model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"\0\0\0\0")
    with pytest.raises(tfvk.InputError, match="trained on other weights"):
        tfvk.eval(model="run/last", weights="moved", data="ids.bin")


def test_compare_starts_each_block_from_the_model(parity):
    model = parity / "families/qwen3"
    before = tune(model=model, steps=1)["validations"][0]
    options = {"data": "ids.bin", "steps": 1, "lr": 1e-9, "seeds": 2}
    results = tfvk.compare(weights=model, block=[plain, shut_gate], context=16, **options)
    assert [each["mean"] for each in results] == pytest.approx([before["loss"]] * 2, abs=1e-4)
