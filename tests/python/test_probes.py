"""Generated tasks, through the commands."""

import pytest

import tfvk

PROBE = {"preset": "probe", "out": "run", "batch": 32}


def test_copying_is_learnt_and_eval_scores_as_train_did():
    (trained,) = tfvk.train(data="probe:copy", steps=500, lr=5e-3, **PROBE)
    (scored,) = tfvk.eval(model="run/best", data="probe:copy")
    assert scored["accuracy"] > 0.9
    assert scored["accuracy"] == pytest.approx(trained["test"]["accuracy"], abs=1e-3)
    assert scored["gen"]["loss"] == pytest.approx(trained["gen"]["loss"], rel=1e-4)
    with pytest.raises(tfvk.Error, match='one token for "32"'):
        tfvk.eval(model="run/best", data="probe:recall")


def test_a_run_on_a_probe_resumes():
    tfvk.train(data="probe:parity", steps=2, **PROBE)
    (result,) = tfvk.train(resume=True, out="run", steps=4)
    assert (result["steps"], result["recipe"]["data"]) == (4, "probe:parity")


def test_a_sweep_gives_accuracy():
    (result,) = tfvk.sweep(
        data="probe:parity", block="standard", steps=2, seeds=2, lr=1e-3, **PROBE
    )
    each = [run["gen"]["accuracy"] for run in result["runs"]]
    assert result["gen_accuracy"] == pytest.approx(sum(each) / 2)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"data": "probe:recal"}, "recall"),
        ({"data": "probe:copy", "format": "csv"}, "`format`"),
        ({"data": "probe:copy", "tokenizer": "char"}, 'one token for "10"'),
        ({"data": "probe:copy", "task": "masked"}, "masked"),
        ({"data": "probe:copy", "context": 16}, "needs 32"),
    ],
)
def test_what_does_not_suit_a_probe_is_refused(given, cause):
    with pytest.raises(tfvk.Error, match=cause):
        tfvk.train(**given, **PROBE)
