"""Runs the manual's Python blocks, each page's as one program, and then the tests that they define."""

import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [it for it in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if "```python" in it.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_run(python, tmp_path, page):
    code = "".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
    if "import torch" in code:
        pytest.importorskip("torch")
    (tmp_path / "test_page.py").write_text(code + "def test_it_ran(): pass")
    python("import pytest; raise SystemExit(pytest.main(['-p', 'kjit.pytest_plugin', '-k', 'not gpu']))")
