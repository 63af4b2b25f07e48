"""`compare`, and what it shares with `sweep`."""

import json
from pathlib import Path

import pytest

import tfvk
from tfvk import ops, standard

SMALL = {"preset": "check", "tokenizer": "word", "layers": 1, "eval_tokens": 120, "out": "out"}
QUICK = SMALL | {"steps": 4, "lr": 0.01, "no_check": True}


@tfvk.block
def blind(x, layer):
    return 1e-6 * standard.layer(x, layer)


@tfvk.block
def leaky(x, layer):
    return standard.layer(x, layer) + ops.token_mean(x)


def runs():
    return sorted(Path("out/runs").iterdir())


def test_each_block_gets_its_verdict_and_a_second_call_trains_nothing(text_file):
    blocks = ["standard", "standard:bias=true", blind]
    options = SMALL | {"data": text_file, "block": blocks, "steps": 24, "lr": [2e-3, 4e-3]}
    results = tfvk.compare(**options)
    baseline, twin, worse = results
    assert "verdict" not in baseline and baseline["config"]["init_std"] > 0.1
    assert (twin["verdict"], twin["difference"], twin["seeds"]) == ("same", 0, 3)
    assert worse["verdict"] == "worse"
    assert 0 < worse["difference_interval"][0] < worse["difference"]
    assert baseline["lr"] > 4e-3 and max(rate["lr"] for rate in baseline["rates"]) > baseline["lr"]
    assert [run["seed"] for run in twin["runs"]] == [1, 2, 3]
    page = Path("out/compare.html").read_text()
    for words in ("blind is worse than standard", "against tokens", "against rate", "output_rms"):
        assert words in page

    steps = []
    again = tfvk.compare(**options, listener=lambda event: steps.append(event.kind == "step"))
    assert again == results == tfvk.report("out") and not any(steps)


@pytest.mark.parametrize("command", [tfvk.compare, tfvk.sweep, tfvk.train])
def test_a_block_that_leaks_is_refused(text_file, command):
    blocks = leaky if command is tfvk.train else ["standard", leaky]
    with pytest.raises(tfvk.ResultError, match="leaky fails the check 'causal'"):
        command(data=text_file, block=blocks, steps=1, **SMALL)
    assert not Path("out").exists()


@pytest.mark.parametrize(("name", "length"), [(None, 80), ("pairs.tsv", 16)])
def test_a_leak_at_the_run_s_own_length_is_refused(text_file, name, length):
    @tfvk.block
    def sly(x, layer):
        return standard.layer(x, layer) + (ops.token_mean(x) if x.shape[1] == length else 0)

    Path("pairs.tsv").write_text("a b c d e f\tg h i j k l m\n" * 40)
    options = {"preset": "check", "tokenizer": "word", "layers": 1, "context": 80, "steps": 1}
    with pytest.raises(tfvk.ResultError, match=f"sly fails the check 'causal'.* a row of {length}"):
        tfvk.compare(data=name or text_file, block=["standard", sly], **options)


def test_a_block_with_wrong_gradients_is_refused(text_file):
    @tfvk.block
    def wrong(x, layer):
        return ops.Operation("twice", lambda x: 2 * x, backward=lambda dy, x: 3 * dy)(x)

    with pytest.raises(tfvk.ResultError, match="fails the check 'gradients'"):
        tfvk.compare(data=text_file, block=["standard", wrong], steps=1, **SMALL)


def test_widths_are_solved_at_each_size(text_file):
    @tfvk.block
    def no_ffn(x, layer):
        return x + standard.attention(x, layer)

    blocks = ["standard", "simplified", "standard:activation=swiglu,layers=3"]
    results = tfvk.compare(data=text_file, block=blocks, d_model=[32, 48], seeds=1, **QUICK)
    assert [each["size"] for each in results] == [0, 0, 0, 1, 1, 1]
    for index, each in enumerate(results):
        assert each["parameters"] == pytest.approx(results[index // 3 * 3]["parameters"], rel=0.01)
        assert each.get("verdict", "inconclusive") == "inconclusive"
    assert "loss against compute" in results.report("html")
    with pytest.raises(tfvk.InputError, match="no d_ff or d_model gives block no_ffn"):
        tfvk.compare(data=text_file, block=["standard", no_ffn], **QUICK)


@pytest.mark.parametrize("equal", ["tokens", "flops", "time"])
def test_each_gets_the_same_budget(text_file, equal):
    options = QUICK | {"block": ["standard", "standard:layers=3"], "steps": 40, "seeds": 1}
    base, deep = tfvk.compare(data=text_file, equal=equal, **options)
    assert base["steps"] == 40 and deep["config"]["d_ff"] == base["config"]["d_ff"]
    assert deep["runs"][0]["recipe"]["warmup"] == str(deep["steps"] // 10)
    if equal == "time":
        speedup = json.loads(Path("out/budget.json").read_text())["times"][1]["speedup"]
        assert deep["steps"] == pytest.approx(40 * speedup, abs=0.51)
    else:
        key = "steps" if equal == "tokens" else "flops"
        assert deep[key] == pytest.approx(base[key], rel=0.04)


@pytest.mark.parametrize("search", ["random", "bayes"])
def test_a_search_tries_as_many_as_asked_of_any_lists_and_ranges(text_file, search):
    space = {"block": "simplified:ffn_gain=0.1..0.9,variant=sas,sas-p", "weight_decay": [0, 0.1]}
    (result,) = tfvk.sweep(data=text_file, search=search, trials=6, seeds=1, **QUICK | space)
    tried = [rate["values"] for rate in result["rates"]]
    assert len(tried) == len(runs()) == 6 and len({each["ffn_gain"] for each in tried}) > 1
    assert all(set(each) == {"ffn_gain", "variant", "weight-decay"} for each in tried)
    assert result["mean"] == min(rate["mean"] for rate in result["rates"])


def test_a_hopeless_run_stops_and_is_finished_if_it_is_wanted_after_all(text_file):
    options = QUICK | {"data": text_file, "block": "standard", "steps": 24, "seeds": 1}
    (result,) = tfvk.sweep(**options | {"lr": [1e-2, 1e-6], "search": "grid"})
    hopeless = result["rates"][1]["runs"][0]
    assert hopeless["status"] == "stopped" and hopeless["steps"] < 24
    assert tfvk.sweep(**options | {"lr": 1e-6})[0]["runs"][0]["steps"] == 24


def test_several_devices_share_the_runs_and_give_what_one_does(text_file):
    options = QUICK | {"data": text_file, "block": ["standard", blind], "seeds": 3}
    alone = tfvk.sweep(**options | {"out": "alone"})
    index = alone[0]["device"]["index"]
    shared = tfvk.sweep(**options, device=[index, index])
    assert [each["mean"] for each in shared] == [each["mean"] for each in alone]


def test_a_sweep_follows_the_weights_of_its_model(text_file):
    def mean_from(seed):
        tfvk.Model(preset="check", vocab=256, seed=seed).save("start")
        options = {"steps": 1, "lr": 1e-3, "seeds": 1, "eval_tokens": 50, "out": "out"}
        return tfvk.sweep(data=text_file, model="start", **options)[0]["mean"]

    assert mean_from(1) != mean_from(2)


@pytest.mark.parametrize("damage", ["", "{}", '{"status": "ok"}'])
def test_a_damaged_result_is_made_again(text_file, damage):
    options = QUICK | {"data": text_file, "block": "standard", "seeds": 1}
    (before,) = tfvk.sweep(**options)
    (runs()[0] / "result.json").write_text(damage)
    with pytest.warns(RuntimeWarning, match="is damaged"):
        assert tfvk.sweep(**options)[0]["mean"] == before["mean"]


def test_a_sweep_in_which_all_diverge_fails_and_keeps_its_results(text_file):
    options = QUICK | {"lr": 1000, "weight_decay": 1000, "steps": 20, "seeds": 1}
    with pytest.raises(tfvk.ResultError, match="every model diverged") as failure:
        tfvk.sweep(data=text_file, block="standard", **options)
    assert failure.value.results[0]["runs"][0]["status"] == "diverged"
    assert "diverged at every rate" in tfvk.report("out").report()


@pytest.mark.parametrize("flags", [{"lr": "0,001"}, {"d_model": "1,024"}])
def test_a_comma_in_a_number_is_not_taken_for_a_list(text_file, flags):
    with pytest.raises(tfvk.InputError, match="would be a list"):
        tfvk.sweep(data=text_file, **QUICK | flags)


@pytest.mark.parametrize(
    ("given", "is_doubtful"),
    [
        ({"block": "standard", "d_ff": "1,536"}, True),
        ({"block": "simplified:ffn_gain=0,5"}, True),
        ({"block": "standard", "d_ff": "64,128"}, False),
        ({"block": "simplified:ffn_gain=0,0.5"}, False),
    ],
)
def test_a_list_that_could_be_one_number_gets_a_warning(given, is_doubtful):
    heard = []
    assert len(tfvk.params(**given, listener=heard.append)) == 2
    assert sum("two values" in event.data for event in heard) == is_doubtful


def edited(beyond_one_token=1.0, in_backward=1.0):
    half = ops.Operation("half", lambda x: x * 0.5, lambda dy, x: dy * 0.5 * in_backward)

    @tfvk.block(name="mine")
    def mine(x, layer):
        gain = beyond_one_token if x.shape[1] > 1 else 1.0
        return standard.layer(x, layer, activate=lambda up: half(up) * gain)

    return mine


def test_an_edited_block_gets_runs_of_its_own(text_file):
    for count, block in [(1, edited()), (1, edited()), (2, edited(2.0)), (3, edited(1.0, 2.0))]:
        tfvk.sweep(data=text_file, block=block, seeds=1, **QUICK)
        assert len(runs()) == count


def test_blocks_with_other_contexts_get_the_same_tokens(text_file):
    blocks = [f"standard:context={context}" for context in (16, 4, 48)]
    results = tfvk.compare(data=text_file, block=blocks, batch=4, seeds=1, **QUICK)
    assert [each["steps"] * each["step_tokens"] for each in results] == [256, 256, 240]
    assert (results[1]["differs_in"]["context"], results[1]["differs_in"]["batch"]) == (
        [16, 4],
        [4, 16],
    )
    assert "context 4 against 16" in Path("out/compare.html").read_text()


def test_both_blocks_are_named_if_both_rates_are_at_the_edge(text_file):
    blocks = ["standard", "standard:norm=rms"]
    tfvk.compare(data=text_file, block=blocks, seeds=1, **QUICK | {"lr": [1e-6, 2e-6]})
    assert "both standard:norm=rms and standard are at" in Path("out/compare.html").read_text()
