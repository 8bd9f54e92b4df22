"""What all that is fitted has: checked options, and one core model that is swapped whole."""

import dataclasses
import functools
import os
import threading
from collections.abc import Callable
from enum import Enum
from typing import Any, ClassVar, Self, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold._lists import Lists, rules

KINDS: dict[str, type[Base]] = {}  # Every model, by its name.
UNKNOWN = dict(_core.Unknown.__members__)

# How to check an option, by its annotation.
_CHECKS = {int: _options.whole, float: _options.real, bool: _options.flag}
_NOT_SAVED = ("threads", "progress")  # They belong to a machine, not to a model.


class NotFittedError(ValueError, AttributeError):
    """The model was used before `fit`."""


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Base:
    _NAME: ClassVar[str]  # In the core, in files and on the command line.

    seed: int = 0
    threads: int | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_NAME" in vars(cls):
            KINDS[cls._NAME] = cls

    def __post_init__(self) -> None:
        self._model: _core.Model | None = None
        self._last_lists: Lists | None = None
        self._locks: dict[int, threading.Lock] = {}
        self._core_options()

    @property
    def history_(self) -> dict[str, NDArray[np.float64]]:
        """For each epoch its ``loss`` and, if it has them, its ``train_rmse`` and its
        ``validation_rmse`` or ``validation_ndcg``."""
        epochs = self._fitted().history
        scores = ("train_rmse", "validation_rmse", "validation_ndcg")
        names = [
            "loss",
            *(name for name in scores if epochs and getattr(epochs[0], name) is not None),
        ]
        return {name: np.array([getattr(epoch, name) for epoch in epochs]) for name in names}

    def __repr__(self) -> str:
        changed = sorted(f"{name}={value!r:.40}" for name, value in self._changed_options().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    def _changed_options(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_last_lists": None, "_locks": {}}

    def _swap(self, make: Callable[[], _core.Model]) -> Self:
        """Writers take turns. Each process has a lock, since a child could inherit a shut one."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._model, self._last_lists = make(), None
        return self

    @classmethod
    def _of(cls, model: _core.Model, threads: int | None) -> Self:
        """Around a loaded model, with the options that it was fitted with."""
        options = model.options
        names = (field.name for field in dataclasses.fields(cls) if field.name not in _NOT_SAVED)
        values = {name: options.get(name) for name in names}
        values |= {name: value.name for name, value in values.items() if isinstance(value, Enum)}
        estimator = cls(**values, threads=threads)
        estimator._model = model
        return estimator

    def _core_options(self) -> _core.Options:
        """The options as the core takes them, checked."""
        options = _core.Options(self._NAME)
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                self._set_option(options, field, value)
        options.validate()
        return options

    def _set_option(
        self, options: _core.Options, field: dataclasses.Field[Any], value: Any
    ) -> None:
        """Sets a number, a flag or a choice. A model with another kind of option overrides this."""
        kind = kind_of(self, field.name)
        if field.name == "seed":
            value = _options.seed(value)
        elif kind in _CHECKS:
            value = _CHECKS[kind](field.name, value)
        else:
            value = _options.choice(field.name, value, type(options.get(field.name)).__members__)
        if field.name not in _NOT_SAVED:
            options.set(field.name, value)

    def _fitted(self) -> _core.Model:
        model = self._model
        if model is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return model

    def _lists(self, model: _core.Model) -> Lists:
        """Made on first use. Another thread may be updating, so it is checked against the model."""
        lists = self._last_lists
        if lists is None or lists.model is not model:
            lists = self._last_lists = Lists(model, _options.threads(self.threads))
        return lists

    def _query(
        self,
        n: int,
        among: Any,
        exclude: Any,
        include_seen: bool = False,
        unknown: str = "fallback",
    ) -> tuple[Any, ...]:
        return (
            _options.whole("n", n, bits=63),
            rules(among, exclude, _options.flag("include_seen", include_seen)),
            _options.choice("unknown", unknown, UNKNOWN),
            _options.threads(self.threads),
        )


def kind_of(model: Base, option: str) -> Any:
    """Its annotation, without ``| None``."""
    annotation = _annotations(type(model))[option]
    return next(iter(get_args(annotation)), annotation)


_annotations: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)
