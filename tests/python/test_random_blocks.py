"""Random blocks have right gradients, are causal, and decode as they train."""

import os
import random

import pytest
from random_blocks import random_block

import tfvk

SEEDS = int(os.environ.get("TFVK_RANDOM_BLOCKS", "4"))


@pytest.mark.parametrize("seed", range(100, 100 + SEEDS))
def test_a_random_block_passes_check(seed):
    (result,) = tfvk.check(block=random_block(random.Random(seed), True), context=19, layers=1)
    assert [each["fault"] for each in result["checks"] if not each["passed"]] == []
