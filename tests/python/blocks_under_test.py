"""Tries a function as a layer."""

import numpy as np

import tfvk

IDS = np.random.default_rng(2).integers(0, 61, (2, 19))


def in_second_layer(function, **settings):
    """Gives the function's input, its result and the weights."""
    block = tfvk.block(name="tried")(lambda x, layer: function(x) if layer.index else 50 * x)
    model = tfvk.Model(block, preset="check", **settings)
    weights = {key.removeprefix("layers.1."): value for key, value in model.weights.items()}
    return model.layer_output(0, IDS).astype(float), model.layer_output(1, IDS), weights


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, atol=2e-5 * np.abs(wanted).max())
