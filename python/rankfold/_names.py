"""What a cell, or a row of them, is likely to be: a column's name, a total or a number."""

import re
from collections.abc import Mapping, Sequence

_USERS = "user customer member reviewer visitor account client person listener reader profile"
_ITEMS = "item movie product book artist song track film article game video business anime joke"


def _id_names(nouns: str, strong: str, weak: str) -> list[set[str]]:
    words = nouns.split()
    with_id = {w + end for w in words for end in ("id", "idx", "index")} | {"id" + w for w in words}
    bare = {w + end for w in words for end in ("", "s")}
    named = {w + end for w in words for end in ("name", "title")}
    first = words[0]
    return [{first, first + "id"}, with_id | set(strong.split()), bare, named | set(weak.split())]


# For each role, names from the surest to the vaguest, in lower case and without punctuation.
ROLE_NAMES = {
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
_SURE_IDS = {"id", "parentasin"}.union(*ROLE_NAMES["user"][:2], *ROLE_NAMES["item"][:2])
_SIDE_NAMES = {"text", "title", "description", "plot", "summary", "genres", "tags", "category"}
_TRAIT_NAMES = _SIDE_NAMES | {"name", "genre", "year", "age", "gender", "price", "score", "rating"}
INDEX_NAMES = ("", "index", "Unnamed: 0", "__index_level_0__")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|average|avg\.?|mean|count|all|summe|gesamt(ergebnis|summe)?"
    r"|mittelwert|total g[ée]n[ée]ral|moyenne|totale|totaal"
    r"|итого|합계|총계|평균|合計|合计|总计|平均)"
    r"( ?[:(].*| rows| ratings?| score| items)?"
)
INDEX_OR_ID = re.compile(r"index|Unnamed: 0|__index_level_0__|(.*[\W_])?id|.*(Id|ID)")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def names_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell.casefold()) is not None


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def names_role(name: object, role: str, chosen: Mapping[str, object]) -> bool:
    """Whether a header cell is a name for this role."""
    if isinstance(chosen.get(role), str):
        return plain(name) == plain(chosen[role])
    word = plain(name)
    return any(word in tier for tier in ROLE_NAMES[role])


def names_ids(name: str) -> bool:
    """Whether a header cell is a name for the ids of users or items."""
    return plain(name) == "id" or any(names_role(name, role, {}) for role in ("user", "item"))


def is_side_header(cells: list[str]) -> bool:
    """Whether a row names the ids or a usual column of a side table, or numbers the columns."""
    if len(cells) < 2 or not any(cells[1:]) or is_number(cells[0]):
        return False
    is_numbered = len(cells) > 3 and cells[1:] == [*map(str, range(len(cells) - 1))]
    has_empty_corner = not cells[0] and len(cells) > 2 and all(cells[1:])
    is_known = any(plain(cell) in _SIDE_NAMES or is_surely_id(cell) for cell in cells)
    return is_numbered or has_empty_corner or names_ids(cells[0]) or is_known


def names_trait(name: str) -> bool:
    return plain(name) in _TRAIT_NAMES


def is_surely_id(name: str) -> bool:
    return plain(name) in _SURE_IDS


def starts_with_row_numbers(names: Sequence[object]) -> bool:
    """Whether a frame's index was saved in front of a side table's ids."""
    return len(names) > 2 and names[0] in INDEX_NAMES and names_ids(str(names[1]))


def counts_rows(cells: list[str]) -> bool:
    """Whether they run from 0 or 1."""
    numbers = list(map(str, range(len(cells) + 1)))
    return cells in (numbers[:-1], numbers[1:])
