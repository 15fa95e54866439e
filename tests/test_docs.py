"""Runs the Python examples in the docs, whose own assertions are the checks."""

import re
import shutil

import pytest
from samples import ROOT


@pytest.mark.parametrize("page", ["python", "pyscf", "ase", "psi4"])
def test_examples(page, monkeypatch, tmp_path):
    if page == "psi4" and not shutil.which("psi4"):
        pytest.skip("Psi4 is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S))
    assert "assert " in code
    exec(code, {})


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data" / "README.md"):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
