"""Multiple choice against lm-evaluation-harness, and runs in TensorBoard."""

import json
import random
from pathlib import Path

import lm_eval
import pytest
from lm_eval.tasks import TaskManager
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_exports import tokenizer_of

import tfvk

TEXT = Path(__file__).parent.parent / "frozen/0.1/data.txt"
TASKS = Path(lm_eval.__file__).parent / "tasks"
PLAIN_TASK = """
output_type: multiple_choice
doc_to_text: "{{question}}"
doc_to_choice: choices
doc_to_target: answer
metric_list: [{metric: acc}, {metric: acc_norm}]
"""
THEIR_TASKS = {"hellaswag": "hellaswag/hellaswag", "arc": "arc/arc_easy", "piqa": "piqa/piqa"}


def made_up(kind, draw):
    """A question as the harness reads it, and as its authors published it."""

    def words():
        return (
            " ".join(draw.choices(["the", "Ferry", "radar", "20", "é", "[title]", "[a b] "], k=3))
            + " x"
        )

    choices, answer = [words() for _ in range(3)], draw.randrange(2)
    if kind == "hellaswag":
        row = {"activity_label": words(), "ctx_a": words(), "ctx_b": "the " + words()}
        row |= {"endings": choices}
        return row | {"label": str(answer)}, row | {"label": answer}
    if kind == "arc":
        row = {"question": words(), "choices": {"text": choices, "label": list("ABC")}}
        listed = [{"text": text, "label": "ABC"[n]} for n, text in enumerate(choices)]
        key = {"answerKey": "ABC"[answer]}
        return row | key, {"question": {"stem": row["question"], "choices": listed}} | key
    if kind == "piqa":
        row = {"goal": words(), "sol1": choices[0], "sol2": choices[1]}
        return row | {"label": answer}, row
    row = {"question": words() + draw.choice(["", " ", "\n"]), "choices": choices, "answer": answer}
    return row, row


def write_task(kind, count):
    draw = random.Random(0)
    theirs, published = zip(*(made_up(kind, draw) for _ in range(count)), strict=True)
    for name, rows in ("theirs", theirs), ("valid", published):
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if kind == "piqa":
        Path("valid-labels.lst").write_text("".join(f"{row['label']}\n" for row in theirs))
    start = f"include: {TASKS / THEIR_TASKS[kind]}.yaml" if kind in THEIR_TASKS else PLAIN_TASK
    Path("tasks").mkdir()
    Path("tasks/mine.yaml").write_text(f"""{start}
task: mine
tag: []
dataset_path: json
dataset_name: null
dataset_kwargs: {{data_files: {{test: theirs.jsonl}}, cache_dir: cache}}
training_split: null
validation_split: null
test_split: test
""")


def assert_scores_agree(ours, theirs):
    graded = lm_eval.simple_evaluate(
        "hf",
        {"pretrained": theirs, "trust_remote_code": True, "dtype": "float32"},
        ["mine"],
        task_manager=TaskManager(include_path="tasks", include_defaults=False),
        device="cpu",
        batch_size=8,
    )["results"]["mine"]
    for file in "theirs.jsonl", "valid.jsonl":
        (result,) = tfvk.eval(model=ours, data=file)
        assert result["accuracy"] == pytest.approx(graded["acc,none"])
        assert result["accuracy_norm"] == pytest.approx(graded["acc_norm,none"])


@pytest.mark.parametrize("kind", ["plain", *THEIR_TASKS])
def test_the_harness_gives_an_export_the_same_scores(kind):
    write_task(kind, 200)
    settings = {"preset": "check", "context": 128, "init_std": 0.5}
    tfvk.Model("gated-attention", tokenizer=tokenizer_of("bpe"), **settings).save("saved")
    tfvk.export(model="saved", out="exported")
    assert_scores_agree("saved", "exported")


def test_tensorboard_reads_a_run_that_was_resumed():
    def interrupt(event):
        if event.kind == "step" and event.data["step"] == 3:
            raise KeyboardInterrupt

    Path("data").mkdir()
    for split in "train", "valid", "test":
        Path(f"data/{split}.txt").write_bytes(TEXT.read_bytes()[:999])
    with pytest.raises(KeyboardInterrupt):
        tfvk.train(data="data", preset="check", steps=200, out="run", listener=interrupt)
    (result,) = tfvk.train(out="run", resume=True)
    events = EventAccumulator("run").Reload()
    logged = [json.loads(line) for line in Path("run/log.jsonl").read_text().splitlines()]
    assert [each.step for each in events.Scalars("train/loss")] == list(range(1, 201))
    for tag, wanted in {
        "train/loss": [each["loss"] for each in logged if "loss" in each],
        "valid/loss": [each["loss"] for each in result["validations"]],
        "layers/1/output_rms": [
            each["layers"][1]["output_rms"] for each in logged if "layers" in each
        ],
        "test/bits_per_byte": [result["test"]["bits_per_byte"]],
    }.items():
        assert [each.value for each in events.Scalars(tag)] == pytest.approx(wanted)
