import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tfvk import _commands

TESTS = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "TFVK_CACHE_DIR" not in os.environ:
        monkeypatch.setenv("TFVK_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True)
def result_keys_are_listed(monkeypatch):
    """Every result of every test is held against the table that the reference is made from."""
    run = _commands._run

    def checked(call, desc):
        results = run(call, desc)
        rows = _commands.DESCRIPTIONS[desc.name.decode()]["results"]
        listed = {key for row in rows for key in row["keys"].split("|")}
        found = {re.sub("_(interval|conclusion)$", "", key) for each in results for key in each}
        assert desc.name == b"report" or not found - listed
        return results

    monkeypatch.setattr(_commands, "_run", checked)


@pytest.fixture
def parity():
    return TESTS / "parity"


@pytest.fixture
def text_file():
    return TESTS / "frozen/0.1/data.txt"


@pytest.fixture
def command():
    """Runs the package's own `tfvk` command."""

    def run(*words):
        return subprocess.run(
            [sys.executable, "-B", "-m", "tfvk", *words], capture_output=True, text=True
        )

    return run


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A job that a shell starts in the background inherits SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
