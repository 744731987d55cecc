"""Several files as one table, and files that arrive or change under a table."""

import lzma
import os
import socket
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from howdah.formats.tables import tables_in
from howdah.formats.text.delimited import DelimitedFile
from howdah.server import start
from tests.formats.reading import notices, read, refusal, rows
from tests.s3 import s3, s3_environment  # noqa: F401


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pq.write_table(pa.table(content), path, row_group_size=100_000)
    else:
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(*locations, in_place=False):
    return list(tables_in(locations, None, [], lambda _: None, in_place=in_place))


def test_each_file_is_typed_alone_and_columns_join_by_name(session):
    write("d/1.csv", "id;kg;day\n1;0,5;25/03/2024\n")
    write("d/2.txt", "day,kg,id,via\n03/25/2024,1.250,x,web\n")
    write("d/3.csv.xz", lzma.compress(b"id,kg\n3,n/a\n"))
    write("d/4.csv", "")
    write("d/README.txt", "About these files\n")
    assert rows(session, "read_csv('d', filename => true)") == [
        "1|0.5|2024-03-25|None|d/1.csv",
        "x|1.250|2024-03-25|web|d/2.txt",
        "3|None|None|None|d/3.csv.xz",
    ]
    said = "\n".join(notices(session))
    assert all(each in said for each in ("README.txt", "4.csv", '"id" is bigint', '"via" is NULL'))


def test_the_types_of_parquet_files_widen(session):
    write("d/1.parquet", {"a": pa.array([1], pa.int32()), "b": [1], "c": [date(2024, 1, 1)]})
    write("d/2.parquet", {"a": [Decimal("0.0049")], "b": [2.5], "c": [datetime(2024, 1, 1, 9)]})
    assert read(session, "read_parquet('d')") == (
        ["numeric", "double precision", "timestamp without time zone"],
        [("1", "1", "2024-01-01 00:00:00"), ("0.0049", "2.5", "2024-01-01 09:00:00")],
    )


def test_names_that_differ_in_a_symbol_are_not_mixed_up(session):
    write("d/1.csv", "shop,margin,margin %\nn,1200,12\n")
    write("d/2.csv", "shop,margin %,margin\ns,15,3000\n")
    assert rows(session, "read_csv('d')") == ["n|1200|12", "s|3000|15"]
    write("d/3.csv", "shop,margin %\ne,9\n")
    assert "tidy" in refusal(session, "select * from read_csv('d')").hint


def arrive(session, old, new):
    """Makes the table `t` of one file, and then adds another."""
    extension = "parquet" if isinstance(old, dict) else "csv"
    write(f"d/1.{extension}", old)
    session.sql("create external table t location 'd'; table t")
    write(f"d/2.{extension}", new)


@pytest.mark.parametrize(
    ("old", "new", "type", "value"),
    [
        ("k,v\nx,10115\n", "k,v\nx,02134\n", "text", "02134"),
        ("k,v\nx,1\n", "k,v\nx,1.5\n", "numeric", "1.5"),
        ("v\n2024-01-01\n", "v\n2024-01-01 00:00:01\n", "timestamp", "2024-01-01 00:00:01"),
        ("v\n2024-01-01 09:00\n", "v\n2024-01-01 09:00+02\n", "text", "2024-01-01 09:00+02"),
        ("k\nx\n", "k,v\nx,7\n", "bigint", "7"),
        ({"v": [1]}, {"v": ["02134"]}, "text", "02134"),
        ({"v": [1]}, {"v": [1.5]}, "double", "1.5"),
        ({"v": [Decimal("1.50")]}, {"v": [Decimal("0.0049")]}, "numeric", "0.0049"),
        ({"v": [[Decimal("1.50")]]}, {"v": [[Decimal("0.0049")]]}, "numeric[]", "{0.0049}"),
        (
            {"v": [date(2024, 1, 1)]},
            {"v": [datetime(2024, 1, 1, 10)]},
            "timestamp",
            "2024-01-01 10:00:00",
        ),
    ],
)
def test_a_table_widens_for_a_later_file(session, old, new, type, value):
    arrive(session, old, new)
    session.sql("begin isolation level repeatable read read only")
    found_type, found = session.query("select pg_typeof(v), v from t")[1]
    assert (found_type.split()[0], found) == (type, value)
    assert 'column "v" of "t" is now' in notices(session)[-1]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("k,v\nx,2024-01-01 09:00+02\n", "k,v\nx,2024-01-01 09:00\n", "types"),
        ("k,v\nx,25/03/2024\n", "k,v\nx,03/04/2024\n", "date_order"),
        ("k,v\nx,1\n", "k,w\nx,1\n", "Rename"),
        ("k,v\nx,1\n", "p,q\nx,1\n", "Rename"),
        ({"v": [1.5]}, {"v": [2**53 + 1]}, "types"),
        ({"k": [1], "v": [1]}, {"k": [1], "w": [1]}, "Rename"),
    ],
)
def test_a_later_file_that_no_type_can_hold_is_refused(session, old, new, named):
    arrive(session, old, new)
    error = refusal(session, "table t")
    assert ('"2.' in error.message.replace("/", '"'), named in error.hint) == (True, True)


def test_a_table_narrows_again_but_not_past_its_first_types(session):
    arrive(session, "v\n1.5\n", "v,w\nthree,3\n")
    assert rows(session, "t") == ["1.5|None", "three|3"]
    write("d/1.csv", "v\n1\n")
    os.remove("d/2.csv")
    assert session.query("select pg_typeof(v), * from t") == [("numeric", "1")]


def test_a_column_that_is_declared_or_that_a_view_uses_keeps_its_type(session):
    write("d/1.csv", "a,b\n1,2\n")
    session.sql("create external table t location 'd'; create view v as select a from t")
    session.sql("create external table declared (a int, b int) location 'd'")
    write("d/2.csv", "a,b\n3,4.5\n")
    assert rows(session, "v") == ["1", "3"]
    assert "4.5" in refusal(session, "table declared").message
    write("d/3.csv", "a,b\n02134,6\n")
    assert "types" in refusal(session, "table v").hint


def test_a_served_table_widens_under_a_prepared_statement_and_at_a_restart(tmp_path):
    write(tmp_path / "d/1.csv", "a,b\n1,2\n")
    with start(tmp_path / "data") as server, psycopg.connect(server.dsn, autocommit=True) as client:
        server.register_files(tmp_path / "d")
        client.execute("create view v as select a from d")
        assert client.execute("select max(b) from d", prepare=True).fetchall() == [(2,)]
        write(tmp_path / "d/2.csv", "a,b\n3,4.5\n")
        assert client.execute("select max(b) from d", prepare=True).fetchall() == [(4.5,)]
    write(tmp_path / "d/0.csv", "c,b,a\n5,x,6\n")
    with start(tmp_path / "data") as server:
        with pytest.warns(UserWarning):
            server.register_files(tmp_path / "d")
        assert server.sql("select * from v join d using (a) where c = 5").rows() == [(6, "x", 5)]


def test_later_files_may_order_and_lack_columns(session):
    write("d/1.csv", "n,price,zip,day\n1,1.5,08123,2024-01-01\n")
    session.sql("create external table t location 'd'")
    write("d/2.csv", "day,zip,price,n\n2024-01-02,10115,2,3\n")
    write("d/3.csv", "n\n4\n")
    write("d/4.xml", "<n/>")
    assert rows(session, "t")[1:] == ["3|2|10115|2024-01-02", "4|None|None|None"]
    assert ["4.xml" in each for each in notices(session)] == [True]


def test_a_log_is_read_while_it_grows(session, monkeypatch):
    write("log.csv", "n\n1\n")
    cells = DelimitedFile.cells

    def growing(file, watch):
        with open("log.csv", "a") as log:
            log.write("1\n")
        return cells(file, watch)

    session.sql("create external table log location 'log.csv'")
    monkeypatch.setattr(DelimitedFile, "cells", growing)
    for source in ("log", "read_csv('log.csv')"):
        [(count, total)] = session.query(f"select count(*), sum(n) from {source}")
        assert count == total != "1"


def test_a_statement_reads_one_version_of_a_file(session):
    def scan_across(change):
        write("f.parquet", {"n": [1] * 3_000_000})
        session.sql("begin; declare c cursor for select n from read_parquet('f.parquet')")
        session.sql("fetch 1 c")
        change()
        return "move 2999990 c; fetch all c"

    def replace():
        write("new.parquet", {"n": [2] * 3_000_000})
        os.replace("new.parquet", "f.parquet")

    assert session.query(scan_across(replace)) == [("1",)] * 9
    assert session.query("commit; select min(n) from read_parquet('f.parquet')") == [("2",)]
    overwritten = scan_across(lambda: write("f.parquet", {"n": [3] * 3_000_000}))
    assert refusal(session, overwritten).state == "40001"


def test_an_object_that_is_rewritten_within_a_second_is_read_again(session, s3):  # noqa: F811
    for n in range(4):
        session.sql(f"copy (select {n} n) to '{s3}/f.csv' (format csv, header)")
        assert rows(session, f"read_csv('{s3}/f.csv')") == [str(n)]
    failing = f"copy (select 1 / (n - 5) from generate_series(1, 9) n) to '{s3}/f.csv'"
    assert refusal(session, failing).state == "22012"
    assert rows(session, f"read_csv('{s3}')") == ["3"]


@pytest.mark.parametrize(
    "use", ["select * from read_csv('{}')", "copy t from '{}'", "copy t to '{}'"]
)
def test_a_timeout_ends_the_wait_for_a_stalled_s3(session, s3, monkeypatch, use):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{silent.getsockname()[1]}")
        session.sql("create table t (n int); set statement_timeout = 100")
        assert refusal(session, use.format(f"{s3}/f.csv")).state == "57014"
        # The request is still unanswered, and has not given up: it has made no second attempt.
        silent.settimeout(5)
        with silent.accept()[0], pytest.raises(BlockingIOError):
            silent.setblocking(False)
            silent.accept()


def test_a_zip_file_is_read_as_a_folder(session):
    write("p.parquet", {"m": [7]})
    with zipfile.ZipFile("one.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export.csv", "a,b\n1,2\n")
        archive.writestr("__MACOSX/._export.csv", "\0")
    with zipfile.ZipFile("two.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("in/orders.csv", "n\n3\n")
        archive.write("p.parquet")
    assert names("one.zip", "two.zip") == ["one", "orders", "p"]
    assert rows(session, "read_csv('one.zip')") == ["1|2"]
    assert rows(session, "read_parquet('two.zip/p.parquet')") == ["7"]
    write("cut.zip", Path("one.zip").read_bytes()[:50])
    assert "unpacked" in refusal(session, "select * from read_csv('cut.zip')").message


def test_which_folders_are_one_table(session):
    for path, header in {
        "months/jan.csv": "id,n",
        "months/february.csv": "id,n,via",
        "shop/customers.csv": "id,name",
        "shop/products.csv": "id,name,price",
        "mixed/a.csv": "id,x",
        "mixed/b.txt": "id,y",
    }.items():
        write(path, f"{header}\n")
    assert names("months", "shop", "mixed") == ["months", "customers", "products", "a", "b"]
    assert names("shop", in_place=True) == ["shop", "customers", "products"]


def test_a_folder_named_null_is_null_among_numbers(session):
    for store in ("10", "NULL"):
        write(f"d/store={store}/f.parquet", {"n": [1]})
    assert rows(session, "read_parquet('d')") == ["1|10", "1|None"]
    session.sql("create external table t location 'd'")
    write("d/store=007/f.parquet", {"n": [1]})
    assert rows(session, "t") == ["1|007", "1|10", "1|NULL"]
