"""COPY FROM: what is stored, and what a fault says and leaves behind."""

import struct
import threading

import psycopg
import pytest

from howdah.formats.copy import block, text_reader
from howdah.formats.copy.binary_reader import SIGNATURE, TRAILER
from tests.exec.commands.copy.copying import Refusal, copy_in, copy_out, rows_of

TEXT = "copy t from stdin"
CSV = "copy t from stdin (format csv)"


@pytest.mark.parametrize(
    ("sql", "data", "expected"),
    [
        (TEXT, b"\\N\t\n\\\\N\ta\\tb\\\\n\n", [(None, ""), ("\\N", "a\tb\\n")]),
        (TEXT, b"a\\\tb\t\\101\\xc3\\xa9\\\nc", [("a\tb", "Aé\nc")]),
        (TEXT, b"a\tb\r\n\\.\r\nnever read", [("a", "b")]),
        (CSV, b',""\n"x,""y""\nz",a"b,"c\n', [(None, ""), ('x,"y"\nz', "ab,c")]),
        (CSV, b"a,b\n\xef\xbb\xbfc,\\.\n", [("a", "b"), ("\ufeffc", "\\.")]),
        ("copy t from stdin (format csv, header match)", b'a,"b"\r1,2\r', [("1", "2")]),
        ("copy t from stdin (format csv, force_not_null (a))", b",\n,\n", [("", None)] * 2),
        ("copy t from stdin (format csv, force_null *)", b'"",\n"",\n', [(None, None)] * 2),
        ("copy t (b) from stdin (encoding 'win1252')", b"\x80\n\xe9\n", [(None, "€"), (None, "é")]),
        ("copy t from stdin where a < b", b"x\ty\ny\tx\n", [("x", "y")]),
    ],
)
def test_values(howdah, sql, data, expected):
    howdah.execute("create table t (a text, b text)")
    assert copy_in(howdah, sql, data) == f"COPY {len(expected)}"
    assert rows_of(howdah) == expected


@pytest.mark.parametrize(
    ("sql", "bad_line", "state", "context"),
    [
        (TEXT, b"x\ta", "22P02", 'line 501, column id: "x"'),
        (TEXT, b"0\ttoo long", "22001", 'line 501, column note: "too long"'),
        (TEXT, b"0", "22P04", 'line 501: "0"'),
        (TEXT, b"", "22P02", 'line 501, column id: ""'),
        (TEXT, b"0\ta\tb", "22P04", 'line 501: "0\ta\tb"'),
        (TEXT, b"0\ta\r", "22P04", "line 501"),
        (TEXT, b"0\ta\\.", "22P04", "line 501"),
        (TEXT, b"0\t\xff", "22021", "line 501"),
        (TEXT, b"0\t\0", "22021", "line 501"),
        (TEXT, b"0\t\\000", "22021", 'line 501: "0\t\\000"'),
        (TEXT, b"17\ta", "23505", "line 501"),
        (TEXT, b"-1\ta", "23514", "line 501"),
        (CSV, b",a", "23502", "line 501"),
        (CSV, b'x,"\n"', "22P02", 'line 502, column id: "x"'),
    ],
)
def test_the_first_fault_is_named_and_nothing_is_kept(howdah, sql, bad_line, state, context):
    howdah.execute("create table t (id int primary key check (id >= 0), note varchar(3))")
    form = b"%d,a\n" if sql is CSV else b"%d\ta\n"
    lines = [form % number for number in range(1, 1000)]
    data = b"".join([*lines[:500], bad_line, b"\n", *lines[500:], b"a later fault\n"])
    refusal = copy_in(howdah, sql, data)
    assert (refusal.state, refusal.context) == (state, f"COPY t, {context}")
    assert rows_of(howdah) == []


@pytest.mark.parametrize("format", ["text", "csv", "binary"])
def test_what_is_written_is_read_back(howdah, small_blocks, format):
    howdah.execute(
        r"""create table original as
            select n, n / 8.0 as q, date '2024-01-01' + n as d, array[n, null] as l,
                   (array[null, '', '\N', E'a\tb\r\n\\', '"é",'])[1 + n % 5] as s
            from generate_series(1, 40) n;
            create table t (like original)"""
    )
    data = b"".join(copy_out(howdah, f"copy original to stdout (format {format})"))
    assert copy_in(howdah, f"copy t from stdin (format {format})", data, cut=50) == "COPY 40"
    assert rows_of(howdah) == rows_of(howdah, "original")


@pytest.mark.parametrize(
    ("sql", "line"), [(TEXT, b"\\N\ta\\\\.\\n\n"), (CSV, b'1,"a ""b""\r\nc"\r\n')]
)
def test_ordinary_input_is_not_read_line_by_line(howdah, monkeypatch, sql, line):
    split, careful = text_reader.Splitter.split, []
    monkeypatch.setattr(text_reader.Splitter, "split", lambda *it: careful.append(it) or split(*it))
    howdah.execute("create table t (n int, s text)")
    assert copy_in(howdah, sql, line * 1000) == "COPY 1000"
    assert len(careful) == 1


def test_defaults_and_generated_columns_apply(howdah):
    howdah.execute(
        """create table t (id int generated always as identity, n int default 7,
                           twice int generated always as (n * 2) stored)"""
    )
    copy_in(howdah, "copy t (n) from stdin (default '?')", b"1\n?\n\\N\n")
    copy_in(howdah, TEXT, b"9\t3\n")
    assert rows_of(howdah) == [(1, 1, 2), (2, 7, 14), (3, None, None), (9, 3, 6)]


def test_foreign_keys_are_checked_at_the_end(howdah, small_blocks):
    howdah.execute("create table t (id int primary key, parent int references t)")
    chain = b"".join(b"%d\t%d\n" % (id, id + 1) for id in range(20))
    assert copy_in(howdah, TEXT, chain, cut=5).state == "23503"
    assert copy_in(howdah, TEXT, chain + b"20\t\\N\n", cut=5) == "COPY 21"


def test_unreadable_rows_can_be_skipped_up_to_a_limit(howdah):
    notices = []
    howdah.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    howdah.execute("create table t (n int)")
    sql, data = "copy t from stdin (on_error ignore, reject_limit {})", b"1\nx\n2\n9999999999\n"
    assert copy_in(howdah, sql.format(1), data).context == 'COPY t, line 4, column n: "9999999999"'
    assert copy_in(howdah, sql.format(2), data) == "COPY 2"
    assert notices == ["2 rows were skipped due to data type incompatibility"]


def test_a_key_that_another_transaction_commits_meanwhile_is_a_duplicate(howdah, dsn):
    howdah.execute("create table t (id int primary key)")
    with psycopg.connect(dsn) as other:
        other.execute("insert into t values (2)")
        committer = threading.Timer(0.05, other.commit)
        committer.start()
        refusal = copy_in(howdah, TEXT, b"1\n2\n3\n")
        committer.join()
    assert (refusal.state, refusal.context) == ("23505", "COPY t, line 2")


HEADER = SIGNATURE + bytes(8)
ROW = struct.pack(">hii", 1, 4, 42)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1\n", "COPY file signature not recognized"),
        (SIGNATURE + b"\0\2" + bytes(6), "unrecognized critical flags in COPY file header"),
        (HEADER + ROW[:-1], "unexpected EOF in COPY data"),
        (HEADER + struct.pack(">h", 2), "row field count is 2, expected 1"),
        (HEADER + struct.pack(">hi", 1, -2), "invalid field size"),
        (HEADER + ROW + TRAILER + b"x", "received copy data after EOF marker"),
    ],
)
def test_broken_binary_input(howdah, data, message):
    howdah.execute("create table t (n int)")
    refusal = copy_in(howdah, "copy t from stdin (format binary)", data)
    assert refusal == Refusal("22P04", message, refusal.context)


def test_binary_values_that_look_like_rows(howdah):
    howdah.execute("create table t (b bytea)")
    values = [ROW, None, ROW * 3, b"", b"\0\1", TRAILER] * 20
    fields = (b"\xff" * 4 if it is None else len(it).to_bytes(4) + it for it in values)
    data = HEADER + b"".join(b"\0\1" + each for each in fields) + TRAILER
    assert copy_in(howdah, "copy t from stdin (format binary)", data) == "COPY 120"
    assert rows_of(howdah) == [(each,) for each in values]


def test_a_bad_binary_value_is_named(howdah):
    howdah.execute("create table t (n int)")
    data = HEADER + ROW * 7 + struct.pack(">hiq", 1, 8, 42) + ROW
    refusal = copy_in(howdah, "copy t from stdin (format binary)", data)
    assert (refusal.state, refusal.context) == ("22P03", "COPY t, line 8, column n")


def test_a_stray_quote_does_not_gather_the_whole_input(howdah, small_blocks, monkeypatch):
    monkeypatch.setattr(block, "LONGEST_RECORD", 100)
    howdah.execute("create table t (s text)")
    refusal = copy_in(howdah, CSV, b'a\n"b\n' + b"c\n" * 1000, cut=20)
    assert (refusal.state, refusal.context) == ("54000", "COPY t, line 2")


def test_a_table_without_columns_has_empty_lines(howdah):
    howdah.execute("create table t ()")
    assert copy_in(howdah, TEXT, b"\n\n") == "COPY 2"
    assert copy_in(howdah, TEXT, b"x\n").state == "22P04"
    assert copy_out(howdah, "copy t to stdout") == [b"\n", b"\n"]
    data = b"".join(copy_out(howdah, "copy t to stdout (format binary)"))
    assert copy_in(howdah, "copy t from stdin (format binary)", data) == "COPY 2"


def test_a_client_that_gives_up_leaves_nothing(howdah, small_blocks):
    howdah.execute("create table t (n int)")
    with pytest.raises(KeyError), howdah.cursor().copy(TEXT) as copy:
        copy.write(b"1\n" * 1000)
        raise KeyError
    assert rows_of(howdah) == []


def test_freeze_needs_a_table_that_is_new_or_truncated(howdah):
    howdah.execute("create table t (n int)")
    assert copy_in(howdah, "copy t from stdin (freeze)", b"1\n").state == "55000"
    with howdah.transaction():
        howdah.execute("truncate t")
        assert copy_in(howdah, "copy t from stdin (freeze)", b"1\n") == "COPY 1"


def test_files_on_the_server_are_refused_unless_allowed(howdah, tmp_path):
    howdah.execute("create table t (n int)")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        howdah.execute(f"copy t to '{tmp_path}/out'")
    assert not list(tmp_path.iterdir())


def test_only_the_owner_restores_a_materialized_view(howdah):
    howdah.execute("create materialized view t as select 1 n")
    restore = "copy t from stdin (restore)"
    assert copy_in(howdah, "copy t from stdin", b"2\n").state == "42809"
    assert copy_in(howdah, restore, b"x\n").state == "22P02"
    assert rows_of(howdah) == [(1,)]
    assert copy_in(howdah, restore, b"2\n3\n") == "COPY 2"
    assert rows_of(howdah) == [(2,), (3,)]
    howdah.execute("grant all on t to public; set role pg_monitor")
    assert copy_in(howdah, restore, b"4\n").state == "42501"
