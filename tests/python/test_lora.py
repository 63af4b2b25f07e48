"""LoRA, quantized matrices, and their exports."""

import json
from pathlib import Path

import numpy as np
import pytest
from pretrained import FAMILIES, changed_tensors, logits_of, refusal, tune
from test_model_folders import edit, read_tensors

import tfvk

LLAMA_1B = {
    "block": "llama:kv_heads=8",
    "layers": 16,
    "d_model": 2048,
    "heads": 32,
    "d_ff": 8192,
    "vocab": 128256,
    "context": 1024,
    "batch": 1,
    "tie_embeddings": True,
    "precision": "bf16",
}


@pytest.mark.parametrize("family", [*FAMILIES, "../hf-gpt2"])
def test_only_adapters_train_and_an_export_merges_them(parity, family):
    model = parity / "families" / family
    tune(model=model, lora=2)
    assert {name.rsplit(".")[-1] for name in read_tensors("run/last/model.safetensors")} == {
        "lora_a",
        "lora_b",
    }
    assert changed_tensors(model) == set()
    tuned = logits_of("run/last")
    assert np.abs(tuned - logits_of(model)).max() > 1e-2
    tfvk.export(model="run/last", out="merged")
    np.testing.assert_allclose(logits_of("merged"), tuned, atol=5e-5)


@pytest.mark.parametrize("targets", [None, "*.q_proj,*.v_proj", "layers.1.ffn.*"])
def test_an_adapter_reads_back(parity, targets):
    tune(model=parity / "families/llama", lora=2, lora_alpha=3, lora_on=targets)
    tfvk.export(model="run/last", out="adapter", adapter=True)
    np.testing.assert_allclose(logits_of("adapter"), logits_of("run/last"), atol=1e-5)
    modules = json.loads(Path("adapter/adapter_config.json").read_text())["target_modules"]
    assert len(modules) == {None: 14, "*.q_proj,*.v_proj": 4, "layers.1.ffn.*": 3}[targets]
    edit("adapter/adapter_config.json", use_dora=True)
    with pytest.raises(tfvk.InputError, match="use_dora"):
        logits_of("adapter")


def test_a_grafts_new_tensors_train_beside_the_adapters(parity):
    tune(weights=parity / "families/qwen3", block="gated-attention", lora=2)
    saved = {name for name in read_tensors("run/last/model.safetensors") if "lora" not in name}
    assert saved == {"layers.0.attn.gate.weight", "layers.1.attn.gate.weight"}
    with pytest.raises(tfvk.InputError, match="unchanged model"):
        tfvk.export(model="run/last", out="adapter", adapter=True)


@pytest.mark.parametrize("options", [{}, {"quantize": 4, "precision": "bf16"}])
def test_a_resumed_run_keeps_its_bits(parity, options):
    def interrupt(event):
        if event.kind == "step" and event.data["step"] == 2:
            raise KeyboardInterrupt

    options |= {"model": parity / "families/qwen3", "lora": 2, "steps": 6}
    tune(**options, out="whole")
    with pytest.raises(KeyboardInterrupt):
        tune(**options, listener=interrupt)
    tfvk.train(out="run", resume=True)
    whole, resumed = (Path(f"{each}/last/model.safetensors") for each in ("whole", "run"))
    assert whole.read_bytes() == resumed.read_bytes()


@pytest.mark.parametrize(("bits", "most"), [(8, 0.006), (4, 0.09)])
@pytest.mark.parametrize("width", [40, 64])
def test_products_read_the_quantized_weights(bits, most, width):
    tfvk.Model("llama", preset="check", d_model=width, heads=2, vocab=256, init_std=0.2).save("a")
    tune(model="a", lora=1, quantize=bits, lr=0, steps=1)
    exact, rounded = tfvk.Model(checkpoint="a"), tfvk.Model(checkpoint="run/last")
    for name, values in exact.weights.items():
        error = np.linalg.norm(rounded.weights[name] - values) / np.linalg.norm(values)
        is_matrix = name.startswith("layers") and values.ndim == 2
        assert 0 < error < most if is_matrix else error == 0
        exact.weights[name] = rounded.weights[name]
    exact.save("widened")
    np.testing.assert_allclose(logits_of("run/last"), logits_of("widened"), atol=5e-5)
    asked = {"prompt": "The", "temperature": 0, "max_tokens": 12, "tokenizer": "byte"}
    ours = tfvk.generate(model="a", quantize=bits, **asked)[0]["ids"]
    assert ours == tfvk.generate(model="widened", **asked)[0]["ids"]
    losses = [
        tune(model=model, lora=2, overwrite=True, **more)["valid_loss"]
        for model, more in (("a", {"quantize": bits}), ("widened", {}))
    ]
    assert losses[0] == pytest.approx(losses[1], abs=1e-4)


def test_quantizing_needs_a_frozen_matrix(parity):
    assert "nothing would train" in refusal(model=parity / "families/qwen3", quantize=4)


def test_a_billion_parameters_fit_a_small_card():
    def cost(**options):
        return tfvk.run(**LLAMA_1B, dry_run=True, **options)[0]

    assert cost(lora=16, recompute=True)["peak_device_bytes"] <= 3.5 * 2**30
    assert cost(lora=16, recompute=True, quantize=4)["peak_device_bytes"] <= 2 * 2**30
    assert cost(lora=16)["flops"] <= 0.72 * cost()["flops"]
