"""Each command's job with pandas, LIBMF and NumPy: script.py RANK THREADS JOB."""

import sys

import numpy as np

RANK, THREADS, JOB = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


def read():
    import pandas as pd

    frame = pd.read_csv("r.csv")
    return frame, *pd.factorize(frame["user"]), *pd.factorize(frame["item"])


def factors(user, item, rating):
    from libmf import mf

    peer = mf.MF(k=RANK, nr_threads=THREADS, nr_iters=10, nr_bins=8, quiet=True)
    peer.fit(np.column_stack([user, item, rating]).astype(np.float32))
    model = peer.model
    return [
        np.ctypeslib.as_array(x, (n, model.k)) for x, n in ((model.P, model.m), (model.Q, model.n))
    ]


def scores(p, q, user, item):
    parts = (np.array_split(rows, len(rows) // 4096 + 1) for rows in (user, item))
    return np.concatenate([
        np.einsum("nk,nk->n", p.take(u, 0, mode="clip"), q.take(i, 0, mode="clip"))
        for u, i in zip(*parts, strict=True)
    ])  # fmt: skip


def best(rows):
    top = np.argpartition(-rows, 10)[:, :10]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(rows, top, 1)), 1)


def saved(name):
    return np.load(f"{name}.npy", mmap_mode="r")


def fit():
    import scipy.sparse

    frame, user, users, item, items = read()
    seen = scipy.sparse.csr_array((frame["rating"], (user, item)))
    p, q = factors(user, item, frame["rating"])
    arrays = {"p": p, "q": q, "starts": seen.indptr, "seen": seen.indices}
    for name, array in (arrays | {"users": users.tolist(), "items": items.tolist()}).items():
        np.save(name, array)


def evaluate():
    frame, user, _, item, _ = read()
    rating, test = frame["rating"].to_numpy(), np.random.default_rng(0).random(len(frame)) < 0.2
    found = scores(*factors(user[~test], item[~test], rating[~test]), user[test], item[test])
    print(np.sqrt(np.nanmean((found - rating[test]) ** 2)))


def predict():
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    frame = pd.read_csv("r.csv", usecols=["user", "item"])
    cells = (pd.Index(saved(f"{role}s")).get_indexer(frame[role]) for role in frame)
    frame["prediction"] = scores(saved("p"), saved("q"), *cells)
    pyarrow.csv.write_csv(pa.table(frame), "predictions.csv")


def lists(users):
    rows, starts, seen = saved("p")[users] @ saved("q").T, saved("starts"), saved("seen")
    for row, user in zip(rows, users, strict=True):
        row[seen[starts[user] : starts[user + 1]]] = -np.inf
    return saved("items")[best(rows)]


def recommend_to_many():
    import pandas as pd

    asked = pd.read_csv("users.csv")["user"]
    users = pd.Index(saved("users")).get_indexer(asked)
    items = np.concatenate([lists(part) for part in np.array_split(users, len(users) // 256 + 1)])
    pd.DataFrame({"user": asked.repeat(10), "item": items.ravel()}).to_csv("lists.csv")


def recommend():
    print(lists(np.flatnonzero(saved("users") == saved("users")[0])))


def similar():
    directions = saved("q") / np.linalg.norm(saved("q"), axis=1, keepdims=True)
    print(saved("items")[best(directions[:1] @ directions.T)])


def info():
    frame, user, _, item, _ = read()
    print(frame["rating"].describe(), *(np.median(np.bincount(rows)) for rows in (user, item)))


JOBS = {"recommend --users": recommend_to_many, "recommend --user": recommend}
JOBS |= {job.__name__: job for job in (fit, evaluate, predict, similar, info)}
JOBS[JOB]()
