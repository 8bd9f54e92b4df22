"""The examples in the docstrings and the manual run, and print what they say."""

import doctest
import re
from pathlib import Path

import pandas as pd
import pytest

import rankfold as rf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "module",
    [
        rf,
        rf.content,
        rf.comparison,
        rf.datasets.generated,
        rf.plots,
        rf.tuning,
        rf.estimator,
        rf.evaluation,
        rf.featured,
        rf.models,
        rf.ratings,
        rf.serving,
        rf.splits,
    ],
)
def test_docstrings(module):
    failed, attempted = doctest.testmod(module, globs={"rf": rf})
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda p: p.name
)
def test_pages(page, columns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(columns).assign(time=range(12_000)).to_csv("ratings.csv", index=False)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, names)
    assert any(isinstance(value, rf.Ratings) for value in names.values())
