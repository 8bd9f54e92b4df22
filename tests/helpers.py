import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import rankfold as rf

RATING_MODELS = [rf.Baseline, rf.SGD, rf.GradientDescent, rf.ALS]
EVENT_MODELS = [rf.Popular, rf.ImplicitALS, rf.BPR]
MODELS = RATING_MODELS + EVENT_MODELS


def taking(option):
    """Runs a test on the models that have this option."""
    return pytest.mark.parametrize("kind", [kind for kind in MODELS if hasattr(kind, option)])


def make(kind, **options):
    """A model with those of the options that apply to it."""
    return kind(**{name: value for name, value in options.items() if hasattr(kind, name)})


def rows(ratings):
    return [tuple(row.values()) for row in ratings.to_arrow().to_pylist()]


def arrays(ratings):
    table = ratings.to_arrow()
    return {name: table[name].to_numpy() for name in table.column_names}


def parameters(model):
    return model.user_factors_, model.item_factors_, model.user_biases_, model.item_biases_


def same_bits(first, second):
    return all(map(np.array_equal, parameters(first), parameters(second)))


def run_python(code, **environment):
    """What a fresh interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
