"""What is asked of a fitted model: predictions, lists, updates, scores, saving and loading."""

import copy
import os
import pickle
from functools import partial

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from implicit.nearest_neighbours import CosineRecommender

import rankfold as rf
from operations.shapes import CALLS
from operations.training import MOST_MEETINGS, with_one_blas_thread
from operations.trial import Operation, Trial

MOST_SCORES = 5e8  # Users times items, in one call for many lists.
PAIRS_AT_ONCE = 1 << 12


def usual(w):
    return w.fitted(rf.SGD, epochs=10)


def in_implicit(w, model=None):
    """The same factors, without the biases."""
    model = model or usual(w)
    peer = with_one_blas_thread(AlternatingLeastSquares)(w.rank, 50, num_threads=w.threads)
    peer.user_factors, peer.item_factors = model.user_factors_.copy(), model.item_factors_.copy()
    return peer


def numpy_scores(w):
    model = usual(w)
    p, q = model.user_factors_.copy(), model.item_factors_.copy()

    def scores(frame):
        user, item = w.positions(frame)
        found = model.mean_ + model.user_biases_[user] + model.item_biases_[item]
        for first in range(0, len(user), PAIRS_AT_ONCE):
            part = slice(first, first + PAIRS_AT_ONCE)
            found[part] += np.einsum("nk,nk->n", p.take(user[part], 0), q.take(item[part], 0))
        return found

    return scores


def predicting(model_of, w, call="predict"):
    """NumPy gives the plain score, whatever the model."""
    model = model_of(w)
    ours, peer = partial(getattr(model, call), w.frame), partial(numpy_scores(w), w.frame)
    return Trial(ours, peer, 20 * w.size, 2 * w.size * w.rank, lambda: model)


def by_neighbours(w):
    """SciPy multiplies each pair's row of ratings by its row of 100 similarities."""
    if np.square(np.diff(w.matrix.indptr), dtype=float).sum() > MOST_MEETINGS:
        return None
    peer, pairs = CosineRecommender(100, num_threads=w.threads), w.frame[: w.size // 100]
    peer.fit(w.matrix.astype(float), show_progress=False)
    nearest = peer.similarity.astype(np.float32).sorted_indices()

    def scores():
        user, item = w.positions(pairs)
        return nearest[item].multiply(w.matrix[user]).sum(axis=1)

    return Trial(partial(w.fitted(rf.ItemKNN).predict, pairs), scores, 800 * len(pairs))


def one_by_one(w, ours, peer, rows, role="user"):
    """A call for each of some users or items, which reads that many rows of factors."""
    positions, ids = w.some(role)
    flops = 2 * CALLS * rows * w.rank
    return Trial(
        lambda: list(map(ours, ids)),
        lambda: list(map(peer, positions)),
        0,
        flops,
        partial(usual, w),
    )


def predict_one(w):
    model, item = usual(w), w.some("item")[1][0]
    p, q, users, items = (
        model.user_factors_,
        model.item_factors_,
        model.user_biases_,
        model.item_biases_,
    )
    mean = model.mean_
    return one_by_one(
        w,
        lambda user: model.predict(user, item),
        lambda u: mean + users[u] + items[0] + p[u] @ q[0],
        1,
    )


def recommend(w):
    peer = in_implicit(w)
    return one_by_one(w, usual(w).recommend, lambda u: peer.recommend(u, w.matrix[u]), len(w.items))


def recommend_among(w):
    peer, positions = in_implicit(w), np.arange(0, len(w.items), 10)
    return one_by_one(
        w,
        partial(usual(w).recommend, among=w.items[positions]),
        lambda u: peer.recommend(u, w.matrix[u], items=positions),
        len(positions),
    )


def visitor(w):
    peer, rows = in_implicit(w), {}
    for position, user in zip(*w.some("user"), strict=True):
        row = w.matrix[position]
        rows[user] = dict(zip(w.items[row.indices].tolist(), row.data.tolist(), strict=True))
    return one_by_one(
        w,
        lambda user: usual(w).recommend(ratings=rows[user]),
        lambda u: peer.recommend(u, w.matrix[u], recalculate_user=True),
        len(w.items),
    )


def similar(role, w):
    ours, peer = (getattr(model, f"similar_{role}s") for model in (usual(w), in_implicit(w)))
    return one_by_one(w, ours, peer, len(w.users if role == "user" else w.items), role)


def explain(w):
    model, item = usual(w), w.some("item")[1][0]

    def peer(user):
        row = w.matrix[user]
        rated = model.item_factors_[row.indices]
        stiffness = rated.T @ rated + 5 * np.eye(w.rank, dtype=np.float32)
        pulls = row.data * (rated @ np.linalg.solve(stiffness, model.item_factors_[0]))
        return np.argsort(-np.abs(pulls))

    return one_by_one(w, lambda user: model.explain(user, item), peer, w.size / len(w.users))


def listed_users(w):
    return np.arange(min(len(w.users), int(MOST_SCORES / len(w.items))))


def recommend_all(n, w):
    peer, users = in_implicit(w), listed_users(w)
    seen = w.matrix[users]
    return Trial(
        partial(usual(w).recommend_all, w.users[users], n),
        partial(peer.recommend, users, seen, n),
        flops=2 * len(users) * len(w.items) * w.rank,
        cpp=partial(usual, w),
    )


def vectors(w):
    model = usual(w)
    ones = np.ones(len(w.items), np.float32)
    peer = partial(np.column_stack, [model.item_factors_, model.item_biases_, ones])
    return Trial(model.item_vectors, peer, 8 * w.rank * len(w.items), cpp=lambda: model)


def errors(w):
    scores, model = numpy_scores(w), usual(w)

    def peer():
        misses = scores(w.test_frame) - w.test_frame["rating"].to_numpy()
        return np.sqrt(np.mean(misses**2)), np.mean(np.abs(misses))

    ours = partial(rf.evaluate, model, w.test_frame)
    return Trial(ours, peer, 2 * w.size, 2 * len(w.test) * w.rank, lambda: model)


def ranking_metrics(w):
    user = w.test_frame["user"]
    test = w.test_frame[user.isin(user.unique()[: len(listed_users(w))])]
    metrics = [f"{name}@10" for name in ("precision", "recall", "ndcg", "map", "mrr")]
    peer = partial(ranking_metrics_at_k, in_implicit(w), w.matrix, w.matrix_of(test))
    return Trial(
        partial(rf.evaluate, usual(w), test, metrics),
        partial(peer, show_progress=False, num_threads=w.threads),
        flops=2 * test["user"].nunique() * len(w.items) * w.rank,
    )


def update(kind, count, w):
    """implicit adds the ratings of known users and items to its matrix, and solves for those."""
    model, new = w.fitted(kind, epochs=2), w.test_frame[:count]
    peer = in_implicit(w, model)

    @with_one_blas_thread
    def refit():
        fresh = w.matrix_of(new).tocoo()
        whole, users, items = w.matrix + fresh, np.unique(fresh.row), np.unique(fresh.col)
        peer.partial_fit_users(users, whole[users])
        peer.partial_fit_items(items, whole[:, items].T.tocsr())

    moved = 16 * w.size + 8 * w.rank * (len(w.users) + len(w.items))
    return Trial(lambda: copy.copy(model).update(new), refit, moved, cpp=lambda: model)


def add_items(w):
    model = w.fitted(rf.TwoLevelMF, {"item_text": w.texts}, epochs=2)
    texts = {-1 - k: text for k, text in zip(range(1000), w.texts.values(), strict=False)}
    return Trial(lambda: copy.copy(model).add_items(texts), None, 8 * w.rank * len(w.items))


def arrays_of(w):
    model = usual(w)
    names = ("user_factors_", "item_factors_", "user_biases_", "item_biases_")
    ids = {
        role: index.to_numpy(str if index.dtype.kind == "O" else None)
        for role, index in (("users", w.users), ("items", w.items))
    }
    seen = {name: getattr(w.matrix, name) for name in ("indptr", "indices", "data")}
    return {name: getattr(model, name) for name in names} | ids | seen


def save_arrays(arrays, path):
    with path.open("wb") as file:
        np.savez(file, **arrays)
        os.fsync(file.fileno())


def storing(call, w):
    model, arrays = usual(w), arrays_of(w)
    ours, theirs = w.saved(model), w.file("arrays.npz", partial(save_arrays, arrays))
    jobs = {
        "save": (partial(model.save, ours), partial(save_arrays, arrays, theirs)),
        "load": (partial(rf.load, ours), lambda: dict(np.load(theirs))),
        "pickle": [lambda x=x: pickle.loads(pickle.dumps(x)) for x in (model, arrays)],
    }
    return Trial(*jobs[call], ours.stat().st_size, cpp=lambda: model)


def drifting(w):
    return w.fitted(rf.TimeSVDpp, epochs=3)


def sampled(w):
    return w.fitted(rf.BayesianMF, epochs=2)


OPERATIONS = [
    Operation("`predict`, every pair", "NumPy", partial(predicting, usual), "predict"),
    Operation("The same, `TimeSVDpp`", "NumPy", partial(predicting, drifting), shapes=["by time"]),
    Operation("`ItemKNN.predict`, a hundredth as many", "SciPy", by_neighbours),
    Operation(
        "`predict_interval`",
        "NumPy",
        partial(predicting, sampled, call="predict_interval"),
        shapes=["by time", "100 items"],
    ),
    Operation("`predict`, 100 calls", "NumPy", predict_one, "predict_one"),
    Operation("`recommend`, 100 calls", "implicit", recommend, "recommend"),
    Operation("The same, `among` a tenth", "implicit", recommend_among),
    Operation("The same, for visitors", "implicit", visitor),
    Operation("`similar_items`, 100 calls", "implicit", partial(similar, "item"), "similar_items"),
    Operation("`similar_users`, 100 calls", "implicit", partial(similar, "user"), "similar_users"),
    Operation("`explain`, 100 calls", "NumPy", explain, "explain"),
    Operation("`recommend_all`", "implicit", partial(recommend_all, 10), "recommend_all"),
    Operation("`recommend_all(n=100)`", "implicit", partial(recommend_all, 100)),
    Operation("`item_vectors`", "NumPy", vectors, "item_vectors"),
    Operation("`evaluate`, RMSE and MAE", "NumPy", errors, "evaluate"),
    Operation("`evaluate`, five ranking metrics", "implicit", ranking_metrics),
    Operation(
        "`ImplicitALS.update`, 1,000 rows", "implicit", partial(update, rf.ImplicitALS, 1000)
    ),
    Operation("`SGD.update`, 1,000 rows", "implicit", partial(update, rf.SGD, 1000)),
    Operation(
        "`SGD.update`, a tenth more rows", "implicit", partial(update, rf.SGD, None), "update"
    ),
    Operation("`add_items`, 1,000 texts", "", add_items, shapes=["by time", "many items"]),
    Operation("`save`", "NumPy", partial(storing, "save"), "save"),
    Operation("`load`", "NumPy", partial(storing, "load"), "load"),
    Operation("`pickle`, there and back", "NumPy", partial(storing, "pickle")),
]
