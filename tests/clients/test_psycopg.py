"""psycopg: typed parameters in both formats, pipelines, cursors and COPY."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo

VALUES = [
    *(True, -7, 2**40, 0.1, Decimal("-12.3400"), "Ngũgĩ", b"\x00\xff", UUID(int=5)),
    *(date(1928, 10, 11), time(23, 59, 1, 5), datetime(2024, 2, 29, 12, tzinfo=UTC)),
    *(timedelta(days=-3, seconds=4), [[1, None], [3, 4]]),
]


@pytest.fixture
def connection(library):
    with psycopg.connect(library, autocommit=True) as connection:
        yield connection


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_values_come_back_as_they_went(connection, placeholder):
    query = f"select {', '.join([placeholder] * len(VALUES))}"
    assert list(connection.execute(query, VALUES, binary=placeholder == "%b").fetchone()) == VALUES


def test_columns_are_described(connection):
    description = connection.execute("select name, price from authors, books").description
    assert [each.type_display for each in description] == ["varchar(40)", "numeric(6,2)"]


def test_an_enum_is_found_in_the_catalogs(connection):
    assert EnumInfo.fetch(connection, "binding").labels == ["paper", "cloth"]


def test_a_violation_names_its_constraint_and_undoes_only_its_savepoint(connection):
    with connection.transaction():
        connection.execute("insert into authors (name) values ('Achebe')")
        with pytest.raises(psycopg.errors.UniqueViolation) as refusal, connection.transaction():
            connection.execute("insert into authors (name) values ('Woolf')")
    diagnosis = refusal.value.diag
    assert (diagnosis.table_name, diagnosis.constraint_name) == ("authors", "authors_name_key")
    assert connection.execute("select count(*) from authors").fetchone() == (3,)


def test_a_failed_pipeline_is_undone_up_to_its_sync(connection):
    with pytest.raises(psycopg.errors.CheckViolation), connection.pipeline():
        for price in (5, -5, 6):
            connection.execute("update books set price = %s", [price])
    assert connection.execute("select sum(price) from books").fetchone() == (Decimal("20.50"),)


def test_a_server_cursor_scrolls(connection):
    with connection.transaction(), connection.cursor("titles", scrollable=True) as cursor:
        cursor.execute("select title from books where id >= %s order by title", [1])
        assert cursor.fetchmany(2) == [("Flush",), ("Orlando",)]
        cursor.scroll(-1)
        assert cursor.fetchall() == [("Orlando",), ("Petals of Blood",)]


def test_binary_copy_goes_both_ways(connection):
    rows = [(n, f"author {n}") for n in range(10, 500)]
    with connection.cursor().copy("copy authors from stdin (format binary)") as copy:
        copy.set_types(["int4", "varchar"])
        for row in rows:
            copy.write_row(row)
    query = "copy (select * from authors where id >= 10 order by id) to stdout (format binary)"
    with connection.cursor().copy(query) as copy:
        copy.set_types(["int4", "varchar"])
        assert list(copy.rows()) == rows


def test_a_notification_reaches_another_connection(connection, library):
    connection.execute("listen arrivals")
    with psycopg.connect(library) as sender:
        sender.execute("select pg_notify('arrivals', %s)", ["Orlando"])
    assert [each.payload for each in connection.notifies(timeout=30, stop_after=1)] == ["Orlando"]


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_a_parameter_may_be_declared_as_a_tables_row(connection, placeholder):
    with connection.transaction(force_rollback=True):
        connection.execute("create table duo (a int, b text)")
        register_composite(info := CompositeInfo.fetch(connection, "duo"), connection)
        one, other = info.python_type(1, "x"), info.python_type(2, "y")
        found = connection.execute(f"select ({placeholder}).b, ({placeholder})[1]", [one, [other]])
        assert found.fetchall() == [("x", other)]


def test_a_parameter_of_type_void_marks_an_output_as_jdbc_has_it(connection):
    void, integer = 2278, 23
    with connection.transaction(force_rollback=True):
        connection.execute("create procedure twice(int, out int) language sql as 'select $1 * 2'")
        for call, answer in (
            (b"select * from abs($2, $1) a", b"4"),
            (b"call twice($1, $2)", b"-8"),
        ):
            result = connection.pgconn.exec_params(call, [b"-4", None], [integer, void])
            assert result.get_value(0, 0) == answer


@pytest.mark.parametrize(("spelling", "text"), [("latin9", "5 €"), ("koi8", "да"), ("alt", "да")])
def test_binary_copy_is_in_the_clients_encoding(connection, spelling, text):
    connection.execute(f"set client_encoding = {spelling}; create temp table said (t text)")
    with connection.cursor().copy("copy said from stdin (format binary)") as copy:
        copy.write_row([text])
        copy.write_row([None])
    assert connection.execute("table said").fetchall() == [(text,), (None,)]
    with connection.cursor().copy("copy said to stdout (format binary)") as copy:
        copy.set_types(["text"])
        assert list(copy.rows()) == [(text,), (None,)]


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("text[]", '{{é,NULL},{"",€}}'),
        ("remark", '(200,é,"{€,NULL}")'),
        ("remark[]", '{"(200,é,)",NULL}'),
        ("textmultirange", "{(,a),[é,€]}"),
    ],
)
def test_text_within_a_binary_value_is_in_the_clients_encoding(connection, type, value):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create type remark as (n int, t text, more varchar[]);
            create type textrange as range (subtype = text); set client_encoding = latin9""")
        query = f"select '{value}'::{type}".encode("iso8859_15")
        sent = connection.pgconn.exec_params(query, [], result_format=1).get_value(0, 0)
        assert b"\0\0\0\x01\xe9" in sent
        back = connection.pgconn.exec_params(f"select $1::{type}".encode(), [sent], [0], [1])
        assert back.get_value(0, 0).decode("iso8859_15") == value
