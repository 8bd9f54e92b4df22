"""Numbers and times, however they are spelled."""

from datetime import UTC, datetime

import numpy as np
import pytest
from helpers import arrays
from hypothesis import given
from hypothesis import strategies as st

import rankfold as rf

DAY = 1_706_659_200  # 2024-01-31
MOMENT = DAY + 21 * 3600 + 5 * 60


def converted(name, cells, **options):
    pairs = {"user": range(len(cells)), "item": [1] * len(cells)}
    table = arrays(rf.Ratings(pairs | {name: cells}, **options))
    return table["rating" if name == "rating" else "time"].tolist()


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1234.5", "-2"], {}),
        (["1234,5", "\N{MINUS SIGN}2"], {}),
        (["1,234.5", "-2"], {}),
        (["1.234,5", "-2,0"], {}),
        (["1\N{NO-BREAK SPACE}234,5", " -2 "], {}),
        (["1'234.50", "-\N{FULLWIDTH DIGIT TWO}"], {}),
        (["1234,500", "-2,000"], {}),
        (["1.234,5", "-2"], {"decimal": ","}),
    ],
)
def test_numbers(cells, options):
    assert converted("rating", cells, **options) == [1234.5, -2]


def test_a_mark_that_could_be_either_needs_settling(tmp_path):
    with pytest.raises(ValueError, match=r"row 1.*decimal="):
        converted("rating", ["7", "1,500"])
    assert converted("rating", ["1,500"], decimal=",") == [1.5]
    assert converted("rating", ["1,500"], decimal=".") == [1500]
    assert converted("rating", ["1,5", "2.5"]) == [1.5, 2.5]
    with pytest.raises(ValueError, match=r"row 2.*must be a number"):
        converted("rating", ["2.5", "1,000.5", "1,5"])

    (path := tmp_path / "r.csv").write_text("user;item;plays\n1;1;12\n1;2;1.500\n")
    with pytest.raises(ValueError, match=r"line 3.*decimal="):
        rf.read_ratings(path)
    assert arrays(rf.read_ratings(path, decimal=","))["rating"].tolist() == [12, 1500]


def test_truth_is_a_rating():
    assert converted("rating", ["TRUE", "false"]) == [1, 0]


@pytest.mark.parametrize(
    "cell",
    [
        *(MOMENT * 1000**k for k in range(4)),
        str(MOMENT * 1000),
        f"{MOMENT:,}",
        "2024-01-31T21:05:00Z",
        "2024-01-31 21:05:00.000 UTC",
        "2024-02-01T06:05+09:00",
        f"{MOMENT:.9e}",
        202401312105,
        20240131210500,
        "Wed Jan 31 21:05:00 2024",
        "2024-01-31 21:05:00,000",
        "2024/1/31 21:05",
        "31.01.2024 21:05:00",
        "1/31/24 9:05 PM",
        "Jan 31st, 2024 at 9:05 p.m.",
        "Wed, 31 Jan 2024 16:05:00 -0500",
        "31-JANUARY-2024 21:05",
        "2024년 1월 31일 21:05",
    ],
)
def test_times(cell):
    assert converted("time", [cell]) == [MOMENT]


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("time", [20240131, 20240201], [DAY, DAY + 86_400]),
        ("date", [45322.5], [DAY + 43_200]),
        ("time", [DAY * 1000, DAY], [DAY, DAY]),
        ("time", [DAY * 1000, 5000], [DAY, 5]),
        ("time", ["2024-01-31", "2024-01-31 01:00+01:00", "1/31/2024 12:00 am"], [DAY] * 3),
        ("time", [45322, 7], [45322, 7]),
        ("time", [20240131, 20240132], [20240131, 20240132]),
    ],
)
def test_a_whole_column_decides_its_unit(name, cells, seconds):
    assert converted(name, cells) == seconds


@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m-%d-%y %I:%M:%S %p", "%b %d, %Y %H:%M:%S"]),
)
def test_dates_come_back_or_are_called_unclear(moments, form):
    cells = [moment.strftime(form) for moment in moments]
    expected = [moment.replace(microsecond=0, tzinfo=UTC).timestamp() for moment in moments]
    assert converted("time", cells, dayfirst=form.startswith("%d")) == expected
    try:
        found = converted("time", cells)
    except ValueError as error:
        found = expected if "dayfirst=" in str(error) else None
    assert found == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 1.*dayfirst="),
        (["31/01/2024", "01/31/2024"], "row 1.*in one order"),
        (["2024-01-31", "2024-02-30"], "row 1.*real"),
        (["2024-01-31", "soon"], "row 1.*time=False"),
    ],
)
def test_a_date_that_is_unclear_or_false_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        converted("time", cells)


def test_a_date_and_a_time_of_day_are_joined():
    table = {"user": [1], "item": [2], "date": ["31/01/2024"]}
    assert arrays(rf.Ratings(table | {"time": ["9:05 PM"]}))["time"].tolist() == [MOMENT]
    with pytest.raises(ValueError, match="choose with time="):
        rf.Ratings(table | {"time": [2105]})


def test_predictions_take_times_in_any_unit():
    times = DAY + 86_400 * np.arange(40)
    table = {"user": [1] * 40, "item": range(40), "rating": [2] * 20 + [4] * 20}
    model = rf.TimeSVDpp().fit(table | {"time": times * 1000})
    early = model.predict(1, 99, times=DAY)
    assert (
        early == model.predict(1, 99, times=DAY * 1000) == model.predict(1, 99, times="31 Jan 2024")
    )
    assert early < model.predict(1, 99, times=times[-1])
