"""Several models side by side, with baselines, on one split."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

lazy import pyarrow as pa

from rankfold._display import aligned, as_html
from rankfold._metrics import ERRORS, Metrics, as_loss, usual_metrics
from rankfold._progress import counted
from rankfold._scores import DEVIATIONS, Score, TestSet
from rankfold.estimator import Estimator
from rankfold.evaluation import checked, fit_copy, taken_by
from rankfold.models import Baseline, Popular
from rankfold.ratings import Ratings, as_ratings, data_of


def compare(
    models: Iterable[Estimator] | Mapping[str, Estimator],
    train: Any,
    test: Any,
    metrics: Iterable[str] | None = None,
    *,
    baselines: bool = True,
    min_rating: float | None = None,
    among: Any = None,
    exclude: Any = None,
    include_seen: bool = False,
    **side_data: Any,
) -> Comparison:
    """Fit a copy of each model on ``train``, and score it on ``test``.

    Parameters
    ----------
    models : list of models, or mapping from name to model
        They give the options, and do not change.
    train, test : Ratings or frame
    metrics : list of str, optional
        As in `evaluate`; the first puts the models in order. If there are models both of ratings
        and of events, the default is NDCG@10 and RMSE.
    baselines : bool
        Add the mean rating and `Baseline` for errors, and `Popular` for lists.
    min_rating, among, exclude, include_seen
        As in `evaluate`.
    **side_data
        Such as ``item_text``, for each model whose ``fit`` takes it.

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(300, 100, 10_000, noise=0.4))
    >>> table = rf.compare([rf.SGD(), rf.ALS(rank=2)], train, test)
    >>> list(table), table.best
    (['SGD', 'ALS(rank=2)', 'Baseline', 'Mean'], SGD())
    >>> table["SGD"]["rmse_low"] < table["SGD"]["rmse"] < table["Baseline"]["rmse"]
    True
    """
    named = by_name(models)
    taken = {name: taken_by(model, side_data) for name, model in named.items()}
    if unused := side_data.keys() - set().union(*taken.values()):
        raise TypeError(f"none of these models takes {min(unused)}=")
    filters = (min_rating, among, exclude, include_seen)
    chosen = None if metrics is None else Metrics(metrics, *filters)  # A typo costs no fit.
    first = next(iter(named.values()))
    train, held_out = as_ratings(train, first.threads), data_of(test, first.threads)

    fits = {
        name: fit_copy(named[name], train, taken[name])
        for name in counted(named, len(named), "model", first.progress)
    }
    chosen = chosen or Metrics(usual_metrics(model for model, _ in fits.values()), *filters)
    chosen.warn_of_leaks(train._data, held_out, first.threads)
    test_set = TestSet(train._data, held_out)
    if chosen.has_errors and not any(
        model._fitted().predicts_ratings for model, _ in fits.values()
    ):
        next(iter(fits.values()))[0]._fitted().check_errors_apply(held_out)
    scores = {name: chosen.by_user(model, test_set) for name, (model, _) in fits.items()}
    for name, fit, metrics_of_it in _baselines(chosen, train, first.threads) if baselines else ():
        if name not in fits:
            fits[name], scores[name] = fit, metrics_of_it.by_user(fit[0], test_set)
    return Comparison(chosen.names, fits, scores, len(held_out), int(test_set.is_cold.sum()))


class Comparison(Mapping[str, dict[str, Any]]):
    """What `compare` found: a row for each model's name, the best first. It prints as a table.

    A row has ``model`` and ``fit_seconds``, and for a metric such as ``rmse``:

    - ``rmse``, and its 95% interval from ``rmse_low`` to ``rmse_high``;
    - ``rmse_behind``, its distance from the best model's, give or take ``rmse_behind_margin``;
    - ``rmse_warm`` and ``rmse_cold``, on those who were in training and on those who were not.

    What does not apply is None.

    Attributes
    ----------
    metrics : list of str
    models : dict
        The fitted models, by name.
    """

    def __init__(
        self,
        metrics: list[str],
        fits: dict[str, tuple[Estimator, float]],
        scores: dict[str, dict[str, Score]],
        count: int,
        cold: int,
    ) -> None:
        self.metrics, self._count, self._cold = metrics, count, cold
        self._rows = {name: {"model": name, "fit_seconds": fits[name][1]} for name in scores}
        order = {}
        for metric in metrics:
            found = {name: row[metric] for name, row in scores.items() if metric in row}
            losses = {name: as_loss(metric, score.value) for name, score in found.items()}
            order[metric] = sorted(losses, key=losses.__getitem__)
            for name, row in self._rows.items():
                best = found[order[metric][0]] if name in found else None
                row |= {metric + end: x for end, x in _cells(found.get(name), best).items()}
        names = dict.fromkeys(name for metric in metrics for name in order[metric])
        self._rows = {name: self._rows[name] for name in names}
        self.models = {name: fits[name][0] for name in names}

    @property
    def best(self) -> Estimator:
        """The fitted model that leads on the first metric."""
        return next(iter(self.models.values()))

    def to_arrow(self) -> pa.Table:
        """The rows as one table."""
        rows = list(self.values())
        kinds = {name: pa.string() if name == "model" else pa.float64() for name in rows[0]}
        return pa.Table.from_pylist(rows, pa.schema(kinds))

    def __getitem__(self, name: str) -> dict[str, Any]:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        rows = self._shown()
        return f"{aligned(rows, [k == 0 for k in range(len(rows[0]))])}\n{self._caption()}"

    def _repr_html_(self) -> str:
        return as_html(self._shown(), self._caption())

    def _shown(self) -> list[list[str]]:
        first, *others = self.metrics
        shown = [
            ["Model", first.upper(), "Behind best", "Warm", "Cold", *map(str.upper, others), "Fit"]
        ]
        for name, row in self.items():
            margin = None if row[f"{first}_high"] is None else row[f"{first}_high"] - row[first]
            behind = _figure(row[f"{first}_behind"] or None, row[f"{first}_behind_margin"])
            plain = [_figure(row[key]) for key in (f"{first}_warm", f"{first}_cold", *others)]
            seconds = f"{row['fit_seconds']:.2f} s"
            shown.append([name, _figure(row[first], margin), behind, *plain, seconds])
        return shown

    def _caption(self) -> str:
        return (
            f"{self._count:,} test ratings; {self._cold:,} are cold: their user or item is new. "
            "\N{PLUS-MINUS SIGN} gives 95% intervals."
        )


def _cells(score: Score | None, best: Score | None) -> dict[str, float | None]:
    ends = ("", "_low", "_high", "_behind", "_behind_margin", "_warm", "_cold")
    cells: dict[str, float | None] = dict.fromkeys(ends)
    if score is None or best is None:
        return cells
    cells |= {"": score.value, "_behind": abs(score.value - best.value)}
    cells |= {"_warm": score.warm, "_cold": score.cold}
    error, paired = score.standard_error(), score.standard_error(best)
    if error is not None and paired is not None:
        cells["_low"] = score.value - DEVIATIONS * error
        cells["_high"] = score.value + DEVIATIONS * error
        cells["_behind_margin"] = DEVIATIONS * paired
    return cells


def _figure(value: float | None, margin: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" + ("" if margin is None else f" \N{PLUS-MINUS SIGN} {margin:.4f}")


def by_name(
    models: Estimator | Iterable[Estimator] | Mapping[str, Estimator],
) -> dict[str, Estimator]:
    named: dict[str, Estimator] = {}
    if isinstance(models, Mapping):
        named = {str(name): checked(model) for name, model in models.items()}
    else:
        for number, model in enumerate([models] if isinstance(models, Estimator) else models, 1):
            name = repr(checked(model)).removesuffix("()")
            named[f"{name} #{number}" if name in named else name] = model
    if not named:
        raise ValueError("there are no models to compare")
    return named


def _baselines(
    metrics: Metrics, train: Ratings, threads: int | None
) -> Iterator[tuple[str, tuple[Estimator, float], Metrics]]:
    """Each with the metrics to score it by."""
    if metrics.has_errors:
        mean = fit_copy(Baseline(epochs=0, threads=threads), train, {})
        yield "Mean", mean, Metrics(ERRORS)  # Its lists would be all ties.
        yield "Baseline", fit_copy(Baseline(threads=threads), train, {}), metrics
    if metrics.rankings:
        has_negatives = train._data.values.min() < 0  # Which Popular refuses.
        events = Ratings(train, rating=False) if has_negatives else train
        yield "Popular", fit_copy(Popular(threads=threads), events, {}), metrics
