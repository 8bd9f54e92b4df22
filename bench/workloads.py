"""The data that benchmarks run on, and how they are timed."""

import functools
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import rankfold as rf

WARM_UP_SECONDS = 0.4
DATA = Path(os.environ.get("RANKFOLD_DATA", Path(__file__).parents[2] / "shared" / "data"))
FILES = Path(__file__).parents[1] / "build" / "bench-data"


def generated(settings):
    """Its name, then train and test columns, 90/10. At 10M it has MovieLens 10M's shape."""
    share = settings.ratings / 10_000_000
    items = settings.items or max(round(10_677 * share**0.5), 1000)
    users = settings.users or max(round(69_878 * share), 10)
    columns = rf.datasets.generate(users, items, settings.ratings)
    cut = settings.ratings * 9 // 10
    train = {name: column[:cut] for name, column in columns.items()}
    test = {name: column[cut:] for name, column in columns.items()}
    shape = f", {users:,} x {items:,}" if settings.users or settings.items else ""
    return f"{settings.ratings / 1e6:g}M generated{shape}", train, test


SHAPES = {  # Users, items and training ratings.
    "10M": (69_878, 10_677, 10_000_000),
    "Netflix": (480_189, 17_770, 100_000_000),
    "Sparse": (2_000_000, 1_000_000, 20_000_000),
}
TEST_RATINGS = 1_000_000


def parquet_of(shape):
    """The paths of generated train and test files, which are kept from run to run."""
    paths = [FILES / f"{shape}-{part}.parquet" for part in ("train", "test")]
    if not paths[1].exists():
        FILES.mkdir(parents=True, exist_ok=True)
        users, items, ratings = SHAPES[shape]
        table = pa.table(rf.datasets.generate(users, items, ratings + TEST_RATINGS))
        pq.write_table(table[:ratings], paths[0])
        pq.write_table(table[ratings:], paths[1])
    return paths


def columns_of(path):
    table = pq.read_table(path)
    return {name: table[name].to_numpy() for name in table.column_names}


def movielens_1m():
    frames = [pd.read_csv(DATA / "ml-1m" / f"{part}.csv.gz") for part in ("train", "test")]
    return "MovieLens 1M", *({name: frame[name].to_numpy() for name in frame} for frame in frames)


def both_sizes(settings):
    if DATA.is_dir():
        yield movielens_1m()
    yield generated(settings)


def tune(error_of, start, **grids):
    """The options with the least error, changing one at a time in the order given."""
    error_of = functools.cache(error_of)
    best = dict(start)
    for name, values in grids.items():
        best[name] = min(values, key=lambda value: error_of(**best | {name: value}))
    return best


def fewest_steps(error_of, options):
    """Conjugate-gradient steps: as few as come within 0.1% of the error of the usual three."""
    usual = error_of(**options, steps=3)
    near = (n for n in (1, 2) if error_of(**options, steps=n) <= usual + 0.001 * abs(usual))
    return next(near, 3)


def race(repeats, *jobs):
    """The median seconds and the results of each job. They take turns, to share any drift.

    A short job first runs untimed for a while. That outlasts the spinning threads of the job
    before it, and brings idle cores up to speed.
    """
    seconds = [[] for _ in jobs]
    results = [[] for _ in jobs]
    for _ in range(repeats):
        for k, job in enumerate(jobs):
            warm_at = time.perf_counter() + WARM_UP_SECONDS
            while True:
                start = time.perf_counter()
                result = job()
                elapsed = time.perf_counter() - start
                if start >= warm_at or elapsed > 2 * WARM_UP_SECONDS:
                    break
            seconds[k].append(elapsed)
            results[k].append(result)
    return [(statistics.median(times), made) for times, made in zip(seconds, results, strict=True)]


def apart(function, *arguments):
    """In a process of its own. LIBMF's package never frees its copy of the ratings."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
        return fresh.submit(function, *arguments).result()


def rmse(predictions, ratings):
    return float(np.sqrt(np.mean((np.asarray(predictions, np.float64) - ratings) ** 2)))
