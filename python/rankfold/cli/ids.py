"""Ids from a command line or a file, beside those that a model has."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfold import _cells, _core
from rankfold._table import Table, id_column
from rankfold._warnings import warn


def typed(cells: Any, role: str, model: Any) -> pa.Array:
    """Text that spells integers becomes integers, if the model's ids are."""
    return of_table(Table({role: cells}, {role: role}), role, model)


def of_table(table: Table, role: str, model: Any) -> pa.Array:
    with table.located_errors():
        ids, codes = table.coded_ids(role, None)
    values = _typed_like(_known(model, role), ids)
    return values if codes is None else values.take(codes)


def _typed_like(known: _core.IdMap, ids: _core.Ids) -> pa.Array:
    if isinstance(ids, np.ndarray):
        return _cells.as_given(ids)
    text = _cells.as_given((*ids[:2], False))
    if known.given_as_text:
        return text
    are_huge = pc.all(_cells.matches(text, r"^(0|-?[1-9]\d*)$")).as_py() and known.texts
    return _cells.as_given((*ids[:2], True)) if are_huge else _cells.as_integers_if_all(text)


def unknown_among(cells: Any, role: str, model: Any) -> list[str]:
    if len(cells) == 0:
        return []

    def unknown(part: pa.ChunkedArray) -> pa.ChunkedArray:
        return part.filter(_known(model, role).find(id_column(part, role)) < 0)

    found = _cells.in_slices(unknown, _cells.to_arrow(cells))
    return list(pc.unique(found).cast(pa.string()).to_pylist())


def warn_of_unknown(cells: Any, role: str, model: Any, effect: str) -> None:
    if unknown := unknown_among(cells, role, model):
        warn(f"the model lacks {len(unknown):,} {role}(s), such as {unknown[0]!r:.60}: {effect}")


def _known(model: Any, role: str) -> Any:
    return model._fitted().user_ids if role == "user" else model._fitted().item_ids
