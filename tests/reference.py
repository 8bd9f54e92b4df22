"""The methods in plain, dense, float64 NumPy."""

from dataclasses import dataclass

import numpy as np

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
