"""Exports that have their own code, against the models that they come from."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from test_exports import PAIRS, write_splits

import tfvk
from tfvk import ops, standard

sys.path.append(str(Path(__file__).parent.parent / "python"))
from random_blocks import random_block

PARITY = Path(__file__).parent.parent / "parity"
GALLERY = [each["name"] for each in tfvk.blocks(examples=True) if each["example"]]
OPTIONS = {
    "sparse-attention": {"block": 4, "chosen": 4, "window": 5},
    "sliding-window": {"window": 5},
}


def load(head="CausalLM", folder="exported"):
    auto = getattr(transformers, f"AutoModelFor{head}")
    return auto.from_pretrained(folder, trust_remote_code=True)


def export(block, **settings):
    """With every weight moved, so that none hides a term by being 0 or 1."""
    model = tfvk.Model(block, **{"preset": "check", "context": 40} | settings)
    draw = np.random.default_rng(0)
    for name, values in model.weights.items():
        model.weights[name] = values + draw.normal(0, 0.1, values.shape)
    model.save("saved")
    plugin = None if isinstance(block, str) else block
    tfvk.export(model="saved", block=plugin, out="exported", code=True, overwrite=True)
    return model


def assert_agree(ours, lengths=(19, 11, 1), head="CausalLM", left=False):
    """On a padded batch, in logits and in gradients."""
    theirs = load(head)
    ids, wanted = np.random.default_rng(1).integers(0, 37, (2, len(lengths), max(lengths)))
    real = np.arange(ids.shape[1]) < np.array(lengths)[:, None]
    wanted[~real] = -100

    def moved(x):
        turns = [ids.shape[1] - length if left else 0 for length in lengths]
        return torch.tensor(np.array([np.roll(*each, 0) for each in zip(x, turns, strict=True)]))

    labels = {"shift_labels" if head == "CausalLM" else "labels": moved(wanted)}
    output = theirs(moved(ids), attention_mask=moved(real), **labels)
    logits = ours.logits(ids, lengths=lengths)[real]
    np.testing.assert_allclose(output.logits[moved(real)].detach(), logits, atol=1e-4, rtol=1e-4)
    assert output.loss.item() == pytest.approx(ours.backward(ids, wanted, lengths=lengths), 1e-4)
    output.loss.backward()
    own = dict(theirs.named_parameters())
    largest = max(np.abs(each).max() for each in ours.gradients.values())
    for name, each in theirs.config.parameters.items():
        gradient = own[each["key"]].grad
        gradient = np.zeros(each["shape"]) if gradient is None else gradient.numpy()
        allowed = 1e-3 * max(np.abs(gradient).max(), 1e-3 * largest)
        np.testing.assert_allclose(ours.gradients[name], gradient, atol=allowed, err_msg=name)
    return theirs


@pytest.mark.parametrize("name", GALLERY)
def test_an_example_agrees_with_its_export(name):
    options = ",".join(f"{key}={value}" for key, value in OPTIONS.get(name, {}).items())
    positions = "none" if name in ("min-gru", "short-conv") else "rope"
    theirs = assert_agree(export(f"{name}:{options}".strip(":"), positions=positions), left=True)
    assert theirs.config.least_length == 0


@pytest.mark.parametrize(
    ("block", "settings"),
    [
        ("standard:layout=post,kv_heads=1", {"positions": "sinusoidal", "activation": "geglu"}),
        ("simplified", {"tie_embeddings": False, "norm": "rms", "attn_scale": False}),
        ("simplified:variant=sas", {"task": "masked", "head_transform": True, "head_bias": True}),
        ("sliding-window:window=4", {"task": "masked", "embed_norm": True, "token_types": 2}),
    ],
)
def test_each_setting_agrees(block, settings):
    assert_agree(export(block, **settings), head="MaskedLM" if "task" in settings else "CausalLM")


@pytest.mark.parametrize("family", ["llama", "gemma2", "qwen3_moe", "qwen3_5_text"])
def test_a_graft_with_adapters_agrees(family):
    np.arange(300, dtype="<u2").__mod__(37).tofile("ids.bin")
    options = {"data": "ids.bin", "context": 16, "steps": 2, "lr": 0.05, "lora": 2, "out": "run"}
    tfvk.train(weights=PARITY / "families" / family, block="gated-attention", **options)
    tfvk.export(model="run/last", out="exported")
    ids = [list(range(30))]
    wanted = tfvk.Model(checkpoint="run/last").logits(ids)
    np.testing.assert_allclose(load()(torch.tensor(ids)).logits.detach(), wanted, atol=1e-4)


@pytest.mark.parametrize("seed", range(24))
def test_a_random_block_agrees_with_its_export(seed):
    is_causal = seed % 4 > 0
    block = random_block(random.Random(seed), is_causal)
    ours = export(block, task="causal" if is_causal else "masked", layers=1)
    assert_agree(ours, head="CausalLM" if is_causal else "MaskedLM")


def test_a_block_whose_calls_follow_its_length_is_run_at_its_context():
    @tfvk.block
    def tabled(x, layer):
        table = ops.constant([[np.cos(t)] for t in range(x.shape[1])])
        return standard.layer(x * table, layer)

    assert assert_agree(export(tabled)).config.least_length == 40


def test_names_stay_text():
    names = ['a"];open("x","w")#', "training", "attn", "attn.x", "b..\\", "'''", "class", "run"]

    @tfvk.block
    def odd(x, layer):
        for name in names:
            x = ops.keep(name + "\n\x01", x * ops.param(name, x.shape[-1], mean=1))
            y = ops.dense(name, x, x.shape[-1])
            x = x + y * y
        return x

    assert_agree(export(odd, layers=1))
    assert not Path("x").exists()


def test_an_operation_keeps_its_own_gradient_and_a_kernel_needs_a_twin():
    rounded = ops.Operation("rounded", lambda x: ops.floor(4 * x) / 4, lambda dy, x: 3 * dy)
    assert_agree(export(tfvk.block(name="mine")(lambda x, layer: x + rounded(x))))
    glsl = """TFVK_INPUT(0, x) TFVK_OUTPUT(1, y) layout(local_size_x = 1) in;
        void main() { y[0] = x[0]; }"""
    kernel = ops.Kernel("copy", glsl)
    copied = ops.Operation("copied", lambda x: kernel(x, outputs=[x.shape], groups=1))
    with pytest.raises(tfvk.InputError, match="operation copied has a kernel in GLSL, and no twin"):
        export(tfvk.block(name="other")(lambda x, layer: copied(x)))


@pytest.mark.parametrize("task", ["causal", "seq2seq"])
def test_it_answers_a_padded_batch_of_texts_and_needs_no_tfvk(task):
    data = write_splits([{"prompt": source, "completion": target} for source, target in PAIRS])
    options = {"preset": "check", "block": "gated-attention", "task": task, "context": 32}
    tfvk.train(data=data, out="run", batch=4, steps=200, lr=1e-2, **options)
    tfvk.export(model="run/last", out="exported")
    start = "batch.input_ids.shape[1]" if task == "causal" else 1
    script = f"""
import json, transformers
auto = transformers.AutoModelFor{"CausalLM" if task == "causal" else "Seq2SeqLM"}
model = auto.from_pretrained("exported", trust_remote_code=True, dtype="bfloat16")
tokenizer = transformers.AutoTokenizer.from_pretrained("exported", trust_remote_code=True)
tokenizer.pad_token = tokenizer.eos_token
batch = tokenizer({[p[0] for p in PAIRS]}, padding=True, padding_side="left", return_tensors="pt")
ids = model.generate(**batch, max_new_tokens=12)[:, {start}:]
print(json.dumps(tokenizer.batch_decode(ids, skip_special_tokens=True)))
"""
    said = subprocess.check_output([sys.executable, "-I", "-c", script])
    assert json.loads(said) == [target for _, target in PAIRS]


def test_a_classifier_says_the_same():
    rows = [{"text": source, "label": f"is {n % 2}"} for n, (source, _) in enumerate(PAIRS)]
    options = {"preset": "check", "block": "simplified", "task": "classify", "steps": 10}
    tfvk.train(data=write_splits(rows), out="run", batch=4, **options)
    tfvk.export(model="run/last", out="exported")
    tfvk.eval(model="run/last", data="data", predictions="said.jsonl")
    ours = [json.loads(line) for line in Path("said.jsonl").read_text().splitlines()]
    labeller = transformers.pipeline("text-classification", "exported", trust_remote_code=True)
    theirs = labeller([row["text"] for row in rows], batch_size=4)
    assert [each["prediction"] for each in ours] == [each["label"] for each in theirs]
    wanted = pytest.approx([each["score"] for each in theirs], abs=1e-4)
    assert [each["probability"] for each in ours] == wanted
