"""Bits per byte, multiple choice, longer windows, and what a run keeps of its scores."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import tfvk

SMALL = {"preset": "check", "vocab": 256}
QUESTIONS = [
    {"question": "The ferry é", "choices": ["a", "is here", "left"], "answer": n % 3}
    for n in range(4)
] + [{"question": "Why? ", "choices": ["so", "ééé"], "answer": 1}]


def write(records, name="questions.jsonl"):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


@pytest.fixture
def model():
    made = tfvk.Model(**SMALL, context=64, init_std=0.5, tokenizer="byte")
    made.save("model")
    return made


@pytest.mark.parametrize("tokenizer", ["byte", "char", "word"])
def test_bits_per_byte_count_the_texts_own_bytes(tokenizer):
    text = "x été à la mer\n" * 20
    Path("data").mkdir()
    for split in "train", "valid", "test":
        Path(f"data/{split}.txt").write_text(text, "utf-8")
    (run,) = tfvk.train(data="data", tokenizer=tokenizer, preset="check", steps=2, out="run")
    (scored,) = tfvk.eval(model="run/best", data="data")
    bits = scored["loss"] * scored["tokens"] / math.log(2)
    assert scored["bits_per_byte"] == pytest.approx(bits / (len(text.encode()) - 1))
    assert run["bits_per_byte"] == pytest.approx(scored["bits_per_byte"])
    assert json.loads(Path("run/result.json").read_text())["test"] == run["test"]


def test_unknown_words_have_no_bits_per_byte():
    Path("known.txt").write_text("a b c\n" * 40)
    Path("new.txt").write_text("a unheard c\n" * 40)
    tfvk.train(data="known.txt", tokenizer="word", preset="check", steps=1, out="run")
    assert tfvk.eval(model="run/best", data="new.txt")[0]["bits_per_byte"] is None


def test_the_answer_is_the_likeliest_choice(model):
    def loss(question, choice):
        ids, asked = list(f"{question} {choice}".encode()), len(question.rstrip().encode())
        targets = [-1] * (asked - 1) + ids[asked:]
        return model.loss(ids[:-1], targets) * (len(ids) - asked)

    def accuracy(divisor):
        losses = [[loss(q["question"], c) / divisor(c) for c in q["choices"]] for q in QUESTIONS]
        return np.mean(
            [np.argmin(own) == q["answer"] for own, q in zip(losses, QUESTIONS, strict=True)]
        )

    (result,) = tfvk.eval(model="model", data=write(QUESTIONS))
    assert (result["accuracy"], result["accuracy_norm"]) == (accuracy(lambda _: 1), accuracy(len))
    assert result["accuracy"] == 0.4
    assert result["accuracy_interval"] == pytest.approx([0.11762, 0.76928], abs=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"answer": 3}, "from 0"),
        ({"answer": "B"}, "index of a choice"),
        ({"choices": ["a"]}, "2 to 256 choices"),
        ({"choices": ["a", None, "c"]}, "choice 1 is empty"),
        ({"choices": ["a", "b" * 70]}, "context is 64"),
        ({"question": 7}, "'question' is missing"),
    ],
)
def test_a_bad_question_is_named(model, change, words):
    with pytest.raises(tfvk.InputError, match=f"line 2: .*{words}"):
        tfvk.eval(model="model", data=write([QUESTIONS[0], QUESTIONS[0] | change]))


def test_a_long_question_loses_its_start(model):
    long = QUESTIONS[0] | {"question": "z" * 100}
    assert tfvk.eval(model="model", data=write([long, *QUESTIONS]))[0]["questions_cut"] == 1


def test_a_window_may_be_longer_than_in_training(text_file):
    Path("text.txt").write_bytes(text_file.read_bytes()[:80] + b"\n")
    long, short = (tfvk.Model("alibi", **SMALL, positions="none", context=n) for n in (80, 16))
    short.save("short")
    (result,) = tfvk.eval(model="short", data="text.txt", context=80)
    ids = list(Path("text.txt").read_bytes())
    logits = long.logits(ids[:-1]).reshape(80, -1).astype(float)
    wanted = np.log(np.exp(logits).sum(1)) - logits[range(80), ids[1:]]
    np.testing.assert_allclose(result["loss_by_position"], wanted, atol=1e-5)
    tfvk.Model(**SMALL).save("learned")
    with pytest.raises(tfvk.InputError, match="at most 19, since the model has learned only"):
        tfvk.eval(model="learned", data="text.txt", context=20)


def test_the_recipe_of_he_and_hofmann_is_a_preset(text_file):
    sizes = {"d_model": 64, "heads": 4, "layers": 2, "context": 32, "batch": 8}
    (run,) = tfvk.train(preset="he-hofmann", data=text_file, steps=40, out="run", **sizes)
    recipe = {"beta2": "0.999", "lr": "0.001", "schedule": "linear", "warmup": "2", "min-lr": "0"}
    assert recipe.items() <= run["recipe"].items()
    assert [run["config"][key] for key in ("norm", "activation", "bias")] == ["rms", "relu", False]
    for preset, deviation in ("he-hofmann", 0.02), ("gpt2", 0.01):
        fresh = tfvk.Model(preset=preset, d_model=64, heads=4, layers=2, vocab=9)
        assert fresh.weights["layers.1.ffn.down.weight"].std() == pytest.approx(deviation, rel=0.03)
