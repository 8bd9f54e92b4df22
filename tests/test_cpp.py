"""Builds the C++ library without Python: inside another project, then as an installed package."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from helpers import MODELS, arrays, same_bits
from numpy.testing import assert_array_equal

import rankfold as rf

ROOT = Path(__file__).parents[1]
HOST = ROOT / "tests" / "host"
BUILD = ROOT / "build" / "cpp-host"


def run(*command, stdin=None):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]  # For CMake and Ninja.
    done = subprocess.run(
        command, env=os.environ | {"PATH": path}, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def configure(source, build, *settings):
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", *(f"-D{text}" for text in settings))


def lines(*columns):
    return "".join(" ".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def assert_prints(text, items, scores):
    assert text.split()[::2] == list(map(str, items))
    assert_array_equal(np.array(text.split()[1::2], np.float32), scores)


@pytest.fixture(scope="module")
def build():
    switches = (
        f"{name}=ON" for name in ("RANKFOLD_TESTS", "RANKFOLD_INSTALL", "CMAKE_UNITY_BUILD")
    )
    configure(HOST, BUILD, "CMAKE_BUILD_TYPE=Release", *switches)
    run("cmake", "--build", BUILD)
    return BUILD


@pytest.fixture(scope="module")
def app(build, tmp_path_factory):
    """The example, built outside the source tree against an installed copy that has been moved."""
    outside = tmp_path_factory.mktemp("outside")
    run("cmake", "--install", build, "--prefix", outside / "first")
    prefix = (outside / "first").rename(outside / "prefix")
    assert not any(str(ROOT) in file.read_text() for file in prefix.rglob("*.cmake"))
    source = shutil.copytree(ROOT / "cpp" / "examples", outside / "app")
    configure(source, outside / "build", f"CMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", outside / "build")
    return outside / "build" / "rankfold_example"


def test_the_cpp_suite_passes(build):
    printed = run("ctest", "--test-dir", build / "rankfold", "--output-on-failure")
    assert "100% tests passed" in printed


def test_an_app_with_the_source_in_a_subdirectory_runs(build, columns, tmp_path):
    run(build / "app" / "rankfold_example", "fit", tmp_path / "m", stdin=lines(*columns.values()))
    assert same_bits(rf.load(tmp_path / "m"), rf.SGD().fit(columns))


def test_a_host_gets_fast_code_and_nothing_to_install(tmp_path):
    configure(HOST, tmp_path / "host", "CMAKE_EXPORT_COMPILE_COMMANDS=ON")
    for unit in json.loads((tmp_path / "host" / "compile_commands.json").read_text()):
        assert ("-O3" in unit["command"]) == (not unit["file"].endswith("app.cpp"))
    assert "RANKFOLD_INSTALL:BOOL=OFF" in (tmp_path / "host" / "CMakeCache.txt").read_text()
    configure(ROOT, tmp_path / "alone")
    assert "RANKFOLD_INSTALL:BOOL=ON" in (tmp_path / "alone" / "CMakeCache.txt").read_text()


def assert_serves_alike(app, path, model, test):
    users, items = [*test["user"], "stranger"], [*test["item"], test["item"][0]]
    printed = run(app, "predict", path, stdin=lines(users, items))
    assert_array_equal(np.array(printed.split(), np.float32), model.predict(users, items))
    for user in (users[0], "stranger"):
        assert_prints(run(app, "recommend", path, str(user)), *model.recommend(user))
    visitor = dict(zip(items[:9], test["rating"], strict=False))
    printed = run(app, "visit", path, stdin=lines(visitor, visitor.values()))
    assert_prints(printed, *model.recommend(ratings=visitor))
    if hasattr(model, "rank"):
        assert_prints(run(app, "similar", path, str(items[0])), *model.similar_items(items[0]))


@pytest.mark.parametrize("kind", MODELS)
def test_cpp_serves_what_python_saved(app, kind, split, tmp_path):
    model = kind().fit(split[0])
    model.save(tmp_path / "m")
    assert_serves_alike(app, tmp_path / "m", model, arrays(split[1]))


def test_python_serves_what_cpp_saved_and_updated(app, split, tmp_path):
    train, test = (arrays(part) for part in split)
    train["item"], test["item"] = ([f"sku{k}" for k in part["item"]] for part in (train, test))
    run(app, "fit", tmp_path / "m", stdin=lines(*train.values()))
    run(app, "update", tmp_path / "m", stdin=lines(*test.values()))
    model = rf.load(tmp_path / "m")
    assert repr(model) == "SGD()"
    assert same_bits(model, rf.SGD().fit(train).update(test))
    assert_serves_alike(app, tmp_path / "m", model, test)
