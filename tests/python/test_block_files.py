"""Blocks in files, as the package's command loads them."""

import json
from pathlib import Path

import pytest

import tfvk

HEAD = "import tfvk\n@tfvk.block\ndef mine(x, layer):\n"


def test_a_new_block_is_checked_trained_resumed_and_sampled(command, text_file):
    assert command("new", "mine", "--python").returncode == 0
    assert command("check", "--block", "mine.py:init_std=0.05").returncode == 0
    train = ["train", "--block", "mine.py", "--out", "run"]
    small = ["--data", str(text_file), "--tokenizer", "word", "--preset", "check"]
    assert command(*train, *small, "--steps", "2").returncode == 0
    assert json.loads(command(*train, "--resume", "--steps", "4", "--json").stdout)["results"]
    generate = ["generate", "--model", "run/best", "--prompt", "the cat", "--max-tokens", "2"]
    assert "the cat" in command(*generate, "--block", "mine.py").stdout

    # A checkpoint names its block, and never has a file run.
    alone = command(*generate)
    assert alone.returncode == 2
    assert "mine" in alone.stderr


def test_new_overwrites_nothing(command):
    Path("mine.py").write_text("kept")
    assert command("new", "mine", "--python").returncode == 2
    assert Path("mine.py").read_text() == "kept"


def test_a_sweep_runs_a_block_again_only_when_it_has_changed(text_file):
    def runs_after_sweeping(factor):
        Path("mine.py").write_text(f"{HEAD}    return x + {factor} * tfvk.ops.dense('ffn', x, 32)")
        small = {"preset": "check", "tokenizer": "word", "steps": 2, "seeds": 1, "lr": 1e-3}
        tfvk.sweep(block="mine.py", data=text_file, out="sweep", **small)
        return len(list(Path("sweep/runs").iterdir()))

    assert [runs_after_sweeping(factor) for factor in (0.5, 0.5, 0.25)] == [1, 1, 2]


def test_a_file_imports_its_neighbours_and_may_be_saved_as_windows_does():
    folder = Path("my blocks é")
    folder.mkdir()
    (folder / "parts_of_mine.py").write_text("WIDTH = 32")
    source = f"import parts_of_mine as p\n{HEAD}    return tfvk.ops.dense('a', x, p.WIDTH)\n"
    (folder / "mine.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    (result,) = tfvk.params(block=folder / "mine.py", preset="check", layers=1)
    assert result["layer_parameters"] == [32 * 33]


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (HEAD + "    return x * gian", ['mine.py", line 4', "NameError", "gian"]),
        (HEAD + "    return x + x[..., :5]", ['mine.py", line 4', "5]"]),
        (HEAD + "    return (", ['mine.py", line 4', "SyntaxError"]),
        ("import tfvk", ["mine.py", "defines 0"]),
        (None, ["mine.py", "no such file"]),
    ],
)
def test_the_command_shows_a_fault_with_the_users_own_lines(command, source, wanted):
    if source:
        Path("mine.py").write_text(source)
    done = command("params", "--block", "mine.py")
    assert done.returncode == 2
    for text in wanted:
        assert text in done.stderr
    assert "_block.py" not in done.stderr
