"""Each step of the main job from Python, and the whole job from C++."""

import copy
import pickle
import subprocess
import tempfile
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from workloads import generated, race

import rankfold as rf

EXAMPLE = (
    Path(__file__).parents[1] / "build" / "bench-wheel" / "cpp" / "examples" / "rankfold_example"
)


def with_names(rows):
    return rows.assign(user="u" + rows.user.astype(str), item="i" + rows.item.astype(str))


def jobs(settings, folder):
    _, columns, later = generated(settings)
    numbered = pd.DataFrame(columns)
    named = with_names(numbered)
    timed = rf.Ratings(numbered.assign(time=np.arange(len(numbered))))
    rng = np.random.default_rng(0)  # Each user has eight sessions of 20 minutes, in three years.
    days = rng.integers(0, 1000, (numbered.user.max() + 1, 8))[numbered.user, numbered.index % 8]
    sessions = rf.Ratings(numbered.assign(time=days * 86_400 + rng.integers(0, 1200, len(days))))
    sampled = rf.BayesianMF(epochs=12, progress=False)
    ratings = rf.Ratings(numbered)
    numbered.to_csv(spaced := folder / "spaced.txt", sep=" ", index=False, header=False)
    model = rf.SGD(progress=False).fit(ratings)
    named_model = rf.SGD(progress=False).fit(named)
    users, items = (columns[role][:1000].tolist() for role in ("user", "item"))
    model.save(saved := folder / "model.rankfold")
    named_model.save(named_saved := folder / "named.rankfold")
    new = pd.DataFrame(later)[:1000]
    named_new = with_names(new).assign(user=lambda rows: rows.user + " (new)")
    return {
        "`split_random`": partial(rf.split_random, ratings),
        "`split_by_time`": partial(rf.split_by_time, timed),
        "`split_latest`": partial(rf.split_latest, timed),
        "`Baseline().fit`": partial(rf.Baseline(progress=False).fit, ratings),
        "`SGD().fit`": partial(rf.SGD(progress=False).fit, ratings),
        '`SGD(init="svd").fit`': partial(rf.SGD(init="svd", progress=False).fit, ratings),
        "`GradientDescent().fit`": partial(rf.GradientDescent(progress=False).fit, ratings),
        "`ALS().fit`": partial(rf.ALS(progress=False).fit, ratings),
        '`ALS(solver="exact").fit`': partial(rf.ALS(solver="exact", progress=False).fit, ratings),
        "`SVDpp().fit`": partial(rf.SVDpp(progress=False).fit, ratings),
        "`TimeSVDpp().fit`, with times": partial(rf.TimeSVDpp(progress=False).fit, sessions),
        "`BayesianMF().fit`": partial(rf.BayesianMF(progress=False).fit, ratings),
        "`BayesianMF(epochs=12).fit`, with times": partial(sampled.fit, sessions),
        "`predict_interval`, every pair, with times": partial(sampled.predict_interval, sessions),
        "`update` of that model, 1,000 ratings": lambda: copy.copy(sampled).update(new),
        "`ImplicitALS().fit`": partial(rf.ImplicitALS(progress=False).fit, ratings),
        "`BPR().fit`": partial(rf.BPR(progress=False).fit, ratings),
        "`Popular().fit`": partial(rf.Popular().fit, ratings),
        "`predict`, every pair": partial(model.predict, columns["user"], columns["item"]),
        "`evaluate`, every pair": partial(rf.evaluate, model, ratings),
        "`recommend`, 1,000 calls": lambda: [model.recommend(user) for user in users],
        "`recommend_all`": model.recommend_all,
        "`recommend_all`, string ids": named_model.recommend_all,
        "`recommend_all(n=100)`": partial(model.recommend_all, n=100),
        "`evaluate`, NDCG@10": partial(rf.evaluate, model, ratings, "ndcg@10"),
        "`similar_items`, 1,000 calls": lambda: [model.similar_items(item) for item in items],
        "`similar_users`, 1,000 calls": lambda: [model.similar_users(user) for user in users],
        "`explain`, 1,000 calls": lambda: list(map(model.explain, users, items)),
        "`user_vectors`": model.user_vectors,
        "`update`, 1,000 ratings": lambda: copy.copy(model).update(new),
        "`update`, 1,000 ratings by new string ids": lambda: copy.copy(named_model).update(
            named_new
        ),
        "`save`": partial(model.save, saved),
        "`load`": partial(rf.load, saved),
        "`load`, string ids": partial(rf.load, named_saved),
        "`pickle`, there and back": lambda: pickle.loads(pickle.dumps(model)),
        "C++ example: `fit`": partial(run_example, spaced, "fit", folder / "cpp.rankfold"),
        "C++ example: `recommend`": partial(run_example, spaced, "recommend", saved, str(users[0])),
    }


def run_example(path, *arguments):
    with path.open() as lines:
        subprocess.run([EXAMPLE, *arguments], stdin=lines, check=True, capture_output=True)


def operations(settings):
    warnings.simplefilter("ignore", rf.LeakWarning)  # Scoring is timed on the training pairs.
    rows = {}
    for size in (settings.ratings // 1000, settings.ratings // 10, settings.ratings):
        scaled = Namespace(ratings=size * 10 // 9 + 1, users=None, items=None)
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(scaled, Path(folder)).items():
                [(seconds, _)] = race(settings.repeats, lambda job=job: job() is None)
                rows.setdefault(name, {"Operation": name})[f"{size:,} ratings"] = (
                    f"{seconds * 1e3:,.1f} ms"
                )
    return rows.values()
