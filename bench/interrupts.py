"""How long Ctrl-C may have to wait, in every call that can take long."""

import contextlib
import pickle
import re
import signal
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from workloads import generated

import rankfold as rf

TICK_SECONDS = 0.01
MOST_SECONDS = 10


@contextlib.contextmanager
def ticking(handler):
    """Python runs this handler wherever it would run the one for Ctrl-C."""
    signal.signal(signal.SIGALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def interrupted(call, after):
    """The times of its chances to stop, and how long it took from the one at which it had to."""
    ticks, raised = [time.perf_counter()], []

    def tick():
        ticks.append(time.perf_counter())
        if not raised and ticks[-1] > ticks[0] + after:
            raised.append(ticks[-1])
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt), ticking(tick):
        call()
    ticks.append(time.perf_counter())
    return np.array(ticks) - ticks[0], ticks[-1] - raised[0] if raised else 0


def longest_wait(call):
    """Its longest stretch without a chance to stop, plus the stopping."""
    ticks, stopping = interrupted(call, MOST_SECONDS)
    return np.diff(ticks).max() + (stopping or interrupted(call, ticks[-1] / 2)[1])


def refused(call):
    def attempt():
        with contextlib.suppress(ValueError):
            call()
            raise AssertionError("it was not refused")

    return attempt


def files(frame, folder):
    path = Path(folder).joinpath
    named = frame.assign(user="u" + frame["user"].astype(str))
    dates = pd.to_datetime(frame["time"], unit="s")
    days = pd.Categorical(dates.dt.floor("D"))
    tables = {
        "plain.csv": frame,
        "strings.csv": named,
        "strings.parquet": named,
        "lines.jsonl": named,
        "array.json": named,
        "iso.csv": frame.assign(time=dates),
        "days.csv": frame.assign(time=days.rename_categories(days.categories.strftime("%d %b %Y"))),
    }
    for name, table in tables.items():
        yield f"write {name}", partial(rf.write_table, table, path(name))
        rf.write_table(table, path(name))
        yield f"read {name}", partial(rf.read_ratings, path(name))
    yield "read_table", partial(rf.read_table, path("strings.csv"))

    text = path("plain.csv").read_bytes()
    films = frame.sort_values("item").groupby("item")[["user", "rating"]]
    texts = {
        "colons.dat": text.replace(b",", b"::"),
        "utf-16.csv": text.decode().encode("utf-16"),
        "ragged.csv": text + b'"a\nb",1,1,1\n',
        "faulty.csv": text + b"1,1,oops,1\n",
        "netflix.txt": "".join(
            f"{film}:\n{rows.to_csv(header=False, index=False)}" for film, rows in films
        ).encode(),
    }
    for name, content in texts.items():
        path(name).write_bytes(content)
        read = partial(rf.read_ratings, path(name), encoding="utf-16" if "16" in name else "utf-8")
        yield f"read {name}", refused(read) if name == "faulty.csv" else read
    for name in ("packed.csv.gz", "packed.csv.bz2", "packed.zip"):
        with pd.io.common.get_handle(path(name), "wb", compression="infer", is_text=False) as file:
            file.handle.write(text)
        yield f"read {name}", partial(rf.read_ratings, path(name))
    matrix = scipy.sparse.coo_array((frame["rating"], (frame["user"], frame["item"])))
    scipy.io.mmwrite(path("matrix.mtx"), matrix)
    scipy.io.savemat(path("matrix.mat"), {"r": matrix}, do_compression=True)
    for name in ("matrix.mtx", "matrix.mat"):
        yield f"read {name}", partial(rf.read_ratings, path(name))


def tables(frame):
    yield "Ratings, of integers", partial(rf.Ratings, frame)
    yield (
        "Ratings, of objects",
        partial(rf.Ratings, frame.astype({"user": str}).astype({"user": object})),
    )
    yield "Ratings, of lists", partial(rf.Ratings, {name: frame[name].tolist() for name in frame})
    yield "Ratings, of rows", partial(rf.Ratings, list(frame.itertuples(index=False, name=None)))
    yield (
        "Ratings, every user distinct",
        partial(rf.Ratings, frame.assign(user="u" + frame.index.astype(str))),
    )
    yield "Ratings, one user", partial(rf.Ratings, frame.assign(user=0, item=frame["time"]))
    ratings = rf.Ratings(frame)
    yield "to_arrow", ratings.to_arrow
    for split in (
        rf.split_random,
        rf.split_by_time,
        rf.split_latest,
        rf.split_by_user,
        rf.split_by_item,
    ):
        yield split.__name__, partial(split, ratings)
    yield "kfold", lambda: list(rf.kfold(ratings, 2))
    yield (
        "generate",
        partial(rf.datasets.generate, len(ratings.users), len(ratings.items), len(ratings)),
    )


def models(frame, folder):
    train, test = rf.split_random(frame, 0.1)
    words = np.random.default_rng(0).zipf(1.3, (len(train.items), 100)) % 50_000
    texts = {item: " ".join(map(str, row)) for item, row in zip(train.items, words, strict=True)}
    ages = pd.DataFrame({"user": train.users, "age": train.users % 70})
    short = {"epochs": 2}
    for model, side_data in (
        (rf.Baseline(), {}),
        (rf.SGD(**short), {}),
        (rf.SGD(**short, init="svd", rank=256), {}),
        (rf.GradientDescent(**short), {}),
        (rf.ALS(**short), {}),
        (rf.ALS(epochs=1, solver="exact", rank=256), {}),
        (rf.ImplicitALS(**short), {}),
        (rf.BPR(**short), {}),
        (rf.Popular(), {}),
        (rf.SVDpp(**short), {"user_features": ages}),
        (rf.TimeSVDpp(**short), {}),
        (rf.BayesianMF(epochs=4), {"user_features": ages, "item_text": texts}),
        (rf.TwoLevelMF(**short), {"item_text": texts}),
        (rf.ContentBased(), {"item_text": texts}),
        (rf.ItemKNN(), {}),
        (rf.UserKNN(), {}),
    ):
        yield f"{model}.fit", partial(model.fit, train, **side_data)
        if not hasattr(model, "users_"):  # It was cut short.
            continue
        yield f"{model}.predict", partial(model.predict, frame)
        yield f"{model}.recommend_all", model.recommend_all
        yield f"{model}.update", partial(model.update, test)
        if type(model) is rf.BayesianMF:
            yield "predict_interval", partial(model.predict_interval, frame)
    model, path = rf.SGD(**short).fit(train), Path(folder, "model.rankfold")
    yield "recommend_all(n=500)", partial(model.recommend_all, n=500)
    yield "evaluate", partial(rf.evaluate, model, test, ["rmse", "ndcg@100"])
    yield "save", partial(model.save, path)
    yield "load", partial(rf.load, path, mapped=False)
    yield "pickle", lambda: pickle.loads(pickle.dumps(model))
    yield "cross_validate", partial(rf.cross_validate, rf.SGD(**short), train, folds=2)
    yield "compare", partial(rf.compare, [rf.SGD(**short)], train, test)
    yield "tune", partial(rf.tune, rf.SGD(**short), train, trials=2)


def waits(settings):
    _, *parts = generated(settings)
    frame = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    frame["time"] = np.random.default_rng(0).integers(10**9, 1.3 * 10**9, len(frame))
    warnings.simplefilter("ignore", rf.RatingsWarning)
    with tempfile.TemporaryDirectory() as folder:
        groups = {
            "Reading and writing files": files(frame, folder),
            "`Ratings` from frames, lists and rows; splits": tables(frame),
            "Fitting, using, judging and storing models": models(frame, folder),
        }
        for title, calls in groups.items():
            chosen = ((name, call) for name, call in calls if re.search(settings.only, name))
            if found := {name: longest_wait(call) for name, call in chosen}:
                worst = max(found, key=found.get)
                yield {
                    "Calls": title,
                    "How many": len(found),
                    "Longest wait": f"{found[worst]:.1f} s",
                    "In": f"`{worst}`",
                }
