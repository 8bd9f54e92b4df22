"""read_table."""

import gzip
from datetime import date

import pytest

import rankfold as rf

CLEAN = 'movieId,title,year,score\n1,"Heat, The",1995,7.5\n20,Ünï 영화,,8\n'
ROWS = [
    {"movieId": 1, "title": "Heat, The", "year": 1995, "score": 7.5},
    {"movieId": 20, "title": "Ünï 영화", "year": None, "score": 8},
]


@pytest.fixture
def read(tmp_path):
    def read(text, encode=str.encode, name="items.csv", **options):
        (tmp_path / name).write_bytes(encode(text))
        return rf.read_table(tmp_path / name, **options).to_pylist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Our films,,,\n,,,\n" + CLEAN,
        CLEAN.replace("\n", ",\n"),
        "," + CLEAN.replace("\n1,", "\n0,1,").replace("\n20,", "\n1,20,"),
        CLEAN.replace("1,", "1.0,").replace("20,", "20.0,"),
        'movieId , title, year, score\n 1, "Heat, The", 1995 ,7.5\n20,Ünï 영화, ,8',
        "movieId;title;year;score\n1;Heat, The;1995;7,5\n20;Ünï 영화;;8\n",
        "movieId\ttitle\tyear\tscore\n1\tHeat, The\t1995\t7.5\n20\tÜnï 영화\tNA\t8\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text) == ROWS


def test_a_row_with_a_word_such_as_id_is_no_header(read):
    text = "code,kind,state\ns1,video,MA\ns2,text,TX\ns3,image,ID\nid,a,b\n"
    assert [row["code"] for row in read(text, header=True)] == ["s1", "s2", "s3", "id"]


def test_a_total_row_is_left_out(read):
    with pytest.warns(rf.RatingsWarning, match="as a total"):
        assert read(CLEAN + "Total,,1995,15.5\n") == ROWS


def test_dates_and_thousands(read):
    expected = [["a", date(2024, 2, 1), 1500, 2.5], ["b", None, 7, 3]]
    for text, options in (
        ("id,day,sold,price\na,2024-02-01,1500,2.5\nb,,7,3\n", {}),
        ('id,day,sold,price\na,1 Feb 2024,"1,500",2.5\nb,?,7,3\n', {"missing": "?"}),
        ("id;day;sold;price\na;01.02.2024;1.500;2,5\nb;NA;7;3\n", {"dayfirst": True}),
    ):
        assert [list(row.values()) for row in read(text, **options)] == expected


@pytest.mark.parametrize(
    ("text", "options", "ids"),
    [
        ("genre,movieId\nWar,1\nWar,2\n", {}, [1, 2]),
        ("Nummer,isbn\n1,555\n2,777\n", {}, [1, 2]),
        ("Nummer,isbn\n1,555\n2,777\n", {"id": "ISBN"}, [555, 777]),
        ("sku\n007\nA 8\n", {}, ["007", "A 8"]),
        (",title,year\n10,Up,2009\n7,It,2017\n", {}, [10, 7]),
        ("5\n6\n", {}, [5, 6]),
        ("Toy Story\nUp\n", {}, ["Toy Story", "Up"]),
    ],
)
def test_the_ids_come_first(read, text, options, ids):
    assert [next(iter(row.values())) for row in read(text, **options)] == ids


def test_compression_and_encodings(read):
    assert read(CLEAN, lambda text: gzip.compress(text.encode()), "items.csv.gz") == ROWS
    assert read(CLEAN, lambda text: text.encode("utf-16"), encoding="utf-16") == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "1::Heat (1995)::Crime|Drama\n2::Up, Up::Comedy|Kids\n",
            [[1, "Heat (1995)", "Crime|Drama"], [2, "Up, Up", "Comedy|Kids"]],
        ),
        ("isbn,zip\n007,02134\n7,90210\n", [["007", "02134"], ["7", "90210"]]),
        ('id,text\na1,"two\nlines"\nb2,None\n', [["a1", "two\nlines"], ["b2", "None"]]),
        ("film,plot\n1,a b\n2,c d\n", [[1, "a b"], [2, "c d"]]),
        (
            "Item Code,Use\n1,red big shoe\n2,blue wool hat\n",
            [[1, "red big shoe"], [2, "blue wool hat"]],
        ),
        (
            "t1,Up,a|b\nt2,Heat,c|d\nt3,It,e\n",
            [["t1", "Up", "a|b"], ["t2", "Heat", "c|d"], ["t3", "It", "e"]],
        ),
        ("a1,\na2,hat\na3,sock\n", [["a1", None], ["a2", "hat"], ["a3", "sock"]]),
        ("Movies, 2024\nid,title\n1,Up\n2,It\n", [[1, "Up"], [2, "It"]]),
        ("tt1,Up,unknown\ntt2,It,1995\n", [["tt1", "Up", "unknown"], ["tt2", "It", "1995"]]),
        ("title;year\nHeat, The;1995\nIt, A;1999\n", [["Heat, The", 1995], ["It, A", 1999]]),
        ("코드,설명\nx1,a b\nx2,c d\n", [["x1", "a b"], ["x2", "c d"]]),
        ("name,description\nhat,warm\n", [["hat", "warm"]]),
        ("name,0,1,2\nhat,5,6,7\n", [["hat", 5, 6, 7]]),
        ("1,\n2,a b\n3,c d\n", [[1, None], [2, "a b"], [3, "c d"]]),
        (f"id,n\n{2**64},1\n5,2\n", [[str(2**64), 1], ["5", 2]]),
    ],
)
def test_ids_and_codes_are_kept_whole(read, text, rows):
    assert [list(row.values()) for row in read(text)] == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("id,day\n1,01/02/2024\n", "line 2, column 'day'.*dayfirst="),
        ("title,user,item\nUp,1,2\n", "any of 'user', 'item'.*id="),
        ("id,text\n", "no rows below the header"),
        ("id,text\n1,a\n,b\n", "line 3, column 'id'.* the id is missing"),
        ("id,text\n1,a\n2,b\n3,c,d\n", "line 4: expected 2 fields"),
        ("상품코드,설명(한글)\nx1,a b\ny2,c d\n", "may be a header.* header="),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
