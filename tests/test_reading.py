import gzip

import pytest
from helpers import rows
from hypothesis import given
from hypothesis import strategies as st

import rankfold as rf

BODY = "1,007,4.5\n1,8,0\n2,8,3\n"
CLEAN = "user,item,rating\n" + BODY
ROWS = [(1, "8", 0), (1, "007", 4.5), (2, "8", 3)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="ratings.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return rows(rf.read_ratings(tmp_path / name, **options))

    return write_and_read


@pytest.mark.parametrize("text", [CLEAN, BODY], ids=["header", "no header"])
@pytest.mark.parametrize(
    "resave",
    [
        str,
        str.strip,
        *(
            lambda t, s=s: t.replace(",", s)
            for s in ("\t", ";", "|", "::", " ", " \t  ", ", ", " ; ")
        ),
        *(
            lambda t, e=e: t.replace("\n", e)
            for e in ("\r\n", "\r", "\n\n", "\n  \n", ",\n", "\n,,\n")
        ),
        lambda t: "\ufeff" + t,
        lambda t: "\n\n" + t,
        lambda t: "Film ratings\n\n" + t,
        lambda t: "Film ratings,,\n,,\n" + t,
        lambda t: "# exported, 2024\n" + t,
        lambda t: "Ratings, March\n" + t,
        lambda t: "Ratings export, 2024\n" + t,
        lambda t: "Movie ratings by user\n" + t.replace(",", "\t"),
        lambda t: "Item ratings per user\n" + t.replace(",", " "),
        lambda t: "Ratings for 2024\n" + t.replace(",", " ").replace(".", ","),
        lambda t: "# user item rating\n" + t.replace(",", " "),
        lambda t: t.replace(",", ";").replace(".", ","),
        lambda t: "".join(f"  {line.replace(',', ' ')} \n" for line in t.splitlines()),
        lambda t: "".join('"' + line.replace(",", '","') + '"\n' for line in t.splitlines()),
        lambda t: "".join('"' + line.replace(",", '", "') + '"\n' for line in t.splitlines()),
    ],
)
def test_a_resaved_file_gives_the_clean_result(read, text, resave):
    assert read(resave(text)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        " Rating ,MOVIE ID,User-ID\n4.5,007,1\n0,8,1\n3,8,2\n",
        "user,item,rating,time\n1.0,007,4.5,\n1.0,8,0,\n2.0,8,3,\n",
        ",user,item,rating\n0,1,007,4.5\n1,1,8,0\n2,2,8,3\n",
        'user,item,rating,review\n1,007,4.5,"so, so\n""good"""\n1,8,0,a|b|c|d\n2,8,3,\n',
        '"user" "item" "rating"\n"1" 1 "007" 4.5\n"2" 1 8 0\n"3" 2 8 3\n',
        "Customer product ratings\nrating user item\n4.5 1 007\n0 1 8\n3 2 8\n",
        "user;item;rating\n1,00;007;4,5\n1,00;8;0\n2,00;8;3\n",
        "user,item,rating\n1e+00,007,4.5\n1,8,0\n2.000e+00,8,3\n",
        "userID\tartistID\tweight\n" + BODY.replace(",", "\t"),
    ],
)
def test_columns_are_found_by_name(read, text):
    assert read(text) == ROWS


def test_options_settle_what_names_cannot(read):
    assert read("who,what,mark\n" + BODY, user="who", item="what", rating="mark") == ROWS
    assert read("x#007#1#4.5#y\n", sep="#", user=2, item=1, rating=3, time=False) == [ROWS[1]]
    assert read("Zoë,1,5\n".encode("cp1252"), encoding="cp1252") == [("Zoë", 1, 5)]
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == ROWS


def test_quoted_text_is_left_as_it_is(read):
    assert read('1,"a, ""b""",4\n') == [(1, 'a, "b"', 4)]
    assert read(r'1,"a, \"b\"",4' + "\n" + r'2,"c\","3"') == [(1, 'a, "b"', 4), (2, "c\\", 3)]
    assert read("user,item,rating,text\n" + '1,2,3,"x\ny\nz"\n') == [(1, 2, 3)]


def test_no_row_of_data_is_taken_for_a_header(read):
    assert len(read("ann,dune\nbob,emma\nreader,Film\ncat,z\n")) == 4
    with pytest.warns(rf.RatingsWarning, match="1 row with no rating"):
        assert read("ann,x,NA\nbob,y,4\n") == [("bob", "y", 4)]
    for first in ("ann,x,,", "ann,,,", "ann,x,?,1"):
        with pytest.warns(rf.RatingsWarning, match="1 row with no rating"):
            assert len(read(first + "\nbob,y,4,1\ncat,y,2,2\n", missing="?")) == 2
    assert read("0,1,2\n5,6,4\n", header=False) == [(0, 1, 2), (5, 6, 4)]
    assert read("0,1,2\n5,6,4\n", header=True, user=0, item=1, rating=2) == [(5, 6, 4)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Total,,7.5\n",
        CLEAN + "\nTOTAL:,23,7.5\n,,\n",
        CLEAN + ",Average,2.5\n",
        BODY + "Exported from the shop\n",
        BODY.replace(",", " ") + "Grand Total 7\n",
        "rating,user,item\n4.5,1,007\n0,1,8\n3,2,8\n7.5,Gesamtergebnis,\n",
        "```\n" + CLEAN + "(3 rows)\n```\n",
        CLEAN.replace("\n", "\n,,stars\n", 1),
    ],
)
def test_totals_notes_and_units_are_left_out_with_a_warning(read, text):
    with pytest.warns(rf.RatingsWarning, match="left out"):
        assert read(text) == ROWS


def test_someone_may_be_called_total(read):
    assert len(read("ann,tea,4\nbob,jam,2\nTotal,tea,5\n")) == 3
    assert len(read("1,Up,4\n2,It,2\n900,Mean (2010),5\n")) == 3
    assert len(read("guest misc 4\n1 2 3\n4 5 1\n6 7 2\nstaff misc 2\n")) == 5


def test_ids_lose_what_saving_did_to_them(read):
    assert read('user,item\n"1,234",5\n7,5\n') == [(7, 5, 1), (1234, 5, 1)]
    assert read("user,item\nZoe\u0308,1\nZo\xeb,2\n") == [("Zoë", 1, 1), ("Zoë", 2, 1)]
    assert read("user,item\nZoe\u0308,1\n") == [("Zoe\u0308", 1, 1)]


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode()), name="ratings.csv.gz") == ROWS


def test_names_with_spaces_and_colons_stay_whole(read):
    assert read("Ann Lee,Toy Story 2,5\n") == [("Ann Lee", "Toy Story 2", 5)]
    assert read("ann::Alien: Covenant::5::1970-01-01 00:01:00\n") == [
        ("ann", "Alien: Covenant", 5, 60)
    ]
    assert read("1 B01 4,5\n2 B02 3,0\n") == [(1, "B01", 4.5), (2, "B02", 3)]
    assert read('1::"Up" again::4\n2::"a::b"::3\n') == [(1, '"Up" again', 4), (2, "a::b", 3)]
    assert read("user 1,item 2\nuser 1,item 2\n") == [("user 1", "item 2", 2)]
    assert read("user,item,rating\nNA,null,1\n") == [("NA", "null", 1)]


def test_late_rows_do_not_change_how_early_ones_are_read(read):
    text = "".join(f"{k},155061224,3\n" for k in range(100_000)) + f"{2**64 + 1},0155061224,3.5\n"
    found = read(text)
    assert (found[0], found[-1]) == ((0, "155061224", 3), (2**64 + 1, "0155061224", 3.5))


def test_unrated_rows_are_counted_in_one_warning(read):
    with pytest.warns(rf.RatingsWarning, match="left out 1 row with no rating"):
        assert len(read("user,item,rating,note\n1,2,3,\n,,,\n,,,see me\n4,5,1,\n")) == 2
    with pytest.warns(rf.RatingsWarning, match="left out 4 rows with no rating") as caught:
        assert read(CLEAN + "3,1,\n3,2,NaN\n3,3,NA\n3,4,  \n") == ROWS
    assert len(caught) == 1


def test_a_stray_byte_in_a_large_file_is_kept_and_reported(read):
    text = "".join(f"{k},a,1\n" for k in range(20_000)).encode() + b"-1,a\xdf,2\n"
    with pytest.warns(rf.RatingsWarning, match="line 20001: this is not utf-8"):
        assert read(text)[0] == (-1, r"a\xdf", 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("user,item,rating\n", "no rows below the header"),
        ("one\ntwo\n", "name it with sep="),
        (
            CLEAN + "\n,,\n3,9,five\n",
            "line 7, column 'rating': found 'five', but a rating must be a",
        ),
        (
            "Title\n" + BODY + "3,9,-inf\n",
            "line 5, column 2: found '-inf', but a rating must be finite",
        ),
        ("1,9,five\n" + BODY, "line 1, column 2: found 'five'"),
        (CLEAN + ",9,4\n", "line 5, column 'user': found '', but the id is missing"),
        (CLEAN + "3,9.78E+12,4\n", "line 5, column 'item'.*rounded as a number"),
        (CLEAN + "3,9\n", "line 5: expected 3 fields, found 2"),
        ("3,9\n" + BODY, "line 1: expected 3 fields, found 2"),
        (CLEAN + "3,9,4,5\n", "line 5: expected 3 fields, found 4"),
        ("user,item,rating\n1,2,3,5\n", "the header has 3 fields, but the rows have 4"),
        ('user,item,rating,note\n1,2,3,"oh\n4,5,1,no\n', "line 2: a quote opens here"),
        ("user;item;plays\n1;2;1,234\n", "line 2.*decimals or thousands"),
        ("user,item,rating,date\n1,2,3,01/02/2024\n", "line 2, column 'date'.*dayfirst="),
        ("who,what,mark\n" + BODY, "no user column among 'who', 'what', 'mark'"),
        ('user,item,rating,note\r1,2,3,"oh\r4,5,1,no', "line 2: a quote opens here"),
        ("user,item,liked\n1,2,True\n", "'liked' may be it"),
        ("user,item,\n1,2,5\n", "'' may be it"),
        ("user,item,amount_paid\n1,2,NA\n1,3,NA\n1,4,5\n", "'amount_paid' may be it"),
        ("0,1,2\n5,6,4\n", "set header="),
        ("1,2,3,4,5\n", "5 columns and no header"),
        ("0,1,10,4.5\n1,1,11,3\n2,2,10,2\n", "column 0 may number the rows"),
        ('user,item,rating,note\n1,2,3,"a\n4,5,1,b"\n6,7,2,c\n', "line 2: .*swallow"),
        (gzip.compress(CLEAN.encode(), mtime=0), r"end its name in \.gz"),
        ("1,2,1365029107\n", "looks like times"),
        ("Zoë,1,5\n".encode("cp1252"), "line 1: this is not utf-8 text; name the file's encoding"),
        (CLEAN.encode("utf-16"), "encoding="),
        (CLEAN.encode("utf-16-le"), "encoding="),
        pytest.param("x" * 10**7, "line 1 is longer than the limit", id="long line"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=r"ratings\.csv.*" + message):
        read(content)


@pytest.mark.parametrize("name", ["absent.csv", "absent.mat"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        rf.read_ratings(tmp_path / name)


@pytest.mark.parametrize("name", ["ratings.mat", "ratings.mtx", "ratings.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(ValueError, match=name):
        read(CLEAN, name=name)


@given(
    st.lists(
        st.sampled_from(
            [
                *b'1 2.5 x , ; " :: user,item {"user": } \\ 7:'.split(),
                *(bytes([c]) for c in b" \t\r\n\n\0\xff"),
            ]
        ),
        max_size=30,
    )
)
@pytest.mark.filterwarnings("ignore::rankfold.RatingsWarning")
@pytest.mark.parametrize("start", [b"", b"user,item,rating\n1,2,3\n"])
@pytest.mark.parametrize("reader", [rf.read_ratings, rf.read_table])
def test_any_bytes_are_read_or_refused_by_name(tmp_path_factory, reader, start, parts):
    (path := tmp_path_factory.getbasetemp() / "any.txt").write_bytes(start + b"".join(parts))
    try:
        outcome = len(reader(path))
    except ValueError as error:
        outcome = str(error)
    assert outcome > 0 if isinstance(outcome, int) else "any.txt" in outcome
