"""What a comparison gives a paper: scores, a fit against compute, figures and tables."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from test_scores import QUESTIONS, write

import tfvk
from tfvk import ops, standard

QUICK = {"preset": "check", "layers": 1, "lr": 1e-2, "seeds": 2, "steps": 32, "eval_tokens": 200}


@tfvk.block
def tabled(x, layer):
    table = ops.param("table", (9000, x.shape[-1]), std=0.02)
    return standard.layer(x + ops.lookup(table, ops.token_ids()), layer)


def test_a_comparison_is_fit_to_print(text_file):
    blocks = ["standard", tabled]
    baseline, rival = tfvk.compare(
        block=blocks, data=text_file, equal="layer-parameters", score=write(QUESTIONS), **QUICK
    )
    assert rival["config"]["d_ff"] == baseline["config"]["d_ff"]
    scores = [
        tfvk.eval(model=f"{run['out']}/best", block=tabled, data="questions.jsonl")[0]
        for run in rival["runs"]
    ]
    for key in "accuracy", "accuracy_norm":
        assert rival[key] == pytest.approx(np.mean([each[key] for each in scores]))
        assert rival[f"{key}_difference"] == pytest.approx(rival[key] - baseline[key])
    assert rival["bits_per_byte"] == pytest.approx(rival["mean"] / np.log(2))
    assert len(rival["runs"][0]["validations"]) == 16

    page = Path("compare/compare.html").read_text()
    for words in "--equal layer-parameters", "context is 19", "tokenizer is byte", "3 rows in a":
        assert words in page
    assert str(text_file.parent) not in page
    curves, *_, layers = map(ElementTree.parse, sorted(Path("compare/figures").iterdir()))
    assert len(re.findall("[ML]", curves.find("*[@class='band s1']").get("d"))) == 32
    assert [each.text for each in layers.findall("*[@text-anchor='middle']")] == ["0", "1", "layer"]
    assert "block & verdict & difference" in Path("compare/compare.tex").read_text()


def test_loss_is_fitted_against_compute(text_file):
    options = QUICK | {"block": ["standard", "gated-attention"], "data": text_file, "seeds": 1}
    results = tfvk.compare(**options, equal="tokens", d_model=[8, 16, 32])
    (slope, start), own = (
        np.polyfit(*np.log([[r["flops"], r["mean"]] for r in results[first::2]]).T, 1)
        for first in (0, 1)
    )
    largest = np.log(results[-1]["flops"])
    wanted = np.exp((np.polyval(own, largest) - start) / slope - largest)
    assert results[-1]["fit"]["compute_ratio"] == pytest.approx(wanted)
    assert results[-2]["fit"]["exponent"] == pytest.approx(slope)
    low, high = results[-1]["fit"]["compute_ratio_interval"]
    assert low < wanted < high
    assert f"would need {wanted:.3g} times" in Path("compare/compare.html").read_text()
    tfvk.compare(**options, equal="tokens", d_model=[8, 16])
    assert "too few sizes" in Path("compare/compare.html").read_text()


def test_parameters_are_plotted_and_names_stay_text_in_latex(command):
    counted = command(
        "params", "--block", "standard", "--layers", "1..3", "--d-model", "24,48", "--json"
    )
    file = json.loads(counted.stdout)
    file["results"][0]["spec"] = "[a]_\\input{x}%"
    Path("params.json").write_text(json.dumps(file))
    tfvk.report("params.json", out="params.tex", figures="figures")
    assert r"{[}a]\_\textbackslash{}input\{x\}\% & 1 & 24" in Path("params.tex").read_text()
    figure = ElementTree.parse("figures/01-parameters-against-layers.svg")
    for series in "s0", "s1":
        assert figure.find(f"*[@class='line {series}']").get("d").count("L") == 2


def test_a_sweep_says_which_setting_it_is_on_and_a_run_its_perplexity(text_file):
    heard = []
    options = QUICK | {"layers": [1, 2], "seeds": 1, "steps": 2}
    results = tfvk.sweep(data=text_file, listener=heard.append, **options)
    assert any("layers=2" in each.data for each in heard if each.kind == "progress")
    run = results[0]["runs"][0]
    tfvk.report(run["out"], out="run.html")
    assert f"perplexity of {run['valid_perplexity']:.2f}" in Path("run.html").read_text()
