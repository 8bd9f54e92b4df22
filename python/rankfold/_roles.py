"""Which column holds the users, the items, the ratings, the times and the weights; or the ids."""

import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from rankfold._names import (
    INDEX_NAMES,
    INDEX_OR_ID,
    ROLE_NAMES,
    counts_rows,
    is_number,
    is_surely_id,
    names_trait,
    plain,
    starts_with_row_numbers,
)

#: A column's name or position. None: find it. False: there is none.
type Choice = str | int | bool | None

_CLOCK = re.compile(r"(1899-12-3\d )?\d\d?:\d\d.*")  # A spreadsheet dates it to its day 0.


def find_id(
    names: Sequence[object], choice: Choice, has_header: bool, sample: Callable[[int], list[str]]
) -> int:
    """The position of a side table's ids: the first, unless that column has none and another is
    named as ids are."""
    if choice is not None:
        return _position("id", choice, names, has_header)
    is_index = starts_with_row_numbers(names) and counts_rows(sample(0))
    first = int(is_index or (len(names) > 1 and not sample(0)))
    name, cells = str(names[first]), sample(first)
    others = [k for k in range(first + 1, len(names)) if is_surely_id(str(names[k]))]
    could_be_ids = (
        not names_trait(name)
        and len(set(cells)) == len(cells)
        and not any(re.search(r"\s|^-?\d*[.,]\d*[1-9]$|^[\[{]|\d[-/.]\d+[-/.]\d", c) for c in cells)
    )
    is_named_so = is_surely_id(name) or INDEX_OR_ID.fullmatch(name)
    if not others or (name not in INDEX_NAMES and (could_be_ids or is_named_so)):
        return first
    if len(others) > 1:
        listed = _listed([names[k] for k in others])
        raise ValueError(f"the id column could be any of {listed}: choose with id=")
    return others[0]


def find_roles(
    names: Sequence[object],
    chosen: Mapping[str, Choice],
    has_header: bool,
    sample: Callable[[int], Iterable[str]],
) -> dict[str, int]:
    """The position of each role's column. Roles that are not in ``chosen`` are not looked for.

    ``sample`` gives the first cells of a column, as text.
    """
    found = {
        role: _position(role, choice, names, has_header)
        for role, choice in chosen.items()
        if choice is not None and choice is not False
    }
    if len(set(found.values())) < len(found):
        raise ValueError(f"{' and '.join(found)} must be different columns")
    open_roles = [role for role, choice in chosen.items() if choice is None]

    def unclaimed() -> list[int]:
        return [k for k in range(len(names)) if k not in found.values()]

    if has_header:
        for role in open_roles:
            found |= _by_name(role, names, unclaimed())
        if "time" in open_roles and "time" in found:
            found |= _with_date(found["time"], names, unclaimed(), sample)
    else:
        in_order = [role for role in open_roles if role != "weight"]
        if "time" in open_roles and len(unclaimed()) > len(in_order):
            raise ValueError(
                f"there are {len(names)} columns and no header: give their positions, from 0, "
                "with user=, item=, rating= and time= (or time=False)"
            )
        found |= zip(in_order, unclaimed(), strict=False)

    for role in ("user", "item"):
        if role in chosen and role not in found:
            raise ValueError(f"found no {role} column among {_listed(names)}: name it with {role}=")
    if "rating" not in open_roles or "rating" in found:
        return found
    if suspects := [names[k] for k in unclaimed() if _may_be_ratings(k, names[k], sample(k))]:
        raise ValueError(
            f"found no rating column, but {_listed(suspects)} may be it: name it with rating=, "
            "or pass rating=False if each row is one event"
        )
    return found


def _with_date(
    time: int, names: Sequence[object], free: list[int], sample: Callable[[int], Iterable[str]]
) -> dict[str, int]:
    """A time of day becomes the role "clock", beside its date."""
    dates = [k for k in free if plain(names[k]) == "date"]
    cells = list(sample(time)) if dates else []
    if cells and 2 * sum(map(bool, map(_CLOCK.fullmatch, cells))) > len(cells):
        return {"time": dates[0], "clock": time}
    if cells and all(re.fullmatch(r"\d{1,6}", cell) for cell in cells):
        listed = _listed([names[dates[0]], names[time]])
        raise ValueError(f"the time column could be any of {listed}: choose with time=")
    return {}


def _may_be_ratings(position: int, name: object, cells: Iterable[str]) -> bool:
    if INDEX_OR_ID.fullmatch(str(name)) or (position == 0 and name == ""):
        return False
    return any(is_number(cell) or cell.lower() in ("true", "false") for cell in cells)


def _by_name(role: str, names: Sequence[object], free: list[int]) -> dict[str, int]:
    for tier in ROLE_NAMES[role]:
        matches = [k for k in free if plain(names[k]) in tier]
        if len(matches) > 1:
            listed = _listed([names[k] for k in matches])
            raise ValueError(f"the {role} column could be any of {listed}: choose with {role}=")
        if matches:
            return {role: matches[0]}
    return {}


def _position(role: str, choice: Choice, names: Sequence[object], has_header: bool) -> int:
    if isinstance(choice, str):
        matches = [k for k, name in enumerate(names) if name == choice] or [
            k for k, name in enumerate(names) if plain(name) == plain(choice)
        ]
        if has_header and len(matches) == 1:
            return matches[0]
    elif isinstance(choice, numbers.Integral) and choice is not True and 0 <= choice < len(names):
        return int(choice)
    raise ValueError(f"{role}={choice!r} does not pick one of the columns {_listed(names)}")


def _listed(names: Sequence[object]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:20]) + (" ..." if len(names) > 20 else "")
