import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "TFVK_CACHE_DIR" not in os.environ:
        monkeypatch.setenv("TFVK_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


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
