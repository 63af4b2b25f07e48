"""Each kind of export, in transformers, from text to the answer."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch
from test_tokenizer_folders import FOLDER, bpe_files, wordpiece_files, write_json
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

import tfvk

PARITY = Path(__file__).parent.parent / "parity"
BERT = {
    "block": "standard:layout=post",
    "embed_norm": True,
    "final_norm": False,
    "head_transform": True,
}
BERT |= {"head_bias": True, "token_types": 2, "activation": "gelu"}
PAIRS = [("the ferry:", " radar"), ("the harbour:", " 20 the"), ("radar:", " ferry"), ("20:", " 1")]


def tokenizer_of(kind):
    if kind in ("byte", "char", "word"):
        return kind
    FOLDER.mkdir()
    _, config = {"bpe": bpe_files, "wordpiece": wordpiece_files}[kind](random.Random(1))
    write_json("tokenizer_config.json", config | {"add_prefix_space": False})
    return FOLDER


def write_splits(rows):
    Path("data").mkdir()
    for split in "train", "valid":
        Path(f"data/{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "data"


def train_and_export(**options):
    tfvk.train(out="run", batch=4, **options)
    tfvk.export(model="run/last", out="exported")


def their_answer(prompt, most=12):
    tokenizer = AutoTokenizer.from_pretrained("exported")
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    model = AutoModelForCausalLM.from_pretrained("exported")
    new = model.generate(ids, max_new_tokens=most, do_sample=False)[0, ids.shape[1] :].tolist()
    return [each for each in new if each != model.generation_config.eos_token_id]


def our_answer(model, prompt, most=12):
    return tfvk.generate(model=model, prompt=prompt, temperature=0, max_tokens=most)[0]


@pytest.mark.parametrize("second", [False, True])
@pytest.mark.parametrize("kind", ["byte", "char", "word", "bpe", "wordpiece"])
def test_a_classifier_says_the_same_of_a_padded_batch(kind, second):
    rows = [
        {"text": source + target, "label": f"00{n % 3}"} | ({"text_pair": source} if second else {})
        for n, (source, target) in enumerate(PAIRS)
    ]
    options = {"preset": "check", "task": "classify", "tokenizer": tokenizer_of(kind), **BERT}
    train_and_export(data=write_splits(rows), steps=20, lr=3e-3, **options)
    texts = [{"text": row["text"], "text_pair": row.get("text_pair")} for row in rows]
    theirs = pipeline("text-classification", "exported")(texts, batch_size=4)
    for model in "run/last", "exported":
        tfvk.eval(model=model, data="data", predictions="said.jsonl")
        ours = [json.loads(line) for line in Path("said.jsonl").read_text().splitlines()]
        assert [each["prediction"] for each in ours] == [each["label"] for each in theirs]
        wanted = pytest.approx([each["score"] for each in theirs], abs=1e-4)
        assert [each["probability"] for each in ours] == wanted


@pytest.mark.parametrize("kind", ["byte", "char", "word", "wordpiece"])
def test_a_masked_model_fills_in_the_same(kind):
    Path("text.txt").write_text("the ferry the harbour 20 radar\n" * 50)
    options = {"preset": "check", "task": "masked", "tokenizer": tokenizer_of(kind), **BERT}
    train_and_export(data="text.txt", steps=10, **options)
    filler = pipeline("fill-mask", "exported")
    text = f"the ferry {filler.tokenizer.mask_token} harbour"
    (ours,) = tfvk.fill("the ferry [MASK] harbour", model="run/last")
    wanted = pytest.approx([each["score"] for each in filler(text)], abs=1e-4)
    assert [each["probability"] for each in ours["candidates"]] == wanted


@pytest.mark.parametrize("kind", ["byte", "char", "word", "bpe", "wordpiece"])
def test_a_model_of_text_continues_the_same(kind):
    Path("text.txt").write_text("the ferry the harbour 20 radar " * 50)
    train_and_export(
        data="text.txt", preset="check", context=32, tokenizer=tokenizer_of(kind), steps=30
    )
    assert their_answer("the ferry") == our_answer("run/last", "the ferry")["ids"]


@pytest.mark.parametrize("kind", ["byte", "word", "bpe", "wordpiece", "pretrained"])
def test_a_model_of_pairs_answers_the_plain_prompt(kind):
    options = {
        "preset": "check",
        "block": "llama",
        "tokenizer": tokenizer_of(kind.replace("pretrained", "bpe")),
    }
    if kind == "pretrained":
        tfvk.Model(**options).save("fresh")
        tfvk.export(model="fresh", out="pretrained")
        options = {"model": "pretrained"}
    data = write_splits([{"prompt": source, "completion": target} for source, target in PAIRS])
    train_and_export(data=data, steps=100, lr=1e-2, **options)
    assert tfvk.eval(model="exported", data=data)[0]["exact_match"] == 1
    for source, target in PAIRS:
        ours = our_answer("run/last", source)
        assert ours["text"].strip() == target.strip()
        assert their_answer(source) == ours["ids"] == our_answer("exported", source)["ids"]


def test_a_pretrained_model_scores_a_completion_as_transformers_does():
    tfvk.Model("llama", preset="check", tokenizer=tokenizer_of("bpe")).save("fresh")
    tfvk.export(model="fresh", out="exported")
    tokenizer = AutoTokenizer.from_pretrained("exported")
    source, target = PAIRS[1]
    ids = torch.tensor([[*tokenizer(source + target).input_ids, tokenizer.eos_token_id]])
    labels = ids.clone()
    labels[0, : len(tokenizer(source).input_ids)] = -100
    wanted = AutoModelForCausalLM.from_pretrained("exported")(ids, labels=labels).loss.item()
    (ours,) = tfvk.eval(model="exported", data=[{"prompt": source, "completion": target}])
    assert ours["loss"] == pytest.approx(wanted, abs=1e-5)


def test_every_chat_template_is_kept():
    shutil.copytree(PARITY / "families/qwen3", "model")
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_of("bpe"))
    tokenizer.chat_template = {"default": "{{ messages }}", "tool_use": "{{ tools }}"}
    tokenizer.save_pretrained("model")
    tfvk.Model(checkpoint="model").save("saved")
    tfvk.export(model="saved", out="exported")
    assert AutoTokenizer.from_pretrained("exported").chat_template == tokenizer.chat_template
