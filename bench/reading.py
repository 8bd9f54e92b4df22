"""From a file or a frame to a sparse matrix, beside pandas and SciPy; and whole processes."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from workloads import DATA, movielens_1m, race

import rankfold as rf

OURS = """
import sys, rankfold as rf
print(rf.cross_validate(rf.SGD(), rf.read_ratings(sys.argv[1]), folds=5)["rmse"].mean())
"""
SURPRISE = """
import sys, surprise
reader = surprise.Reader(line_format="user item rating", sep=",", skip_lines=1)
data = surprise.Dataset.load_from_file(sys.argv[1], reader)
scores = surprise.model_selection.cross_validate(
    surprise.SVD(random_state=0), data, cv=5, n_jobs=int(sys.argv[2])
)
print(scores["test_rmse"].mean())
"""


def to_matrix(frame):
    users, items = pd.factorize(frame["user"])[0], pd.factorize(frame["item"])[0]
    return scipy.sparse.csr_array((frame["rating"].to_numpy(np.float32), (users, items))).nnz


def frames(settings):
    """In random row order. Long ids are like Amazon's."""
    share = settings.ratings / 10_000_000
    users, items = max(round(69_878 * share), 10), max(round(10_677 * share**0.5), 1000)
    frame = pd.DataFrame(rf.datasets.generate(users, items, settings.ratings))
    yield "integers", frame
    for name, user, item in (
        ("short strings", "u{}", "i{}"),
        ("long strings", "A{:013X}", "B{:09X}"),
    ):
        scatter = 1 if name == "short strings" else 2_654_435
        spelled = {
            role: pd.Series([form.format(k * scatter) for k in range(count)])
            .take(frame[role])
            .array
            for role, form, count in (("user", user, users), ("item", item, items))
        }
        yield name, frame.assign(**spelled)


def against_pandas(settings):
    for ids, frame in frames(settings):
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(text := Path(folder, "r.csv"), index=False)
            frame.to_parquet(parquet := Path(folder, "r.parquet"))
            by_arrow = partial(pd.read_csv, text, engine="pyarrow")
            sources = {
                "CSV": (partial(rf.read_ratings, text), partial(pd.read_csv, text), by_arrow),
                "Parquet": (partial(rf.read_ratings, parquet), partial(pd.read_parquet, parquet)),
            }
            kinds = {"frame": None}
            if ids == "short strings":
                kinds |= {"frame of objects": object, "frame of categories": "category"}
            for source, kind in kinds.items():
                held = frame.astype({"user": kind, "item": kind}) if kind else frame
                sources[source] = (partial(rf.Ratings, held), lambda held=held: held)
            for source, (ours, *readers) in sources.items():
                peers = [lambda read=read: to_matrix(read()) for read in readers]
                timed = race(settings.repeats, lambda ours=ours: len(ours()), *peers)
                assert {count for _, counts in timed for count in counts} == {len(frame)}
                (seconds, _), *others = timed
                shown = [f"{theirs:.2f} s, {theirs / seconds:.1f}x" for theirs, _ in others]
                yield {
                    "Source": source,
                    "Ids": ids,
                    "rankfold": f"{seconds:.2f} s",
                    "pandas and SciPy": shown[0],
                    'With `engine="pyarrow"`': "".join(shown[1:]),
                }


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def import_seconds(module):
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return float(python(code))


def processes(settings):
    pairs = [tuple(map(import_seconds, ("rankfold", "numpy"))) for _ in range(31)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield {
        "Job": "`import`, beside NumPy's",
        "rankfold": f"{ours * 1e3:.0f} ms",
        "Peer": f"{theirs * 1e3:.0f} ms",
        "Ratio": f"{ours / theirs:.2f} of its time",
    }
    if not DATA.is_dir():
        return
    _, *parts = movielens_1m()
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(map(pd.DataFrame, parts)).to_csv(path := Path(folder, "r.csv"), index=False)
        peers = {jobs: partial(python, SURPRISE, path, jobs) for jobs in (1, settings.threads)}
        (seconds, errors), *others = race(
            settings.repeats, partial(python, OURS, path), *peers.values()
        )
    for jobs, (their_seconds, their_errors) in zip(peers, others, strict=True):
        yield {
            "Job": f"Five folds of MovieLens 1M, beside Surprise with `n_jobs={jobs}`",
            "rankfold": f"{seconds:.2f} s, {float(errors[0]):.4f}",
            "Peer": f"{their_seconds:.1f} s, {float(their_errors[0]):.4f}",
            "Ratio": f"{their_seconds / seconds:.0f}x",
        }
