"""CSV and JSON, as people save them."""

import gzip
import lzma
from pathlib import Path

import pytest

from howdah.values.errors import SqlError
from tests.formats.reading import notices, read, refusal, rows

CLEAN = """\
id,name,zip,day,price
1,Zoë,08123,2024-01-31,1234.50
2,Ann,10115,2024-02-01,0.99
3,Bo,94107,2024-03-15,
"""
ROWS = [
    ("1", "Zoë", "08123", "2024-01-31", "1234.50"),
    ("2", "Ann", "10115", "2024-02-01", "0.99"),
    ("3", "Bo", "94107", "2024-03-15", None),
]
TYPES = ["bigint", "text", "text", "date", "numeric"]


def with_dates(*spellings):
    text = CLEAN
    for row, spelling in zip(ROWS, spellings, strict=True):
        text = text.replace(row[3], spelling)
    return text.encode()


SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "xz": lzma.compress(CLEAN.encode()),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "details": f"Exported,2024-05-01\nBy,Ann\n{CLEAN}".encode(),
    "comments": f"# a list\n{CLEAN}".encode(),
    "short years": with_dates("1/31/24", "2/1/24", "3/15/24"),
    "short named years": with_dates("31-Jan-24", "01-Feb-24", "15-Mar-24"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": f"Sales report\n\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"').encode(),
    "day first": with_dates("31/01/2024", "01/02/2024", "15/03/2024"),
    "month first": with_dates("1/31/2024", "2/1/2024", "3/15/2024"),
    "dotted": with_dates("31.01.2024", "01.02.2024", "15.03.2024"),
    "named months": with_dates("31 Jan 2024", "1 Feb 2024", "15 Mar 2024"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_gives_the_same_table_however_it_was_saved(session, form):
    Path("f.csv").write_bytes(SAVED[form])
    assert read(session, "read_csv('f.csv')") == (TYPES, ROWS)


AMBIGUOUS = [
    ("d\n01/02/2024\n", "date_order => 'dmy'", ["2024-02-01"]),
    ("d\n01.02.2024\n", "date_order => 'mdy'", ["2024-01-02"]),
    ("d\n15/01/24\n", "date_order => 'ymd'", ["2015-01-24"]),
    ("a,b\n25/03/2024,01/02/2024\n", "date_order => 'dmy'", ["2024-03-25|2024-02-01"]),
    ("a;b\nx;1,234\n", "decimal => ','", ["x|1.234"]),
    ("a;b\n0,5;1.250\n", "decimal => ','", ["0.5|1250"]),
    ('bins,kg\n"2,3",1.250\n', "decimal => '.'", ["2,3|1.250"]),
    ("a,b\nx,1\ny,2\nTotal,3\n", "footer => 1", ["x|1", "y|2"]),
    ("a,b\nx,1\ny,2\nthe end\n", "footer => 1", ["x|1", "y|2"]),
    ("Sales, May\na,b\nx,1\n", "skip => 1", ["x|1"]),
    ("name,,\nann,Oslo,a\n", "skip => 0", ["ann|Oslo|a"]),
    (",,total\nann,Oslo,x\nbo,Lund,1\n", "header => 1", ["ann|Oslo|x", "bo|Lund|1"]),
    ("# a, b\n# c, d\nname,city\nann,Oslo\n", "comment => '#'", ["ann|Oslo"]),
    ("name\nLee, Ann\nDoe, Jo\n", "delimiter => 'tab'", ["Lee, Ann", "Doe, Jo"]),
    ('a,b\n1,"x \\"y\\", \\\\"\n2,\\n\n', r"escape => '\'", ['1|x "y", \\', "2|\\n"]),
    ('# "a\n# b, c\nn,w\n1,"x\n# y"\n# z,\n2,y\n', "comment => '#'", ["1|x\n# y", "2|y"]),
    ("# note\nn\n1\n# more\n2\n", "comment => '#'", ["1", "2"]),
    ('a,b,c\n1,"x\ny"\n2\n3,z,4\n', "pad => true", ["1|x\ny|None", "2|None|None", "3|z|4"]),
    ("a,b\n1,2\n3\n4,5,6\n7,8\n", "bad_rows => 'skip'", ["1|2", "7|8"]),
    ("town\nŁódź\n".encode("cp1250"), "encoding => 'cp1250'", ["Łódź"]),
    ("price\n£3.50\n".encode("cp1252"), "encoding => 'cp1252'", ["3.50"]),
    ("a\nx\n".encode("utf-16-le"), "encoding => 'utf-16-le'", ["x"]),
    ("t\n2024-01-01 10:00:00.000000001\n", "types => 't text'", ["2024-01-01 10:00:00.000000001"]),
]


@pytest.mark.parametrize(("text", "option", "expected"), AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(session, text, option, expected):
    Path("f.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert option.split()[0] in refusal(session, "select * from read_csv('f.csv')").hint
    assert rows(session, f"read_csv('f.csv', {option})") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",city\nann,Oslo\nbo,Lund\n", ["ann|Oslo", "bo|Lund"]),
        ("a,,\nx,y,z\n1,2,3\n", ["1|2|3"]),
        ("Staff\n\nname,city\nann,Oslo\n", ["ann|Oslo"]),
        ("name,city,\nann,Oslo,x\nbo,Lund,y\n", ["ann|Oslo|x", "bo|Lund|y"]),
        ('n\n\n5\n\n""\n\n', ["None", "5", "None", "None", "None"]),
        ("part\n4410-22-87\n2024-01-31\n", ["4410-22-87", "2024-01-31"]),
        ("code\n45/67/89\n", ["45/67/89"]),
        ('bins,kg\n"2,3",0.5\n7,1.250\n', ["2,3|0.5", "7|1.250"]),
        ("host\n192.168.100.200\n", ["192.168.100.200"]),
        ("a,b\n", []),
        ("#,name\n1,x\n", ["1|x"]),
        ("colour,n\n#fff,1\n", ["#fff|1"]),
    ],
)
def test_no_row_or_digit_is_lost_to_a_guess(session, text, expected):
    Path("f.csv").write_text(text)
    assert rows(session, "read_csv('f.csv')") == expected


def test_one_short_row_is_not_taken_for_the_start_of_a_footer(session):
    Path("f.csv").write_text("a,b\n1,2\n3\n" + "4,5\n" * 6)
    assert "footer" not in refusal(session, "select * from read_csv('f.csv')").hint


def test_bad_rows_are_counted_for_each_statement(session):
    Path("f.csv").write_text('n,w\n1,a\n"x\ny"\n2,b,c\nthree,d\n4,e\n')
    call = "read_csv('f.csv', bad_rows => 'skip', types => 'n int')"
    for _ in range(2):
        assert rows(session, call) == ["1|a", "4|e"]
        assert notices(session) == ['"f.csv": left out 3 bad rows (line 3, 5, 6)']


def test_rows_of_separators_are_told_of_or_kept(session):
    Path("f.csv").write_text("a,b\n1,2\n,\n")
    assert rows(session, "read_csv('f.csv')") == ["1|2"]
    assert "1 row of only separators" in notices(session)[0]
    assert rows(session, "read_csv('f.csv', tidy => false)") == ["1|2", "None|None"]


def test_json_values_keep_their_types(session):
    Path("f.jsonl").write_text(
        '{"n": 9, "s": "1.10", "d": "2024-01-31", "e": "01/02/2024", "m": 1.125}\n'
        '{"n": 1e3, "s": "1.1", "d": null, "e": "03/04/2024", "m": "2,5"}\n'
    )
    assert read(session, "read_json('f.jsonl')") == (
        ["numeric", "text", "date", "text", "text"],
        [
            ("9", "1.10", "2024-01-31", "01/02/2024", "1.125"),
            ("1000", "1.1", None, "03/04/2024", "2,5"),
        ],
    )
    call = "read_json('f.jsonl', types => 'm numeric', decimal => ',')"
    assert session.query(f"select m from {call}") == [("1.125",), ("2.5",)]


def test_a_path_leads_to_the_rows_of_a_json_document(session):
    Path("f.json").write_text('{"page": 1, "data": {"items": [{"n": 1}, {"n": 2}]}}')
    for path in ("data.items", "$.data.items[*]"):
        assert rows(session, f"read_json('f.json', path => '{path}')") == ["1", "2"]
    assert refusal(session, "select * from read_json('f.json', path => 'x')").hint == (
        "It has page, data."
    )


def test_bad_lines_of_json_can_be_left_out_but_a_cut_array_is_refused(session):
    Path("f.jsonl").write_text('{"n": 1}\n{"n": \n{"n": 3}\noops\n')
    assert rows(session, "read_json('f.jsonl', bad_rows => 'skip')") == ["1", "3"]
    assert notices(session) == ['"f.jsonl": left out 2 bad rows (line 2, 4)']
    Path("f.json").write_text('[{"n": 1},\n{"n": 2},\n')
    assert "cut short" in refusal(session, "select * from read_json('f.json')").message


def test_long_numbers_keep_every_digit(session):
    row = ("123456789012345678901234567890", "0.1234567890123456789012", "007")
    Path("f.csv").write_text(f"a,b,c\n{','.join(row)}\n")
    assert session.query("select * from read_csv('f.csv')") == [row]


def test_a_value_far_down_decides_the_type(session):
    Path("f.csv").write_text("n\n" + "1\n" * 700_000 + "2.5\n")
    assert session.query("select sum(n) from read_csv('f.csv')") == [("700002.5",)]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("a,b\n1,2\n3,4\n5\n6,7\n", "", 'line 4: the row ends before column "b"'),
        ("a,b\n1,2\n3,4\n5,6,7\n", "", 'line 4: the row goes on after the last column, "b"'),
        ('a,b\n"x\ny",2\nz,oops\n', ", types => 'b int'", 'line 4, column "b"'),
        ('a,b\n1,2\n3,"4\n5,6\n', "", "line 3"),
        ("", "", "empty"),
    ],
)
def test_a_bad_row_is_reported_with_its_place(session, text, options, said):
    Path("f.csv").write_text(text)
    with pytest.raises(SqlError) as caught:
        session.query(f"select * from read_csv('f.csv'{options})")
    assert said in caught.value.message


def test_json_lines_keep_numbers_exact_and_nesting_as_jsonb(session):
    Path("f.jsonl").write_text(
        '{"price": 0.10, "zip": "08123", "tags": {"b": [1], "a": null}}\n'
        '{"price": 12345678901234567890.25, "late": true}\n'
    )
    assert read(session, "read_json('f.jsonl')") == (
        ["numeric", "text", "jsonb", "boolean"],
        [
            ("0.10", "08123", '{"a": null, "b": [1]}', None),
            ("12345678901234567890.25", None, None, "t"),
        ],
    )


def test_a_bad_line_of_json_is_reported(session):
    Path("f.jsonl").write_text('{"a": 1}\n{"a": }\n')
    with pytest.raises(SqlError, match="line 2"):
        session.query("select * from read_json('f.jsonl')")


def test_copy_stays_strict(session):
    Path("f.csv").write_bytes(SAVED["semicolons"])
    session.sql("create table t (id int, name text, zip text, day date, price numeric)")
    with pytest.raises(SqlError) as caught:
        session.sql("copy t from 'f.csv' (format csv, header)")
    assert caught.value.state in ("22P04", "22P02")
    session.sql("copy t from 'f.csv' (format csv, header, delimiter ';')")
    assert session.query("table t") == ROWS


def test_a_header_in_the_middle_of_a_file_is_no_row(session):
    Path("f.csv").write_text("name,city\nann,city\n\nname,city\nbo,Oslo\n")
    assert "line 4: this row repeats" in refusal(session, "select * from read_csv('f.csv')").message
    assert len(rows(session, "read_csv('f.csv', header => true)")) == 3
