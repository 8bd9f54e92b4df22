import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import rankfold as rf

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
os.environ["MPLBACKEND"] = "agg"
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts out deaf to it.


@pytest.fixture(scope="session")
def data():
    """The folder of real ratings, which may not be redistributed."""
    folder = Path(os.environ.get("RANKFOLD_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real ratings at {folder}: set RANKFOLD_DATA")
    return folder


@pytest.fixture(scope="session")
def columns():
    return rf.datasets.generate(users=300, items=120, ratings=12_000, noise=0.4)


@pytest.fixture(scope="session")
def split(columns):
    return rf.split_random(columns, test=0.2)


@pytest.fixture(scope="session")
def large():
    """Enough ratings for every loop to be cut into several tasks."""
    return rf.datasets.generate(users=9000, items=2000, ratings=400_000)
