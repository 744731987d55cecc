"""COPY FROM Parquet and Arrow streams."""

import datetime
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.exec.commands.copy.copying import copy_in, copy_out, rows_of


def encoded(format, **columns):
    table, sink = pa.table(columns), io.BytesIO()
    if format == "parquet":
        pq.write_table(table, sink)
    else:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


@pytest.fixture(params=["parquet", "arrow"])
def load(request, howdah):
    def load(target="t", damage=lambda data: data, **columns):
        data = damage(encoded(request.param, **columns))
        return copy_in(howdah, f"copy {target} from stdin (format {request.param})", data, 100)

    return load


def test_columns_go_by_name_and_are_read_as_their_text_would_be(howdah, load):
    howdah.execute(
        "set timezone = 'Asia/Tokyo'; create table t "
        "(id serial, n int8, price numeric(4, 1), at timestamptz, tags text[], doc jsonb)"
    )
    assert (
        load(
            "t (n, price, at, tags, doc)",
            doc=['{"b":1,"a":2}', None],
            unused=[1, 2],
            tags=[["a b", None], []],
            at=[datetime.datetime(2024, 1, 1), None],
            price=[1.26, None],
            n=pa.array([1, None], pa.int16()),
        )
        == "COPY 2"
    )
    assert howdah.execute("select t::text from t order by id").fetchall() == [
        ('(1,1,1.3,"2024-01-01 00:00:00+09","{""a b"",NULL}","{""a"": 2, ""b"": 1}")',),
        ("(2,,,,{},)",),
    ]


@pytest.mark.parametrize(
    ("columns", "state", "words"),
    [
        ({"a": [1]}, "22P04", 'no column "b"'),
        ({"a": [1], "b": ["x"], "c": [1]}, "22P04", 'a column "c"'),
        ({"a": [1, 2, 2**40], "b": ["x"] * 3}, "22003", "line 3, column a"),
        ({"a": [1, 2, 3], "b": ["x", "long", "long"]}, "22001", "line 2, column b"),
        ({"a": [1, 1, 3], "b": ["x", "x", "long"]}, "23505", "line 2"),
        ({"a": [1], "b": ["\0"]}, "22021", "NUL"),
        ({"a": [1], "b": ["x"], "damage": lambda data: data[:-20]}, "22P04", "damaged"),
    ],
)
def test_a_fault_names_its_cause_and_stores_nothing(howdah, load, columns, state, words):
    howdah.execute("create table t (a int primary key, b varchar(2))")
    refusal = load(**columns)
    assert (refusal.state, rows_of(howdah)) == (state, [])
    assert words in f"{refusal.message} {refusal.context}"


def test_streams_may_follow_each_other_with_other_types(howdah):
    howdah.execute("create table t (a int)")
    data = encoded("arrow", a=[1]) + encoded("arrow", a=["2"])
    assert copy_in(howdah, "copy t from stdin (format arrow)", data) == "COPY 2"
    assert rows_of(howdah) == [(1,), (2,)]


def test_what_was_written_as_parquet_loads_again(howdah):
    howdah.execute(
        "create table t as select gen_random_uuid() id, now() at, 1.50::numeric(5, 2) n, "
        "'1 mon'::interval span, array[[1], [2]] grid, '\\x00'::bytea raw, 'infinity'::date d; "
        "create table u (like t)"
    )
    data = b"".join(copy_out(howdah, "copy t to stdout (format parquet)"))
    assert copy_in(howdah, "copy u from stdin (format parquet)", data) == "COPY 1"
    assert copy_out(howdah, "copy u to stdout") == copy_out(howdah, "copy t to stdout")
