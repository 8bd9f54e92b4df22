"""One machine, where the factors outgrow the caches and the ratings a good part of the memory."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import sgd
from events import Events, als_rows
from workloads import SHAPES, columns_of, parquet_of, race

RANK = 64
SCORED_USERS = 3000
GRIDS = {  # For LIBMF.
    "Netflix": {"penalties": (0.02, 0.03, 0.04), "steps": (0.05, 0.1), "bins": (20, 40, 80)},
    "Sparse": {"penalties": (0.1, 0.2, 0.3, 0.5), "steps": (0.05, 0.1), "bins": (8, 20, 64)},
}

FILE_TO_MODEL = """
import re, sys, time, rankfold as rf
start = time.perf_counter()
ratings = rf.read_ratings(sys.argv[1])
read = time.perf_counter()
getattr(rf, sys.argv[2])(progress=False).fit(ratings).save(sys.argv[3])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(len(ratings), read - start, time.perf_counter() - read, int(peak) * 1024)
"""


def with_tuned_libmf(shape, threads):
    train, test = map(columns_of, parquet_of(shape))
    peer = sgd.Libmf(train, test, RANK, threads)
    peer.tune(shape, **GRIDS[shape])
    return train, test, peer


def beside_libmf(shape, settings, *also):
    """A row for the table; then the seconds of our fit, and of those that run `also`."""
    train, test, peer = with_tuned_libmf(shape, settings.threads)
    (ours, models), (theirs, peer_models), *others = race(
        settings.repeats, partial(sgd.fit, train, RANK, settings.threads), peer.fit, *also
    )
    row = {
        "Model": "SGD",
        "rankfold": f"{ours:.2f} s, {sgd.score(models[0], test):.4f}",
        "Peer": f"LIBMF: {theirs:.1f} s, {statistics.median(map(peer.score, peer_models)):.4f}",
        "Ratio": f"{theirs / ours:.1f}x",
        "Tuned": ", ".join(map(str, peer.tuned.values())),
    }
    return row, ours, *(seconds for seconds, _ in others)


def netflix(settings):
    small = partial(sgd.fit, columns_of(parquet_of("10M")[0]), RANK, settings.threads)
    row, *seconds = beside_libmf("Netflix", settings, small)
    large, small = (
        1e9 * s / SHAPES[shape][2] for s, shape in zip(seconds, ("Netflix", "10M"), strict=True)
    )
    yield row | {
        "For a rating": f"{large:.0f} ns",
        "At 10M": f"{small:.0f} ns, {large / small:.2f}x",
    }


def sparse(settings):
    yield beside_libmf("Sparse", settings)[0]
    train, test = map(columns_of, parquet_of("Sparse"))
    is_scored = test["user"] < np.unique(test["user"])[SCORED_USERS]
    events = Events(
        {role: train[role] for role in ("user", "item")},
        {role: column[is_scored] for role, column in test.items()},
    )
    (row,) = als_rows("Sparse", events, settings, [RANK], penalty=(50, 300, 1000))
    yield {
        "Model": "ImplicitALS",
        "rankfold": row["rankfold"],
        "Peer": f"implicit: {row['implicit']}",
        "Ratio": row["Ratio"],
        "Tuned": "; ".join(list(row.values())[-2:]),
    }


def files(folder):
    source = parquet_of("Netflix")[0]
    yield "Parquet", source, "SGD"
    yield "Parquet", source, "ALS"

    def rewritten(name, changes, writer=pq.ParquetWriter):
        path = Path(folder, name)
        first = changes[0](next(pq.ParquetFile(source).iter_batches(1)))
        with writer(path, first.schema) as file:
            for change in changes:
                for batch in pq.ParquetFile(source).iter_batches(1 << 20):
                    file.write(change(batch))
        return path

    def with_users(change):
        return lambda batch: batch.set_column(0, "user", change(batch["user"]))

    def with_times(batch):
        return batch.append_column("time", pa.array(10**9 + np.arange(len(batch))))

    yield "CSV", rewritten("plain.csv", [lambda batch: batch], pyarrow.csv.CSVWriter), "SGD"
    named = with_users(lambda user: pc.binary_join_element_wise("u", user.cast("string"), ""))
    yield "Parquet, string users", rewritten("named.parquet", [named]), "SGD"
    yield "Parquet, with times", rewritten("timed.parquet", [with_times]), "SGD"
    copies = [with_users(partial(pc.add, k * SHAPES["Netflix"][0])) for k in range(5)]
    yield "Parquet, five copies", rewritten("five.parquet", copies), "SGD"


def memory(_):
    with tempfile.TemporaryDirectory() as folder:
        for name, path, model in files(folder):
            command = [sys.executable, "-c", FILE_TO_MODEL, path, model, Path(folder, "model")]
            ratings, read, rest, peak = map(float, subprocess.check_output(command).split())
            yield {
                "File": name,
                "Ratings": f"{ratings / 1e6:.0f}M",
                "Model": model,
                "Read": f"{read:.1f} s",
                "Fit and save": f"{rest:.1f} s",
                "Peak memory": f"{peak / 1e9:.2f} GB",
            }
