import os
import re
import subprocess
import sys
import textwrap
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest

import rankfold as rf


class _WithText:
    """Gives each item a few words that follow from its id, so that fit needs only ratings."""

    def fit(self, train, validation=None):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rf.RatingsWarning)
            items = (train if isinstance(train, rf.Ratings) else rf.Ratings(train)).items
        codes = {item: zlib.crc32(str(item).encode()) for item in items}
        texts = {item: f"a{code % 5} b{code % 17} c{code % 31}" for item, code in codes.items()}
        return super().fit(train, validation, item_text=texts)


class TwoLevelMF(_WithText, rf.TwoLevelMF):
    pass


class ContentBased(_WithText, rf.ContentBased):
    pass


class TimeSVDpp(rf.TimeSVDpp):
    """Gives each rating a time that follows from its item, unless it has one."""

    def fit(self, train, validation=None):
        table = arrays(train) if isinstance(train, rf.Ratings) else dict(train)
        items, positions = np.unique(np.asarray(table["item"]), return_inverse=True)
        times = np.array([zlib.crc32(str(item).encode()) for item in items])[positions]
        return super().fit({"time": times} | table, validation)


NEIGHBOUR_MODELS = [rf.UserKNN, rf.ItemKNN]
RATING_MODELS = [
    rf.Baseline,
    rf.SGD,
    rf.GradientDescent,
    rf.ALS,
    TwoLevelMF,
    ContentBased,
    *NEIGHBOUR_MODELS,
    rf.SVDpp,
    TimeSVDpp,
    rf.BayesianMF,
]
EVENT_MODELS = [rf.Popular, rf.ImplicitALS, rf.BPR]
MODELS = RATING_MODELS + EVENT_MODELS
VECTOR_MODELS = [kind for kind in MODELS if kind not in NEIGHBOUR_MODELS]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's interfaces")
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX's interfaces")
scores_on_training_pairs = pytest.mark.filterwarnings("ignore::rankfold.LeakWarning")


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
    if isinstance(first, tuple(NEIGHBOUR_MODELS)):
        pairs = first.ratings_
        if not np.array_equal(first.predict(pairs), second.predict(pairs)):
            return False
    return all(map(np.array_equal, parameters(first), parameters(second), strict=True))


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


def _kilobytes_of(measure):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{measure}:\s*(\d+)", status)[1])


def address_space():
    return _kilobytes_of("VmSize") << 10


def resident_memory(*, at_peak=False):
    return _kilobytes_of("VmHWM" if at_peak else "VmRSS") << 10
