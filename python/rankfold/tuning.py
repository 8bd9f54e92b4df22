"""A search for a model's best options, by Optuna."""

import dataclasses
import itertools
import math
import random
import time
from collections.abc import Mapping
from typing import Any

from rankfold import _core, _extras, _options
from rankfold._base import kind_of
from rankfold._metrics import Metrics, as_loss, usual_metrics
from rankfold._progress import OutOfTimeError, counted, fits_until
from rankfold._scores import Score, TestSet
from rankfold._warnings import warn
from rankfold.estimator import Estimator
from rankfold.evaluation import checked, fit_copy
from rankfold.ratings import Ratings, as_ratings, data_of
from rankfold.splits import split_random

type Space = dict[str, tuple[float, float] | list[Any]]

_USUAL_TRIALS, _USUAL_SECONDS = 40, 60

_SGD: Space = {"rank": (16, 256), "epochs": (10, 80), "reg_scale": (0.5, 2.0)}
_SVDPP: Space = _SGD | {"reg_implicit": (0.5, 20.0)}
_KNN: Space = {"neighbours": (10, 500), "shrinkage": (1.0, 1000.0), "damping": (0.02, 5.0)}
_SPACES: dict[str, Space] = {
    "sgd": _SGD,
    "svdpp": _SVDPP,
    "time-svdpp": _SVDPP | {"reg_drift": (2.0, 200.0)},
    "two-level": _SGD,
    "als": {"rank": (8, 256), "epochs": (5, 30), "reg_scale": (0.5, 2.0)},
    "gradient-descent": {"rank": (4, 128), "reg_scale": (0.4, 2.0)},
    "baseline": {"reg_user_bias": (0.3, 50.0), "reg_item_bias": (0.3, 50.0)},
    "bayesian": {"rank": (6, 62), "implicit": [True, False]},
    "implicit-als": {"rank": (16, 256), "reg_scale": (0.2, 4.0), "alpha": (0.2, 50.0)},
    "bpr": {"rank": (16, 256), "reg": (0.002, 0.1), "learning_rate": (0.01, 0.15)},
    "popular": {},
    "content-based": {"text_rank": (20, 200), "text_reg": (0.03, 1.0), "reg": (0.3, 100.0)},
    "user-knn": _KNN,
    "item-knn": _KNN,
}


@dataclasses.dataclass
class Tuning:
    """What `tune` found. Scores are on the validation set.

    Attributes
    ----------
    metric : str
    options : dict
        The options that were changed: none, if no trial was clearly better than the start.
    score, start_score : float
        With those options, and with the model's own.
    trials : int
        How many were finished.
    study : optuna.Study
        Every trial, for Optuna's own tables and plots.
    """

    metric: str
    options: dict[str, Any]
    score: float
    start_score: float
    trials: int
    study: Any = dataclasses.field(repr=False)


def tune[Model: Estimator](
    model: Model,
    train: Any,
    validation: Any = None,
    *,
    metric: str | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    space: Mapping[str, Any] | None = None,
    seed: int = 0,
    min_rating: float | None = None,
    **side_data: Any,
) -> Model:
    """Search for better options, and return a copy of the model with them, fitted on ``train``.

    Its ``tuning_`` is a `Tuning`. The model's own options are kept unless a trial beats them by
    more than the standard error of the difference.

    Parameters
    ----------
    model : Estimator
        Options that differ from their defaults are not searched, unless ``space`` names them.
    train : Ratings or frame
    validation : Ratings or frame, optional
        By default trials are scored on a random fifth of ``train``, and fitted on the rest.
    metric : str, optional
        By default RMSE, or NDCG@10 for a model of events.
    seconds, trials : optional
        The search ends at either. If neither is given, they are 60 and 40, but a ``space`` of
        lists is tried whole. The first fit, with the model's own options, and the last always
        finish.
    space : mapping, optional
        For each option, a list of values or a range ``(low, high)``. By default `search_space`.
    seed : int
        Of the split and the search.
    min_rating
        As in `evaluate`.
    **side_data
        For ``fit``, such as ``item_text``.

    Examples
    --------
    >>> model = rf.tune(rf.SGD(), rf.datasets.generate(300, 100, 10_000), trials=5)
    >>> model.tuning_.score <= model.tuning_.start_score
    True
    """
    train = as_ratings(train, checked(model).threads)
    part, held_out = split_random(train, seed=seed) if validation is None else (train, validation)
    found = search_options(
        model,
        part,
        held_out,
        side_data,
        metric=metric,
        seconds=seconds,
        trials=trials,
        space=space,
        seed=seed,
        min_rating=min_rating,
    )
    tuned = dataclasses.replace(model, **found.options).fit(train, **side_data)
    tuned.tuning_ = found
    return tuned


def search_options(
    model: Estimator,
    train: Ratings,
    validation: Any,
    side_data: dict[str, Any],
    *,
    metric: str | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    space: Mapping[str, Any] | None = None,
    seed: int = 0,
    min_rating: float | None = None,
) -> Tuning:
    optuna = _extras.load("optuna", "tune")
    ranges = search_space(model) if space is None else dict(space)
    distributions = {name: _distribution(optuna, model, name, ranges[name]) for name in ranges}
    is_grid = all(isinstance(span, list) for span in ranges.values())
    if trials is None and seconds is None and not is_grid:
        trials, seconds = _USUAL_TRIALS, _USUAL_SECONDS
    most, deadline = _budget(trials, seconds)
    chosen = None if metric is None else Metrics([metric], min_rating)
    test_set = TestSet(train._data, data_of(validation, model.threads))

    first, _ = fit_copy(model, train, side_data)
    chosen = chosen or Metrics(usual_metrics([first])[:1], min_rating)
    chosen.warn_of_leaks(train._data, test_set.data, model.threads)
    [(metric, start)] = chosen.by_user(first, test_set).items()
    best: tuple[Score, dict[str, Any]] = start, {}

    study, finished = _new_study(optuna, metric, seed), 0
    if is_grid:
        most = _queue_grid(study, ranges, most, seed)
    for _ in counted(itertools.islice(itertools.count(), most), most, "trial", model.progress):
        if time.monotonic() >= deadline:
            break
        trial = study.ask(distributions)
        try:
            with fits_until(deadline):
                fitted, _ = fit_copy(model, train, side_data, **trial.params)
        except OutOfTimeError, _core.DivergenceError:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            continue
        score, finished = chosen.by_user(fitted, test_set)[metric], finished + 1
        study.tell(trial, score.value)
        if as_loss(metric, score.value) < as_loss(metric, best[0].value):
            best = score, trial.params

    if ranges and most != 0 and not finished:
        warn("no trial finished, for lack of time or because its steps diverged", UserWarning)
    if abs(best[0].value - start.value) <= (best[0].standard_error(start) or 0):
        best = start, {}
    return Tuning(metric, best[1], best[0].value, start.value, finished, study)


def search_space(model: Estimator) -> Space:
    """The ranges that `tune` searches for this model. They are searched on a log scale.

    Examples
    --------
    >>> rf.search_space(rf.SGD(rank=32))
    {'epochs': (10, 80), 'reg_scale': (0.5, 2.0)}
    """
    fixed = set(checked(model)._changed_options())
    if "reg" in fixed:
        fixed |= {"reg_scale", "reg_user_bias", "reg_item_bias"}
    if "init" in fixed and not isinstance(model.get_params()["init"], str):
        fixed.add("rank")
    return {name: span for name, span in _SPACES[model._NAME].items() if name not in fixed}


def _budget(trials: int | None, seconds: float | None) -> tuple[int | None, float]:
    """The most trials, and when to stop."""
    if seconds is not None and not 0 < _options.real("seconds", seconds) < math.inf:
        raise ValueError(f"seconds must be above 0, not {seconds}")
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    return None if trials is None else _options.whole("trials", trials), deadline


def _distribution(optuna: Any, model: Estimator, name: str, span: Any) -> Any:
    if not isinstance(span, list | tuple) or not span or (type(span) is tuple and len(span) != 2):
        raise ValueError(f"space[{name!r}] must be a list of values or (low, high), not {span!r}")
    for value in span:
        dataclasses.replace(checked(model), **{name: value})  # Refuses a bad name or value.
    kinds = optuna.distributions
    if isinstance(span, list):
        return kinds.CategoricalDistribution(span)
    is_count = hasattr(model, name) and kind_of(model, name) is int
    return (kinds.IntDistribution if is_count else kinds.FloatDistribution)(*span, log=span[0] > 0)


def _queue_grid(study: Any, space: Space, most: int | None, seed: int) -> int:
    """Lists alone are tried in every combination, in a random order. Returns how many there are."""
    grid = [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]
    random.Random(seed).shuffle(grid)
    grid = [options for options in grid if options][:most]
    for options in grid:
        study.enqueue_trial(options)
    return len(grid)


def _new_study(optuna: Any, metric: str, seed: int) -> Any:
    seed = _options.seed(seed) % 2**32
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=8)
    direction = "minimize" if as_loss(metric, 1) > 0 else "maximize"
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # It would announce the study.
    try:
        return optuna.create_study(sampler=sampler, direction=direction)
    finally:
        optuna.logging.set_verbosity(verbosity)
