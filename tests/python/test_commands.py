import html
import inspect
import json
import os
import signal
from pathlib import Path

import pytest

import tfvk
from tfvk._commands import DESCRIPTIONS

SMALL = {"preset": "check", "layers": 1, "tokenizer": "word"}


def test_params_counts_the_published_models():
    assert tfvk.params(block="simplified", preset="gpt2")[0]["parameters"] == 110_837_450
    assert tfvk.params(block="standard", preset="gpt2")[0]["parameters"] == 124_439_808


def test_every_command_is_a_function_with_its_flags_as_keywords():
    for name in DESCRIPTIONS:
        assert getattr(tfvk, name).__name__ == name
        assert name in tfvk.__all__
    assert {"d_model", "min_lr", "progress"} <= inspect.signature(tfvk.train).parameters.keys()
    assert "min_lr=" in tfvk.train.__doc__


def test_a_function_returns_what_the_command_prints(command):
    flags = "--block standard --block simplified --layers 1,2,3 --bias false --tensors"
    printed = json.loads(command("params", *flags.split(), "--json").stdout)
    results = tfvk.params(
        block=["standard", "simplified"], layers=range(1, 4), bias=False, tensors=True, heads=None
    )
    assert len(results) == 6
    assert results == printed["results"]
    assert json.loads(results.json) == printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"d_modle": 64}, "d_modle"),
        ({"d_model": 0}, "`d_model`"),
        ({"layers": 1.5}, "`layers`"),
        ({"layers": True}, "`layers`"),
        ({"layers": []}, "`layers`"),
        ({"tensors": "no"}, "`tensors`"),
        ({"block": "absent"}, "absent"),
        ({"block": "standard\0.so"}, "zero character"),
    ],
)
def test_bad_input_is_refused_by_its_keyword(options, message):
    with pytest.raises(tfvk.InputError, match=message) as caught:
        tfvk.params(**options)
    assert "--" not in str(caught.value)


def test_each_kind_of_failure_has_its_exception():
    with pytest.raises(tfvk.OutOfMemoryError):
        tfvk.run(preset="gpt2", layers=1000, d_model=6144, steps=1)
    with pytest.raises(tfvk.ResultError, match="diverged"):
        tfvk.run(preset="check", block="standard", vocab=256, lr=1000, weight_decay=1000, steps=20)


def test_a_run_is_trained_scored_and_sampled(text_file):
    events = []
    (trained,) = tfvk.train(
        data=text_file, out=Path("run"), steps=30, lr=1e-2, listener=events.append, **SMALL
    )
    steps = [event.data for event in events if event.kind == "step"]
    assert [step["step"] for step in steps] == list(range(1, 31))
    assert steps[-1]["loss"] == trained["loss_last"] < steps[0]["loss"] - 0.5
    assert tfvk.eval(model="run/best", data=text_file)[0]["loss"] < steps[0]["loss"] - 0.5
    (generated,) = tfvk.generate(model="run/best", prompt="the cat", max_tokens=5, temperature=0)
    with tfvk.Model(checkpoint="run/best") as model:
        assert model.generate("the cat", max_tokens=5, temperature=0) == generated["text"]


def test_ctrl_c_stops_training_after_a_save(text_file):
    def interrupt(event):
        if event.kind == "step" and event.data["step"] == 3:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        tfvk.train(data=text_file, out="run", steps=100_000, listener=interrupt, **SMALL)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert 3 <= json.loads(Path("run/last/training.json").read_text())["step"] < 10
    assert tfvk.train(out="run", resume=True, steps=12)[0]["steps"] == 12


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (tfvk.run, {"steps": 10_000_000}),
        (tfvk.bench, {"seconds": 3000}),
    ],
)
def test_ctrl_c_stops_a_call_that_has_no_listener(function, options):
    usual = signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        with pytest.raises(KeyboardInterrupt):
            function(preset="check", block="standard", vocab=256, **options)
    finally:
        signal.signal(signal.SIGALRM, usual)


def test_an_exception_in_a_listener_stops_the_call():
    def listener(event):
        raise LookupError(event.kind)

    with pytest.raises(LookupError):
        tfvk.run(preset="check", block="standard", vocab=256, steps=1_000_000, listener=listener)


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_shows_when_asked_and_never_in_a_pipe_unasked(capfd, progress):
    tfvk.run(preset="check", block="standard", vocab=256, steps=3, progress=progress)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert ("|" in printed.err) == bool(progress)


def test_a_report_displays_in_a_notebook(text_file):
    results = tfvk.report(text_file.parent / "results/bench.json")
    page = results.report("html")
    assert "<svg" in page
    assert html.escape(page) in results._repr_html_()
    results.save("again.json")
    assert tfvk.report("again.json").report("csv") == results.report("csv")


def test_other_results_display_as_a_table_in_which_text_stays_text():
    Path("<b>.txt").write_text("ab")
    shown = tfvk.tokenize("<b>.txt")._repr_html_()
    assert "<table" in shown
    assert "<b>.txt" in html.unescape(shown)
    assert "<b>" not in shown
