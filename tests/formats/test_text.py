"""CSV, JSON lines and workbooks, as people save them."""

import gzip
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from howdah.values.errors import SqlError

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
    "windows-1252": CLEAN.encode("cp1252"),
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


def read(session, call):
    """The types of its columns, and its rows."""
    session.sql(f"create table read as select * from {call}")
    types = "select data_type from information_schema.columns where table_name = 'read'"
    found = session.query(f"{types} order by ordinal_position")
    return [each for (each,) in found], session.query("table read")


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_gives_the_same_table_however_it_was_saved(session, form):
    Path("f.csv").write_bytes(SAVED[form])
    assert read(session, "read_csv('f.csv')") == (TYPES, ROWS)


@pytest.mark.parametrize(
    ("text", "named", "option", "rows"),
    [
        ("d\n01/02/2024\n", "date_order", "date_order => 'dmy'", [("2024-02-01",)]),
        ("a;b\nx;1,234\n", "decimal", "decimal => ','", [("x", "1.234")]),
        ("a,b\nx,1\ny,2\nTotal,3\n", "footer", "footer => 1", [("x", "1"), ("y", "2")]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(session, text, named, option, rows):
    Path("f.csv").write_text(text)
    with pytest.raises(SqlError) as caught:
        session.query("select * from read_csv('f.csv')")
    assert named in caught.value.hint
    assert session.query(f"select * from read_csv('f.csv', {option})") == rows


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


def test_a_workbook_is_read_below_its_title(session):
    book = openpyxl.Workbook()
    for row in (["Sales"], [], ["zip", "day", "price"], ["08123", date(2024, 1, 31), 0.1 + 0.2]):
        book.active.append(row)
    book.save("f.xlsx")
    assert read(session, "read_excel('f.xlsx')") == (
        ["text", "date", "numeric"],
        [("08123", "2024-01-31", "0.3")],
    )


def test_copy_stays_strict(session):
    Path("f.csv").write_bytes(SAVED["semicolons"])
    session.sql("create table t (id int, name text, zip text, day date, price numeric)")
    with pytest.raises(SqlError) as caught:
        session.sql("copy t from 'f.csv' (format csv, header)")
    assert caught.value.state in ("22P04", "22P02")
    session.sql("copy t from 'f.csv' (format csv, header, delimiter ';')")
    assert session.query("table t") == ROWS
