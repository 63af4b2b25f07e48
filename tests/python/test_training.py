"""Optimizers, schedules, initial scales, and what a run logs of its layers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfvk
from tfvk import ops, standard

SMALL = {"preset": "check", "tokenizer": "word", "out": "run", "overwrite": True}


def logged(key, run="run"):
    lines = map(json.loads, Path(run, "log.jsonl").read_text().splitlines())
    return [line[key] for line in lines if key in line]


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_muon_matches_pytorchs(parity, precision):
    """PyTorch orthogonalizes in bf16, which accounts for the difference."""
    for wanted in json.loads((parity / "muon.json").read_text())["runs"]:
        case = parity / wanted["case"]
        muon = {"optimizer": "muon", "muon_scale": wanted["scale"], "muon_lr": wanted["rate"]}
        batch = {"model": case, "tokens": case / "tokens.safetensors", "steps": 10, "lr": 1e-3}
        (result,) = tfvk.run(**batch, **muon, precision=precision)
        np.testing.assert_allclose(result["losses"], wanted["losses"], rtol=3e-3)


def test_muon_trains_each_expert(text_file):
    tfvk.train(
        data=text_file, block="mixtral:experts=3", optimizer="muon", lr=1e-2, steps=20, **SMALL
    )
    assert logged("valid_loss")[-1] < 0.9 * logged("loss")[0]


@pytest.mark.parametrize(
    ("schedule", "left"),
    [
        ("cosine", (1 + np.cos(np.pi * np.arange(20) / 20)) / 2),
        ("linear", 1 - np.arange(20) / 20),
        ("wsd", np.array([1] * 17 + [0.75, 0.5, 0.25])),
    ],
)
def test_the_rate_follows_its_schedule(text_file, schedule, left):
    tfvk.train(data=text_file, schedule=schedule, steps=22, warmup=2, lr=0.01, min_lr=0, **SMALL)
    np.testing.assert_allclose(logged("lr"), 0.01 * np.array([0.5, 1, *left]), rtol=1e-6)


def test_a_run_of_muon_for_some_seconds_resumes_to_the_bit(text_file):
    def interrupt(event):
        if event.kind == "step" and event.data["step"] == 2:
            raise KeyboardInterrupt

    recipe = {"data": text_file, "optimizer": "muon", "schedule": "wsd", "dropout": 0.1}
    with pytest.raises(KeyboardInterrupt):
        tfvk.train(**recipe, seconds=2, listener=interrupt, **SMALL)
    with pytest.raises(tfvk.InputError, match="without `muon_lr`"):
        tfvk.train(out="run", resume=True, muon_lr=0.1)
    (resumed,) = tfvk.train(out="run", resume=True, seconds=2)
    shutil.move("run", "resumed")
    tfvk.train(**recipe, steps=resumed["steps"], **SMALL)
    assert resumed["recipe"]["seconds"] == "2"
    for name in ("last/model.safetensors", "last/means.safetensors"):
        assert Path("run", name).read_bytes() == Path("resumed", name).read_bytes()


@pytest.mark.parametrize("block", ["standard", "simplified", "deep-narrow", "qwen3_moe"])
def test_every_shipped_block_follows_init_std(block):
    usual, wide = (tfvk.Model(block, preset="check", init_std=std) for std in (0.02, 0.06))
    for name, values in usual.weights.items():
        is_drawn = len(np.unique(values)) > 1
        np.testing.assert_allclose(wide.weights[name], values * (3 if is_drawn else 1), rtol=1e-5)


def test_a_block_that_reads_init_std_or_has_its_own_scale_is_left_alone():
    @tfvk.block
    def own(x, layer):
        half = ops.dense("half", x, 64, layer.settings.init_std / 2)
        return x + ops.dense("large", half, x.shape[-1], 0.25)

    model = tfvk.Model(own, preset="check", d_model=160, init_std="auto")
    assert model.settings.init_std == 0.05
    for name, std in {"layers.0.half": 0.025, "layers.0.large": 0.25}.items():
        assert model.weights[f"{name}.weight"].std() == pytest.approx(std, rel=0.05)
    assert model.weights["embed.tokens"].std() == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_the_layers_statistics_are_those_of_the_model(text_file, optimizer):
    @tfvk.block
    def known(x, layer):
        ones = 0 * x + 1
        attended = ops.attention(3 * ones, -2 * ones, standard.ffn(x, layer))
        return 0 * attended + ones * ops.param("gain", (1,), mean=5) + 1e-3 * attended

    recipe = {"data": text_file, "block": known, "layers": 1, "optimizer": optimizer, "clip": 0}
    tfvk.train(**recipe, steps=1, lr=1e-3, min_lr=1e-3, weight_decay=0, seed=3, **SMALL)
    ((layer,),) = logged("layers")
    after = tfvk.Model(known, checkpoint="run/last")
    before = tfvk.Model(known, preset="check", layers=1, vocab=after.settings.vocab, seed=3)
    matrices = [f"layers.0.ffn.{name}.weight" for name in ("up", "down")]
    weights = np.concatenate([after.weights[name].ravel() for name in matrices])
    updates = weights - np.concatenate([before.weights[name].ravel() for name in matrices])
    ratio = np.linalg.norm(updates) / np.linalg.norm(weights)
    assert layer["update_ratio"] == pytest.approx(ratio, rel=1e-3)
    assert layer["gains"] == {"gain": pytest.approx(after.weights["layers.0.gain"][0])}
    assert layer["output_rms"] == pytest.approx(5, rel=1e-3)
    assert layer["largest_score"] == pytest.approx(-6 * np.sqrt(after.settings.d_head))
    assert 0 < layer["gradient_rms"] < logged("gradient_norm")[0]


def test_a_runs_folder_is_reported_while_it_is_written(text_file):
    tfvk.train(data=text_file, block="simplified", steps=8, **SMALL)
    with open("run/log.jsonl", "a") as log:
        log.write('{"step": 9, "lo')
    page = tfvk.report("run").report("html")
    for title in ("Loss", "Largest attention score", "Updates against weights", "attn.alpha"):
        assert title in page
