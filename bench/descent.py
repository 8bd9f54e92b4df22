"""The published masked-descent recipe, beside the same in dense NumPy and on SciPy's CSR."""

import statistics
from functools import partial

import numpy as np
import scipy.io
import scipy.sparse
from workloads import DATA, race

import rankfold as rf

RATE, REG, TOL, EPOCHS = 1e-4, 1e-2, 1e-4, 5000
PUBLISHED = {1: (0.9253, 0.9537), 3: (0.8678, 0.9348), 5: (0.8209, 0.9388)}


def descend(errors_of, count, u, v):
    """Returns the epochs run. The errors behind each loss are reused for the next step."""
    errors, _ = errors_of(u, v)
    last = np.inf
    for epoch in range(1, EPOCHS + 1):
        u = u + 2 * RATE * (errors @ v - REG * u)
        errors, _ = errors_of(u, v)
        v = v + 2 * RATE * (errors.T @ u - REG * v)
        errors, cells = errors_of(u, v)
        loss = np.vdot(cells, cells) + REG * (np.vdot(u, u) + np.vdot(v, v))
        if abs(last - loss) < TOL * count:
            return epoch
        last = loss
    return EPOCHS


def dense(matrix, start):
    mask = matrix > 0

    def errors_of(u, v):
        errors = u @ v.T
        np.subtract(matrix, errors, out=errors)
        errors *= mask
        return errors, errors

    return descend(errors_of, mask.sum(), *start)


def sparse(matrix, start):
    ratings = scipy.sparse.csr_array(matrix)
    errors, counts = ratings.copy(), np.diff(ratings.indptr)
    columns = ratings.indices.astype(np.intp)

    def errors_of(u, v):
        scores = np.einsum("nk,nk->n", u.repeat(counts, 0), v.take(columns, 0))
        errors.data = ratings.data - scores
        return errors, errors.data

    return descend(errors_of, ratings.nnz, *start)


def against_numpy(settings):
    if not DATA.is_dir():
        return
    matrices = scipy.io.loadmat(DATA / "movie_data.mat")
    train, test = (rf.Ratings.from_matrix(matrices[part]) for part in ("train", "test"))
    matrix = np.ascontiguousarray(matrices["train"][train.users][:, train.items], np.float64)
    for rank, published in PUBLISHED.items():
        recipe = partial(
            rf.GradientDescent, rank=rank, learning_rate=RATE, reg=REG, biases=False,
            init="uniform", tol=TOL, clip=False, threads=settings.threads, progress=False,
        )  # fmt: skip
        models = [recipe(epochs=EPOCHS, seed=seed).fit(train) for seed in range(5)]
        scores = [
            statistics.median(rf.evaluate(model, part)["rmse"] for model in models)
            for part in (train, test)
        ]
        first = recipe(epochs=0).fit(train)
        start = first.user_factors_.astype(np.float64), first.item_factors_.astype(np.float64)
        (ours, _), (numpy, epochs), (scipy_csr, _) = race(
            settings.repeats,
            partial(recipe(epochs=EPOCHS).fit, train),
            partial(dense, matrix, start),
            partial(sparse, matrix, start),
        )
        yield {
            "Rank": rank,
            "Train RMSE (published)": f"{scores[0]:.4f} ({published[0]})",
            "Test RMSE (published)": f"{scores[1]:.4f} ({published[1]})",
            "Epochs (NumPy)": f"{len(models[0].history_['loss'])} ({epochs[0]})",
            "rankfold": f"{ours:.3f} s",
            "Dense NumPy": f"{numpy:.2f} s, {numpy / ours:.0f}x",
            "SciPy CSR": f"{scipy_csr:.2f} s, {scipy_csr / ours:.1f}x",
        }
