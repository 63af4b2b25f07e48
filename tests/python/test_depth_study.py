"""Pretraining within a sweep, and the published tasks that need preparing."""

import json
from pathlib import Path

import numpy as np
import pytest

import tfvk

SWEEP = {"preset": "check", "tokenizer": "word", "seeds": 2, "pretrain_steps": 4, "steps": 1}
GRAMMAR = """1\tROOT\tSubject VT3 Verb Object .

1\tSubject\tthe N1 Noun
1\tSubject\tthe N1 Noun near the N2 Noun
1\tObject\tthe N5S Noun
1\tObject\tthe N5P hens near the N6 Noun
1\tVerb\tsaw
1\tNoun\tfox
1\tNoun\towl
"""


def rows_of(name):
    return [tuple(line.split("\t")) for line in Path(name).read_text().splitlines()]


def test_each_run_starts_from_its_own_pretraining(text_file):
    Path("task").mkdir()
    for split in "train", "dev", "gen":
        Path(f"task/{split}.tsv").write_text("zork runs\trun zork\tone\nzork\tzork\ttwo\n")
    options = {"block": "deep-narrow:depth=1,2", "data": "task", "pretrain": text_file, **SWEEP}
    results = tfvk.sweep(lr=0, **options)
    assert len(list(Path("sweep/runs").iterdir())) == 8
    for result in results:
        assert list(result["gen_cases"]) == ["one", "two"]
        assert len({run["pretrain_perplexity"] for run in result["runs"]}) == 2
        for run in result["runs"]:
            first = tfvk.Model(checkpoint=f"sweep/runs/{run['recipe']['pretrained']}/best")
            second = tfvk.Model(checkpoint=f"{run['out']}/best")
            assert np.array_equal(first.weights["embed.tokens"], second.weights["embed.tokens"])
            assert "zork" in Path(f"{run['out']}/best/tokenizer.json").read_text()
    tfvk.report("sweep", out="page.html")
    assert "Perplexity after pretraining" in Path("page.html").read_text()
    assert "each case" in Path("page.html").read_text()

    tfvk.sweep(lr=1e-3, **options)
    assert len(list(Path("sweep/runs").iterdir())) == 12


def test_a_classifier_is_pretrained_as_a_masked_model(text_file):
    Path("task.tsv").write_text("text\tlabel\n" + "the sail\t1\nthe net\t0\n" * 10)
    (result,) = tfvk.sweep(
        block="standard", task="classify", data="task.tsv", pretrain=text_file, lr=0, **SWEEP
    )
    run = result["runs"][0]
    first = tfvk.Model(checkpoint=f"sweep/runs/{run['recipe']['pretrained']}/best")
    second = tfvk.Model(checkpoint=f"{run['out']}/best")
    name = "layers.0.ffn.up.weight"
    assert first.settings.task == "masked"
    assert np.array_equal(first.weights[name], second.weights[name])

    options = SWEEP | {"steps": 60, "lr": 1e-2, "seeds": 1}
    (tuned,) = tfvk.sweep(
        block="standard", task="classify", data="task.tsv", pretrain=text_file, **options
    )
    assert tuned["valid_accuracy"] == 1


def test_flags_of_pretraining_need_a_text(text_file):
    with pytest.raises(tfvk.Error, match="needs"):
        tfvk.sweep(data=text_file, **SWEEP)


def test_geoquery_gets_its_values_and_either_split():
    def sentence(split, state):
        return {"question-split": split, "text": "cities in state0", "variables": {"state0": state}}

    query = {
        "sql": ['SELECT C WHERE S = "state0" ;', "another way"],
        "variables": [{"name": "state0", "example": "ohio"}],
    }
    queries = [
        query | {"query-split": "train", "sentences": [sentence("test", "new york")]},
        query | {"query-split": "test", "sentences": [sentence("train", "")]},
    ]
    Path("geography.json").write_text(json.dumps(queries))
    tfvk.prepare("geography.json", out="a")
    tfvk.prepare("geography.json", split="query", out="b")
    new_york = [("cities in new york", 'SELECT C WHERE S = " new york " ;')]
    ohio = [("cities in ohio", 'SELECT C WHERE S = " ohio " ;')]
    assert (rows_of("a/train.tsv"), rows_of("a/test.tsv")) == (ohio, new_york)
    assert (rows_of("b/train.tsv"), rows_of("b/gen.tsv")) == (new_york, ohio)
    with pytest.raises(tfvk.Error, match="not empty"):
        tfvk.prepare("geography.json", out="a")


def test_passivization_draws_nothing_that_is_tested():
    Path("task.gr").write_text(GRAMMAR)
    for split in "dev", "test", "gen":
        Path(f"task.{split}").write_text("the fox saw the owl . decl\tthe fox saw the owl .\n")
    tfvk.prepare("task.gr", rows=23, out="all")
    rows = rows_of("all/train.tsv")
    assert len({source.rsplit(" ", 1)[0] for source, _ in rows} - {"the fox saw the owl ."}) == 23
    assert {source.split()[-1] for source, _ in rows} == {"decl", "passiv"}
    for source, target in rows:
        said, order = source.split(" . ")
        subject, thing = said.split(" saw ")
        passive = f"{thing} {'were' if 'hens' in thing else 'was'} saw by {subject}"
        assert target == (said if order == "decl" else passive) + " ."
        assert order == "decl" or "near" not in subject
    with pytest.raises(tfvk.Error, match="only about 23 sentences"):
        tfvk.prepare("task.gr", rows=24, out="more")
