"""Short runs from the small pretrained models."""

from pathlib import Path

import numpy as np
import pytest

import tfvk

FAMILIES = sorted(
    each.name for each in (Path(__file__).parent.parent / "parity/families").iterdir()
)
IDS = [[5, 9, 2, 30, 7, 7, 11, 4, 21, 8, 8, 13, 6, 17, 25, 12]]


def tune(**options):
    np.tile(IDS[0], 40).astype("<u2").tofile("ids.bin")
    usual = {"data": "ids.bin", "out": "run", "steps": 4, "batch": 2, "context": 16, "lr": 1e-2}
    return tfvk.train(**usual | options)[0]


def refusal(**options):
    with pytest.raises(tfvk.InputError) as raised:
        tune(**options)
    return str(raised.value)


def logits_of(folder):
    return tfvk.Model(checkpoint=folder, frozen=True).logits(IDS)


def changed_tensors(base, tuned="run/last"):
    before, after = (tfvk.Model(checkpoint=each).weights for each in (base, tuned))
    return {name for name in before if not np.array_equal(before[name], after[name])}
