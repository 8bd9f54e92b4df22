"""Any mix of the ways in which people save a file gives the clean file's result."""

import csv
import io
import warnings
from datetime import UTC, date, datetime, timedelta

from helpers import rows
from hypothesis import given, settings
from hypothesis import strategies as st

import rankfold as rf

FIRST_DAY = date(2024, 1, 13)  # Its day cannot be a month.
IDS = st.sampled_from(["{}", "u{}", "00{}", "Ann Lee {}", "영화{}", "Heat, The ({})"])
TEXTS = st.sampled_from(["Up", 'The "Big" One', "Heat, The", "a|b|c", "Мы; они", "two\nlines"])
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "start": st.sampled_from(["", "\N{BYTE ORDER MARK}"]),
        "title": st.sampled_from(
            [[], ["Our data"], ["Export of the shop, 2024"], ["# made today"]]
        ),
        "pads_title": st.booleans(),
        "case": st.sampled_from([str, str.upper, str.title]),
        "decimal": st.sampled_from(".,"),
        "dates": st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"]),
        "has_total": st.booleans(),
        "has_gap": st.booleans(),
        "order": st.permutations(range(4)),
    }
)


def resaved(path, names, lines, style):
    def spelled(cell):
        if isinstance(cell, date):
            return cell.strftime(style["dates"])
        return str(cell).replace(".", style["decimal"]) if isinstance(cell, float) else cell

    table = [list(map(style["case"], names)), *lines]
    table += [["Total", "", 99.5, ""]] * style["has_total"]
    table = [[spelled(line[k]) for k in style["order"]] for line in table]
    table[2:2] = [[""] * 4] * style["has_gap"]
    title = style["title"] + [""] * 3 * style["pads_title"]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=style["separator"],
        quoting=style["quoting"],
        lineterminator=style["line_end"],
    ).writerows([title, *table])
    path.write_bytes((style["start"] + text.getvalue()).encode())
    return path


def quietly(read, path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*as a total or a note")
        return read(path)


@settings(max_examples=150)
@given(STYLES, IDS, IDS, st.integers(2, 9))
def test_ratings(tmp_path_factory, style, user, item, count):
    lines = [
        [user.format(k % 3), item.format(k), k % 5 + 0.5, FIRST_DAY + timedelta(9 * k)]
        for k in range(count)
    ]
    names = ["user id", "movie_id", "rating", "date"]
    path = resaved(tmp_path_factory.getbasetemp() / "resaved.csv", names, lines, style)
    found = {(str(u), str(i), r, t) for u, i, r, t in rows(quietly(rf.read_ratings, path))}
    seconds = (datetime(*day.timetuple()[:3], tzinfo=UTC).timestamp() for *_, day in lines)
    assert found == {(*line[:3], time) for line, time in zip(lines, seconds, strict=True)}


@settings(max_examples=150)
@given(STYLES, IDS, st.lists(TEXTS, min_size=2, max_size=6))
def test_items(tmp_path_factory, style, item, titles):
    lines = [
        [item.format(k), title, k + 0.25, FIRST_DAY + timedelta(9 * k)]
        for k, title in enumerate(titles)
    ]
    names = ["sku", "title", "price", "released"]
    path = resaved(tmp_path_factory.getbasetemp() / "resaved.csv", names, lines, style)
    table = quietly(rf.read_table, path)
    found = {
        name.lower(): column.to_pylist()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    assert table.column_names[0].lower() == "sku"
    assert [[str(sku), *rest] for sku, *rest in zip(*map(found.get, names), strict=True)] == lines
