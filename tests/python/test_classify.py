"""Classifiers: their losses and metrics, the files that they read, and their heads."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest

import tfvk

SMALL = {"task": "classify", "preset": "check", "tokenizer": "word", "batch": 8, "out": "run"}
ROWS = [("good film", "1"), ("bad film", "0"), ("so good", "1"), ("so bad", "0")]


def write(name, *rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join("\t".join(row) + "\n" for row in rows))


def lines_of(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def notes_of(command, **options):
    heard = []
    (result,) = command(**options, listener=heard.append)
    return result, "\n".join(event.data for event in heard if event.kind in ("note", "warning"))


@pytest.fixture(params=["classes", "number"])
def case(request, parity):
    folder = parity / "classify" / request.param
    expected = json.loads((folder / "expected.json").read_text())
    Path("data").mkdir()
    for split in "train", "dev":
        text = "".join(json.dumps(row) + "\n" for row in expected["rows"])
        Path(f"data/{split}.jsonl").write_text(text)
    return folder, expected


def test_ten_steps_match_transformers_and_the_export_scores_alike(case):
    folder, expected = case
    rates = {"lr": expected["lr"], "min_lr": expected["lr"], "warmup": 0}
    (run,) = tfvk.train(model=folder, data="data", batch=16, steps=10, out="run", **rates)
    losses = [line["loss"] for line in lines_of("run/log.jsonl") if "loss" in line]
    assert losses == pytest.approx(expected["losses"], abs=1e-3)

    tfvk.export(model="run/best", out="theirs")
    ours, theirs = (
        json.loads((each / "config.json").read_text()) for each in (Path("theirs"), folder)
    )
    assert ours["architectures"] == theirs["architectures"]
    assert len(ours["id2label"]) == 1 or ours["id2label"] == theirs["id2label"]
    (scored,) = tfvk.eval(model="theirs", data="data")
    assert scored["loss"] == pytest.approx(run["valid"]["loss"], rel=1e-5)


def test_predictions_and_metrics_match_scikit_learn_and_scipy(case):
    folder, expected = case
    scored, said = notes_of(tfvk.eval, model=folder, data="data", predictions="said.jsonl")
    predictions = [line["prediction"] for line in lines_of("said.jsonl")]
    assert predictions == pytest.approx(expected["start"].pop("predictions"), abs=1e-4)
    assert {key: scored[key] for key in expected["start"]} == pytest.approx(
        expected["start"], abs=1e-4
    )
    assert "are cut to the context of 16" in said


def write_reviews():
    draw = random.Random(0)
    for split, count in ("train", 200), ("dev", 40):
        words = [draw.choice(["good", "bad"]) for _ in range(count)]
        rows = [(f"{draw.choice(['a', 'so very'])} {word} film", f"={word}") for word in words]
        write(f"data/{split}.tsv", ("sentence", "label"), *rows)
    write("data/test.tsv", ("index", "sentence"), ("0", "a good film"), ("1", "a bad film"))


@pytest.mark.parametrize("block", ["standard", "simplified"])
def test_a_fresh_encoder_learns_resumes_and_labels_a_test(block):
    write_reviews()
    tfvk.train(block=block, data="data", steps=10, lr=5e-3, dropout=0.1, **SMALL)
    (run,) = tfvk.train(resume=True, out="run", steps=60)
    assert [run["valid"][key] for key in ("accuracy", "f1", "matthews")] == [1, 1, 1]
    assert "test" not in run
    with pytest.raises(tfvk.Error, match="no labels"):
        tfvk.eval(model="run/best", data="data")
    with pytest.raises(tfvk.Error, match="would replace the input"):
        tfvk.eval(model="run/best", data="data", predictions="data/test.tsv")
    tfvk.eval(model="run/best", data="data", predictions="said.csv")
    with open("said.csv") as sheet:
        assert [row["prediction"] for row in csv.DictReader(sheet)] == ["'=good", "'=bad"]


def test_a_pretrained_encoder_keeps_its_layers_and_gets_a_head(parity):
    write("data.tsv", ("text", "label"), *ROWS * 4)
    start = parity / "classify/classes"
    tfvk.train(model=start, task="classify", data="data.tsv", steps=1, lr=0, out="run")
    before, after = tfvk.Model(checkpoint=start), tfvk.Model(checkpoint="run/best")
    assert after.weights["classifier.weight"].shape == (2, 16)
    for name in "classifier.pool.weight", "layers.1.ffn.up.weight", "embed.tokens":
        assert np.array_equal(before.weights[name], after.weights[name])
    assert after.logits([[2, 5, 3]]).shape == (1, 3, 2)
    with pytest.raises(tfvk.Error, match="only an encoder"):
        tfvk.train(model=parity / "hf-gpt2", task="classify", data="data.tsv")


GLUE = {
    "CoLA": (None, ("gj04", "{label}", "", "{text}"), "column 4, labelled by column 2"),
    "MRPC": (
        ("\ufeffQuality", "#1 ID", "#2 ID", "#1 String", "#2 String"),
        ("{label}", "7", "8", '" {text}', "{text}"),
        "#1 String with #2 String, labelled by Quality",
    ),
    "QQP": (
        ("id", "qid1", "qid2", "question1", "question2", "is_duplicate"),
        ("1", "2", "3", "{text}", "", "{label}"),
        "question1 with question2, labelled by is_duplicate",
    ),
    "QNLI": (
        ("index", "question", "sentence", "label"),
        ("0", "{text}", "{text}", "is_{label}"),
        "question with sentence, labelled by label",
    ),
    "MNLI": (
        ("index", "sentence1_parse", "sentence1", "sentence2", "label1", "gold_label"),
        ("0", "( x )", "{text}", "{text}", "x", "is_{label}"),
        "sentence1 with sentence2, labelled by gold_label",
    ),
    "STS-B": (
        ("index", "genre", "sentence1", "sentence2", "score"),
        ("0", "news", "{text}", "{text}", "{label}.200"),
        "each label is a number",
    ),
}


@pytest.mark.parametrize("task", GLUE)
def test_glue_folders_are_read_as_published(task):
    header, form, wanted = GLUE[task]
    rows = [[cell.format(text=text, label=label) for cell in form] for text, label in ROWS]
    for name in "train", *(["dev_matched", "dev_mismatched"] if task == "MNLI" else ["dev"]):
        write(f"data/{name}.tsv", *[header] * bool(header), *rows)
    write("data/dev_ids.tsv", ("7", "8"))
    write("data/msr_paraphrase_train.txt", ("7", "8"))
    run, said = notes_of(tfvk.train, data="data", steps=1, **SMALL)
    assert wanted in said
    assert run["valid"]["rows"] == 4
    assert ("gen" in run) == (task == "MNLI")


def test_a_spreadsheet_s_labels_are_the_clean_ones():
    write("a/train.tsv", ("text", "label"), *ROWS * 3)
    Path("b").mkdir()
    rows = "".join(f'"{text}"; {label}.0\r\n' for text, label in ROWS * 3)
    Path("b/train.csv").write_text("Text;Label\r\n" + rows, encoding="utf-16")
    clean, saved = (tfvk.train(data=data, steps=1, overwrite=True, **SMALL)[0] for data in "ab")
    assert clean["recipe"]["data_hash"] == saved["recipe"]["data_hash"]
    assert json.loads(Path("run/best/config.json").read_text())["labels"] == ["0.0", "1.0"]
    assert tfvk.eval(model="run/best", data="a/train.tsv")[0]["rows"] == 12


def classes_of(labels, **options):
    write("data.tsv", ("text", "label"), *((f"row {n}", each) for n, each in enumerate(labels * 5)))
    tfvk.train(data="data.tsv", steps=1, overwrite=True, **SMALL | options)
    return json.loads(Path("run/best/config.json").read_text()).get("labels")


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        (["010", "002", "2"], ["002", "2", "010"]),
        (["1E2", "100"], ["100", "1E2"]),
        (["TRUE", "FALSE", "true"], ["FALSE", "TRUE"]),
        (["0", "1", "2", "-1"], ["0", "1", "2"]),
        (["yes", "no", "-"], ["no", "yes"]),
        (["1", "0", "-1"], ["-1", "0", "1"]),
        (["+", "0", "-"], ["0", "+", "-"]),
    ],
)
def test_classes_are_named_as_they_are_written(labels, wanted):
    assert classes_of(labels) == wanted


def test_decimal_commas_are_numbers_beside_semicolons_and_otherwise_asked_about():
    runs = []
    for name, delimiter, point in ("a.csv", ",", "."), ("b.csv", ";", ","):
        rows = "".join(f"row {n}{delimiter}{n // 10}{point}{n}5\n" for n in range(40))
        Path(name).write_text(f"text{delimiter}score\n{rows}")
        runs += tfvk.train(data=name, steps=1, overwrite=True, **SMALL)
    assert runs[0]["valid_loss"] == runs[1]["valid_loss"]
    with pytest.raises(tfvk.InputError, match="commas between digits"):
        classes_of(["0,5", "1,2"])
    assert classes_of(["0,5", "1,2"], classes=2) == ["0,5", "1,2"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\nrow 1\n""\nrow 2\n""\n\n'),
        ("a.tsv", "text\nrow 1\n\nrow 2\n \n"),
        ("a.csv", "text,note\nrow 1,a\n,\nrow 2,b\n,\n"),
        ("a.tsv", "text\tlabel\nrow 1\t001\n\t-\nrow 2\t002\n\t-1\n"),
    ],
)
def test_every_row_gets_its_own_prediction(name, content):
    classes_of(["001", "002"])
    Path(name).write_text(content)
    tfvk.eval(model="run/best", data=name, predictions="said.jsonl")
    said = lines_of("said.jsonl")
    texts = [{"text": text} for text in ("row 1", "", "row 2", "")]
    tfvk.eval(model="run/best", data=texts, predictions="wanted.jsonl")
    assert said == lines_of("wanted.jsonl")
    assert said[0]["prediction"] in ("001", "002")


def test_a_trained_head_takes_labels_in_another_case_and_skips_rows_with_none():
    classes_of(["YES", "NO"])
    clean = [{"text": f"row {n}", "label": each} for n, each in enumerate(["YES", "NO", "NO"])]
    saved = [row | {"label": row["label"].lower()} for row in clean] + [{"text": "a", "label": -1}]
    wanted, got = (tfvk.eval(model="run/best", data=rows)[0] for rows in (clean, saved))
    keys = "rows", "loss", "accuracy", "f1"
    assert [got[key] for key in keys] == pytest.approx([wanted[key] for key in keys])


def test_rows_are_held_out_from_every_class_of_a_sorted_file():
    rows = [(f"topic {n // 50}", np.int64(n // 50)) for n in range(160)]
    (run,) = tfvk.train(data=rows, steps=60, lr=5e-3, **SMALL)
    assert (run["valid"]["rows"], run["valid"]["matthews"], run["valid"]["f1"]) == (16, 1, 1)


def test_snli_s_further_votes_are_passed_over():
    header = ("sentence1", "sentence2", "label1", "gold_label")
    write("a.tsv", header, *((text, text, "x", label) for text, label in ROWS))
    write("b.tsv", header, *((text, text, *"x" * len(text), label) for text, label in ROWS))
    runs = [tfvk.train(data=f"{n}.tsv", steps=1, overwrite=True, **SMALL)[0] for n in "ab"]
    assert runs[0]["recipe"]["data_hash"] == runs[1]["recipe"]["data_hash"]


@pytest.mark.parametrize(
    ("rows", "given", "cause"),
    [
        ([("a", "Yes"), ("b", "yes")], {}, "differ only in case"),
        ([("", "1"), ("", "0")], {}, "the text of every row is empty"),
        ([("a", "1"), ("b", "1")], {}, "1 different labels"),
        ([("a", "1"), ("b", ""), ("c", "0")], {}, "line 3 has no label"),
        ([("a", "1.5"), ("b", "2"), ("c", "n/a")], {}, "line 4 has the label 'n/a'"),
        ([("a", "x"), ("b", "y")], {}, "dev.tsv: line 2 has the label '1'"),
        (ROWS, {"classes": 3}, "2 different labels"),
        (ROWS, {"columns": "text,lable"}, "no column is called 'lable'"),
        (ROWS, {"tie_embeddings": True}, "tie_embeddings"),
        (ROWS, {"task": "masked"}, "classify"),
    ],
)
def test_bad_labels_are_refused_by_name(rows, given, cause):
    write("data/train.tsv", ("text", "label"), *rows)
    write("data/dev.tsv", ("text", "label"), *ROWS)
    with pytest.raises(tfvk.Error, match=cause):
        tfvk.train(data="data", **SMALL | given)


def test_a_classifier_passes_the_checks():
    (result,) = tfvk.check(block="standard", task="classify", classes=1, head_transform=True)
    assert {check["passed"] for check in result["checks"]} == {True}
