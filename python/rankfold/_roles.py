"""Which column holds the users, the items, the ratings, the times and the weights."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

#: A column's name or position. None: find it. False: there is none.
Choice: TypeAlias = str | int | bool | None

_USERS = "user customer member reviewer visitor account client person listener reader profile"
_ITEMS = "item movie product book artist song track film article game video business anime joke"


def _id_names(nouns: str, strong: str, weak: str) -> list[set[str]]:
    words = nouns.split()
    with_id = {w + end for w in words for end in ("id", "idx", "index")} | {"id" + w for w in words}
    plain = {w + end for w in words for end in ("", "s")}
    named = {w + end for w in words for end in ("name", "title")}
    first = words[0]
    return [{first, first + "id"}, with_id | set(strong.split()), plain, named | set(weak.split())]


# For each role, names from the surest to the vaguest, in lower case and without punctuation.
_NAMES = {
    "user": _id_names(_USERS, "uid custid", "u"),
    "item": _id_names(_ITEMS, "iid asin isbn sku", "i title parentasin"),
    "rating": [
        {"rating", "ratings", "stars", "starrating", "score", "overall", "grade"}
        | {
            noun + end
            for noun in ("user", "review", "book", "movie", "item", "product")
            for end in ("rating", "score")
        },
        {"r", "rate", "value", "label", "count", "plays", "playcount", "clicks", "quantity"},
        {"weight"},  # As play counts are often published.
    ],
    "time": [
        {"timestamp", "time", "unixreviewtime", "unixtime", "ts"},
        {"date", "datetime", "ratedat", "createdat", "eventtime", "ratingdate", "reviewdate"},
    ],
    "weight": [{"weight", "weights", "sampleweight", "confidence"}],
}
_SIDE_NAMES = {"text", "title", "description", "plot", "summary", "genres", "tags", "category"}
_TRAIT_NAMES = _SIDE_NAMES | {"name", "genre", "year", "age", "gender", "price", "score", "rating"}
INDEX_NAMES = ("", "index", "Unnamed: 0", "__index_level_0__")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|average|avg\.?|mean|count|all|summe|gesamt(ergebnis|summe)?"
    r"|mittelwert|total g[ée]n[ée]ral|moyenne|totale|totaal"
    r"|итого|합계|총계|평균|合計|合计|总计|平均)"
    r"( ?[:(].*| rows| ratings?| score| items)?"
)
_CLOCK = re.compile(r"(1899-12-3\d )?\d\d?:\d\d.*")  # A spreadsheet dates it to its day 0.
_INDEX_OR_ID = re.compile(r"index|Unnamed: 0|__index_level_0__|(.*[\W_])?id|.*(Id|ID)")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def names_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell.casefold()) is not None


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def names_role(name: object, role: str, chosen: Mapping[str, Choice]) -> bool:
    """Whether a header cell is a name for this role."""
    if isinstance(chosen.get(role), str):
        return _plain(name) == _plain(chosen[role])
    return any(_plain(name) in tier for tier in _NAMES[role])


def names_ids(name: str) -> bool:
    """Whether a header cell is a name for the ids of users or items."""
    return _plain(name) == "id" or any(names_role(name, role, {}) for role in ("user", "item"))


def is_side_header(cells: list[str]) -> bool:
    """Whether a row names the ids or a usual column of a side table, or numbers the columns."""
    if len(cells) < 2 or not any(cells[1:]) or is_number(cells[0]):
        return False
    is_numbered = len(cells) > 3 and cells[1:] == [*map(str, range(len(cells) - 1))]
    has_empty_corner = not cells[0] and len(cells) > 2 and all(cells[1:])
    is_known = any(_plain(cell) in _SIDE_NAMES or is_surely_id(cell) for cell in cells)
    return is_numbered or has_empty_corner or names_ids(cells[0]) or is_known


def names_trait(name: str) -> bool:
    return _plain(name) in _TRAIT_NAMES


def is_surely_id(name: str) -> bool:
    tiers = (tier for role in ("user", "item") for tier in _NAMES[role][:2])
    return _plain(name) in ("id", "parentasin") or any(_plain(name) in tier for tier in tiers)


def find_id(
    names: Sequence[object], choice: Choice, has_header: bool, sample: Callable[[int], list[str]]
) -> int:
    """The position of a side table's ids: the first, unless that column has none and another is
    named as ids are."""
    if choice is not None:
        return _position("id", choice, names, has_header)
    first = int(starts_with_row_numbers(names) or (len(names) > 1 and not sample(0)))
    name, cells = str(names[first]), sample(first)
    others = [k for k in range(first + 1, len(names)) if is_surely_id(str(names[k]))]
    could_be_ids = (
        not names_trait(name)
        and len(set(cells)) == len(cells)
        and not any(re.search(r"\s|^-?\d*[.,]\d*[1-9]$|^[\[{]|\d[-/.]\d+[-/.]\d", c) for c in cells)
    )
    is_named_so = is_surely_id(name) or _INDEX_OR_ID.fullmatch(name)
    if not others or (name not in INDEX_NAMES and (could_be_ids or is_named_so)):
        return first
    if len(others) > 1:
        listed = _listed([names[k] for k in others])
        raise ValueError(f"the id column could be any of {listed}: choose with id=")
    return others[0]


def starts_with_row_numbers(names: Sequence[object]) -> bool:
    """Whether a frame's index was saved in front of a side table's ids."""
    return len(names) > 2 and names[0] in INDEX_NAMES and names_ids(str(names[1]))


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
    dates = [k for k in free if _plain(names[k]) == "date"]
    cells = list(sample(time)) if dates else []
    if cells and 2 * sum(map(bool, map(_CLOCK.fullmatch, cells))) > len(cells):
        return {"time": dates[0], "clock": time}
    if cells and all(re.fullmatch(r"\d{1,6}", cell) for cell in cells):
        listed = _listed([names[dates[0]], names[time]])
        raise ValueError(f"the time column could be any of {listed}: choose with time=")
    return {}


def _may_be_ratings(position: int, name: object, cells: Iterable[str]) -> bool:
    if _INDEX_OR_ID.fullmatch(str(name)) or (position == 0 and name == ""):
        return False
    return any(is_number(cell) or cell.lower() in ("true", "false") for cell in cells)


def _by_name(role: str, names: Sequence[object], free: list[int]) -> dict[str, int]:
    for tier in _NAMES[role]:
        matches = [k for k in free if _plain(names[k]) in tier]
        if len(matches) > 1:
            listed = _listed([names[k] for k in matches])
            raise ValueError(f"the {role} column could be any of {listed}: choose with {role}=")
        if matches:
            return {role: matches[0]}
    return {}


def _position(role: str, choice: Choice, names: Sequence[object], has_header: bool) -> int:
    if isinstance(choice, str):
        matches = [k for k, name in enumerate(names) if name == choice] or [
            k for k, name in enumerate(names) if _plain(name) == _plain(choice)
        ]
        if has_header and len(matches) == 1:
            return matches[0]
    elif isinstance(choice, numbers.Integral) and choice is not True and 0 <= choice < len(names):
        return int(choice)
    raise ValueError(f"{role}={choice!r} does not pick one of the columns {_listed(names)}")


def _listed(names: Sequence[object]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:20]) + (" ..." if len(names) > 20 else "")
