"""The methods in plain, dense, float64 NumPy."""

import tempfile
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

import rankfold as rf


@dataclass
class Problem:
    """A dense matrix in which a weight of 0 marks a missing rating."""

    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def random(cls, users=37, items=22, weighted=False):
        rng = np.random.default_rng(0)
        values = rng.integers(1, 11, (users, items)).astype(float)
        weights = 1.0 * (rng.random((users, items)) < rng.uniform(0.3, 0.9, (users, 1)))
        return cls(values, weights * rng.integers(1, 5, weights.shape) if weighted else weights)

    @property
    def mean(self):
        return np.average(self.values, weights=self.weights)

    def ratings(self):
        user, item = np.nonzero(self.weights)
        columns = {"user": user, "item": item, "rating": self.values[user, item]}
        if self.weights.max() > 1:
            columns["weight"] = self.weights[user, item]
        return rf.Ratings(columns)

    def errors(self, p, q, user_bias, item_bias, biases=True):
        return self.values - p @ q.T - (self.mean + user_bias[:, None] + item_bias) * biases


def descend(problem, start, epochs, rates, regs, bias_regs=None):
    """Masked gradient descent. Returns the parameters and each epoch's objective."""
    p, q, bu, bi = (np.array(part, float) for part in start)
    biases = bias_regs is not None
    user_bias_reg, item_bias_reg = bias_regs or (0, 0)
    losses = []
    for _ in range(epochs):
        pulls = problem.weights * problem.errors(p, q, bu, bi, biases)
        p += 2 * rates[0] * (pulls @ q - regs[0] * p)
        bu += 2 * rates[0] * (pulls.sum(1) - user_bias_reg * bu) * biases
        pulls = problem.weights * problem.errors(p, q, bu, bi, biases)
        q += 2 * rates[1] * (pulls.T @ p - regs[1] * q)
        bi += 2 * rates[1] * (pulls.sum(0) - item_bias_reg * bi) * biases
        losses.append(
            np.sum(problem.weights * problem.errors(p, q, bu, bi, biases) ** 2)
            + regs[0] * np.sum(p**2)
            + regs[1] * np.sum(q**2)
            + user_bias_reg * bu @ bu
            + item_bias_reg * bi @ bi
        )
    return (p, q, bu, bi), losses


def sgd(problem, start, epochs, rates, regs, bias_regs=None):
    """Textbook SGD, one rating at a time, on ratings of unit spread and weights of mean 1."""
    biases = bias_regs is not None
    centred = problem.values - problem.mean * biases
    spread = np.sqrt(np.average(centred**2, weights=problem.weights))
    mean_weight = problem.weights[problem.weights > 0].mean()
    units = [np.sqrt(spread), np.sqrt(spread), spread, spread]
    p, q, bu, bi = (np.array(part, float) / unit for part, unit in zip(start, units, strict=True))
    user_counts, item_counts = (problem.weights > 0).sum(1), (problem.weights > 0).sum(0)

    for epoch in range(epochs):
        user_rate, item_rate = np.multiply(rates, 1 - epoch / epochs)
        for u, i in np.argwhere(problem.weights):
            w = problem.weights[u, i] / mean_weight
            e = centred[u, i] / spread - bu[u] - bi[i] - p[u] @ q[i]
            p[u], q[i] = (
                p[u] + user_rate * w * (e * q[i] - regs[0] * p[u]),
                q[i] + item_rate * w * (e * p[u] - regs[1] * q[i]),
            )
            if biases:
                bu[u] += (
                    user_rate / 2 * (w * e - bias_regs[0] / mean_weight / user_counts[u] * bu[u])
                )
                bi[i] += (
                    item_rate / 2 * (w * e - bias_regs[1] / mean_weight / item_counts[i] * bi[i])
                )
    return [part * unit for part, unit in zip((p, q, bu, bi), units, strict=True)]


def best_biases(problem, user_reg, item_reg):
    """The exact ridge solution."""
    w = problem.weights
    normal = np.block([[np.diag(w.sum(1) + user_reg), w], [w.T, np.diag(w.sum(0) + item_reg)]])
    centred = w * (problem.values - problem.mean)
    solved = np.linalg.solve(normal, np.concatenate([centred.sum(1), centred.sum(0)]))
    return np.split(solved, [len(w)])


def ridge_rows(targets, weights, features, penalties):
    """For each row, the x that minimises sum w (t - features x)^2 + sum penalties x^2."""
    return np.array([
        np.linalg.solve(features.T * w @ features + np.diag(penalties), features.T @ (w * t))
        for t, w in zip(targets, weights, strict=True)
    ])  # fmt: skip


def alternate(targets, weights, start, epochs, regs, bias_regs=None):
    """Alternating exact solves. Returns the parameters and each epoch's objective."""
    p, q, bu, bi = (np.array(part, float) for part in start)
    rank = p.shape[1]

    def solve(targets, weights, other, other_biases, side):
        if bias_regs is None:
            return ridge_rows(targets, weights, other, [regs[side]] * rank), np.zeros(len(targets))
        features = np.c_[other, np.ones(len(other))]
        penalties = [regs[side]] * rank + [bias_regs[side]]
        solved = ridge_rows(targets - other_biases, weights, features, penalties)
        return solved[:, :rank], solved[:, rank]

    losses = []
    for _ in range(epochs):
        p, bu = solve(targets, weights, q, bi, 0)
        q, bi = solve(targets.T, weights.T, p, bu, 1)
        errors = np.sum(weights * (targets - p @ q.T - bu[:, None] - bi) ** 2)
        squares = [np.sum(part**2) for part in (p, q, bu, bi)]
        losses.append(errors + np.dot([*regs, *(bias_regs or (0, 0))], squares))
    return (p, q, bu, bi), losses


def bpr_drift(has, start, reg):
    """The mean move of an epoch of BPR, for a unit step: every event against every item in turn."""
    p, q, _, b = (np.array(part, float) for part in start)
    moves = dp, dq, db = np.zeros_like(p), np.zeros_like(q), np.zeros_like(b)
    loss = 0
    for u, i in np.argwhere(has):
        for j in np.flatnonzero(has[u] == 0):
            margin = p[u] @ (q[i] - q[j]) + b[i] - b[j]
            pull = has[u, i] / np.exp(np.log(has[has > 0]).mean()) / (1 + np.exp(margin))
            dp[u] += pull * (q[i] - q[j]) - reg * p[u]
            dq[i] += pull * p[u] - reg * q[i]
            dq[j] += -pull * p[u] - reg * q[j]
            db[i] += 0.2 * (pull - 0.4 * reg * b[i])
            db[j] += 0.2 * (-pull - 0.4 * reg * b[j])
            loss += np.log1p(np.exp(-margin))
    return [move / len(q) for move in moves], loss / len(q)


def tensors_of(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        return safetensors.numpy.load_file(f"{folder}/model")


def time_gains(model, users, items, times):
    """What the times add to the scores of known pairs, from the model's file."""
    saved, gains = tensors_of(model), np.zeros(len(times))
    u, i = np.searchsorted(model.users_, users), np.searchsorted(model.items_, items)
    for side, rows in (("time.users.", u), ("time.items.", i)):
        gains -= saved[side + "usual"][rows]
        for number in range(saved[side + "widths"]):
            parts = ("start", "width", "offsets", "bins", "biases")
            start, width, offsets, bins, biases = (
                saved[f"{side}{number}.{part}"] for part in parts
            )
            owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            known = dict(zip(zip(owners, bins, strict=True), biases, strict=True))
            gains += [
                known.get(key, 0)
                for key in zip(rows, ((times - start) / width).astype(int), strict=True)
            ]
    if "time.drift.unit" in saved:
        parts = ("earliest", "latest", "centres", "biases", "factors")
        first, last, centres, biases, factors = (saved["time.drift." + part][u] for part in parts)
        distances = (times.clip(first, last) - centres) / saved["time.drift.unit"]
        slopes = biases + (factors * model.item_factors_[i]).sum(1)
        gains += np.sign(distances) * abs(distances) ** 0.4 * slopes
    return gains


def svdpp(users, items, ratings, shape, rank=8, epochs=15, rate=0.02, reg=0.08):
    """Koren's SGD, which steps every implicit vector of the user at every rating. All scores."""
    rng = np.random.default_rng(0)
    p, q, y = (rng.normal(0, 0.05, (rows, rank)) for rows in (*shape, shape[1]))
    user_biases, item_biases, mean = np.zeros(shape[0]), np.zeros(shape[1]), ratings.mean()
    rated = [items[users == user] for user in range(shape[0])]
    roots = np.sqrt([max(len(own), 1) for own in rated])
    for k in np.concatenate([rng.permutation(len(ratings)) for _ in range(epochs)]):
        u, i = users[k], items[k]
        whole = p[u] + y[rated[u]].sum(0) / roots[u]
        error = ratings[k] - mean - user_biases[u] - item_biases[i] - whole @ q[i]
        user_biases[u] += rate * (error - reg * user_biases[u])
        item_biases[i] += rate * (error - reg * item_biases[i])
        p[u] += rate * (error * q[i] - reg * p[u])
        y[rated[u]] += rate * (error * q[i] / roots[u] - reg * y[rated[u]])
        q[i] += rate * (error * whole - reg * q[i])
    wholes = p + np.array([y[own].sum(0) for own in rated]) / roots[:, None]
    return mean + user_biases[:, None] + item_biases + wholes @ q.T


class _Chain:
    """One side of the Bayesian model, on a dense matrix with a row for each of its members."""

    def __init__(self, rated, rank, implicit, noise_shape, rng):
        self.rated, self.noise_shape, self.rng = rated, noise_shape, rng
        n, m = rated.sum(1, keepdims=True), rated.sum(0)
        self.groups = [np.ones_like(n), np.log(n) - np.log(n).mean()]
        if implicit:
            self.groups.append(
                rated * (n / n.mean()) ** -0.4 * (m / m.mean()) ** -0.2 / n.mean() ** 0.5
            )
        self.rows = rng.normal(0, 0.1, (len(n), rank + 1))  # The last lane is the bias.
        self.means, self.precisions = np.zeros_like(self.rows), np.ones(len(n))
        self.penalties = np.full(rank + 1, 10.0)
        self.weight_penalties = [np.full((rank + 1, group.shape[1]), 10.0) for group in self.groups]

    def normal(self, matrices, pulls):
        noise = np.linalg.cholesky(matrices) @ self.rng.normal(size=pulls.shape)[..., None]
        return np.linalg.solve(matrices, pulls[..., None] + noise)[..., 0]

    def penalty(self, values):
        return self.rng.gamma(1 + len(values) / 2, 1 / (0.01 + (values**2).sum(0) / 2))

    def draw(self, other, z, precision):
        f = np.c_[other.rows[:, :-1], np.ones(len(other.rows))]
        targets, weights = z - other.rows[:, -1], precision * self.rated * other.precisions
        own = weights * self.precisions[:, None]
        matrices = (own[:, None] * f.T) @ f + np.diag(self.penalties)
        self.rows = self.normal(matrices, (own * targets) @ f + self.penalties * self.means)
        errors = (weights * (targets - self.rows @ f.T) ** 2).sum(1)
        self.precisions = self.rng.gamma(
            self.noise_shape + self.rated.sum(1) / 2, 1 / (self.noise_shape + errors / 2)
        )

        features, ridge = np.hstack(self.groups), np.hstack(self.weight_penalties)
        matrices = self.penalties[:, None, None] * (features.T @ features) + ridge[
            :, None
        ] * np.eye(ridge.shape[1])
        drawn = self.normal(matrices, (self.penalties * self.rows).T @ features).T
        self.means = features @ drawn
        self.penalties = self.penalty(self.rows - self.means)
        for penalties, part in zip(self.weight_penalties, np.split(drawn, [1, 2]), strict=False):
            penalties[:] = self.penalty(part)[:, None]


def gibbs(users, items, ratings, rank, implicit, sweeps):
    """The mean and the variance of every cell's rating, in the model of docs/bayesian.md."""
    rng, shape = np.random.default_rng(0), (users.max() + 1, items.max() + 1)
    rated, z = np.zeros(shape), np.zeros(shape)
    rated[users, items], z[users, items] = 1, (ratings - ratings.mean()) / ratings.std()
    p, q = _Chain(rated, rank, implicit, 8, rng), _Chain(rated.T, rank, implicit, 20, rng)
    precision, samples, noises = 1, [], []
    for _ in range(sweeps):
        q.draw(p, z.T, precision)
        p.draw(q, z, precision)
        scores = p.rows[:, :-1] @ q.rows[:, :-1].T + p.rows[:, -1:] + q.rows[:, -1]
        shares = np.outer(p.precisions, q.precisions)
        precision = rng.gamma(
            1 + len(ratings) / 2, 1 / (0.77 + (rated * shares * (z - scores) ** 2).sum() / 2)
        )
        samples.append(scores)
        noises.append(1 / (precision * shares))
    samples, noises = np.array(samples[sweeps // 6 :]), np.array(noises[sweeps // 6 :])
    return ratings.mean() + ratings.std() * samples.mean(0), ratings.var() * (
        samples.var(0) + noises.mean(0)
    )
