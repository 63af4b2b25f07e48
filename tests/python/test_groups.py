"""Parameter groups: what trains each parameter, at which rate, and what that costs."""

import numpy as np
import pytest

import tfvk
from tfvk import ops, standard

SMALL = {"preset": "check", "layers": 1}
RATE = 1e-3


def with_matrix(read=lambda weight: weight, **how):
    @tfvk.block
    def extra(x, layer):
        weight = ops.param("extra", (x.shape[-1], x.shape[-1]), std=0.02, **how)
        return standard.layer(x, layer) + x @ read(weight).T

    return extra


def first_update(block, data, name="layers.0.extra", **options):
    """In units of the rate. AdamW's first step moves every weight by 1."""
    rates = {"lr": RATE, "min_lr": RATE, "weight_decay": 0, "vocab": 256}
    tfvk.train(
        block=block,
        data=data,
        out="run",
        overwrite=True,
        steps=1,
        no_check=True,
        **rates,
        **SMALL,
        **options,
    )
    before, after = tfvk.Model(block, vocab=256, **SMALL), tfvk.Model(block, checkpoint="run/last")
    return abs(after.weights[name] - before.weights[name]) / RATE


def planned(block, **options):
    return tfvk.run(block=block, dry_run=True, **options)[0]


def test_a_rate_is_scaled_and_a_frozen_parameter_stays(text_file):
    assert np.median(first_update(with_matrix(lr_scale=3), text_file)) == pytest.approx(3, rel=0.01)
    assert not first_update(with_matrix(frozen=True), text_file).any()
    tfvk.train(out="run", resume=True, block=with_matrix(frozen=True), steps=2)


def test_muon_takes_a_matrix_that_does_not_decay_and_no_filter(text_file):
    assert np.median(first_update(with_matrix(decay=False), text_file, optimizer="muon")) < 0.3
    of_filter = first_update("canon", text_file, "layers.0.canon.q", optimizer="muon")
    assert np.median(of_filter) == pytest.approx(1, rel=0.01)


def test_muon_takes_no_more_launches_for_more_experts_or_layers():
    def added(block, layers):
        with_muon = planned(block, preset="tiny", layers=layers, optimizer="muon")
        return with_muon["launches"] - planned(block, preset="tiny", layers=layers)["launches"]

    assert added("qwen3_moe:experts=32", 6) <= added("qwen3_moe:experts=8", 2) < 300


@pytest.mark.parametrize(
    ("how", "options", "wanted"),
    [
        ({}, {}, 16),
        ({"frozen": True}, {}, 4),
        ({"read": ops.stop_gradient}, {}, 4),
        ({"decay": False}, {"mode": "infer", "precision": "f16"}, 2),
    ],
)
def test_the_bytes_that_a_parameter_takes(how, options, wanted):
    sizes = {"d_model": 1024, "heads": 8, "layers": 4, "batch": 1, "context": 4, **options}
    extra, plain = planned(with_matrix(**how), **sizes), planned("standard", **sizes)
    added = extra["parameters"] - plain["parameters"]
    assert (extra["peak_device_bytes"] - plain["peak_device_bytes"]) / added == pytest.approx(
        wanted, abs=0.3
    )
