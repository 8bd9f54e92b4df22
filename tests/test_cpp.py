"""Builds the C++ library without Python, and runs its own tests."""

import os
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "cpp-tests"


def run(*command):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]  # For CMake and Ninja.
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_cpp_suite_passes():
    run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DRANKFOLD_TESTS=ON")
    run("cmake", "--build", BUILD)
    assert "100% tests passed" in run("ctest", "--test-dir", BUILD, "--output-on-failure")
