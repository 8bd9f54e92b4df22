"""Builds the C++ library without Python, and runs its own tests."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

import rankfold as rf

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "cpp-tests"


def run(*command, stdin=None):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]  # For CMake and Ninja.
    done = subprocess.run(
        command, env=os.environ | {"PATH": path}, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def _build():
    run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DRANKFOLD_TESTS=ON")
    run("cmake", "--build", BUILD, "--target", "all", "rankfold_example")


def test_the_example_scores_and_recommends_as_python_does(columns, split):
    lines = "".join(f"{u} {i} {r}\n" for u, i, r in zip(*columns.values(), strict=True))
    printed = run(BUILD / "cpp" / "rankfold_example", stdin=lines)
    model = rf.SGD().fit(split[0])
    assert float(printed.split()[1]) == pytest.approx(
        rf.evaluate(model, split[1])["rmse"], abs=1e-6
    )
    assert (
        list(map(int, printed.split()[-5:])) == model.recommend(columns["user"][0], 5)[0].tolist()
    )


def test_the_cpp_suite_passes():
    assert "100% tests passed" in run("ctest", "--test-dir", BUILD, "--output-on-failure")
