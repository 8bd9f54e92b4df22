"""The examples in the docstrings and the manual run, and print what they say."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import rankfold as rf
from rankfold.cli import main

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


@pytest.fixture
def files(columns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(columns).assign(time=range(12_000)).to_csv("ratings.csv", index=False)
    movies = pd.DataFrame({"movieId": range(120), "title": [f"Film {k % 9}" for k in range(120)]})
    movies.to_csv("movies.csv", index=False)
    movies["movieId"][::2].to_csv("in_stock.csv", index=False)


def pages_with(pattern):
    pages = [page for page in PAGES if re.search(pattern, page.read_text("utf-8"), re.MULTILINE)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("```python")
def test_python_examples(page, files):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert any(isinstance(value, rf.Ratings) for value in names.values())


@pages_with("^rankfold [a-z]+( .*[^.])?$")
def test_shell_examples(page, files):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    for command in re.findall("^rankfold (.*)", blocks, re.MULTILINE):
        assert main(shlex.split(command, comments=True)) == 0


def test_the_reference_has_every_name_and_argument():
    lines = (ROOT / "docs" / "api.md").read_text("utf-8").splitlines()
    calls = {name: getattr(rf, name) for name in rf.__all__}
    for owner in (rf.Estimator, rf.datasets, rf.plots):
        for name, call in inspect.getmembers(owner, inspect.isfunction):
            if name[0] != "_" and (owner is not rf.plots or call.__module__ == owner.__name__):
                calls[name] = call
    for name, call in calls.items():
        mentions = " ".join(line for line in lines if re.search(rf"[`.]{name}\b", line))
        assert mentions, name
        if inspect.isfunction(call) or hasattr(call, "_NAME"):
            arguments = inspect.signature(call).parameters.keys() - {
                "self",
                "seed",
                "threads",
                "progress",
            }
            assert arguments <= set(re.findall(r"\w+", mentions)), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(
            "^#+ (.*)", (page.parent / file if file else page).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [
            "",
            *(re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings),
        ]
