import json
import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from zetalift.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public():
    folder = Path(__file__).parents[2] / "shared" / "public"
    if not folder.exists():
        pytest.skip("the public data are not here")
    return folder


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Returns its status and its output, parsed if that is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        out = capsys.readouterr().out
        return status, [json.loads(line) for line in out.splitlines()] if "--json" in words else out

    return run
