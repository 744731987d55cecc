"""asyncpg, which prepares everything, speaks only binary and looks up the types it meets."""

import asyncio
from decimal import Decimal

import pytest
from psycopg.conninfo import conninfo_to_dict

asyncpg = pytest.importorskip("asyncpg", reason="asyncpg is not installed")


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def connection(library, run):
    target = conninfo_to_dict(library)
    login = {key: target.get(key) for key in ("host", "port", "user", "password")}
    connection = run(asyncpg.connect(database=target["dbname"], **login))
    yield connection
    run(connection.close())


def test_the_types_of_parameters_are_inferred(connection, run):
    query = "select title from books where price > $1 and tags && $2 and binding = $3 limit $4"
    statement = run(connection.prepare(query))
    types = [each.name for each in statement.get_parameters()]
    assert types == ["numeric", "text[]", "binding", "int8"]
    assert run(statement.fetchval(Decimal(10), ["kenya"], "paper", 1)) == "Petals of Blood"


def test_an_array_of_a_new_type_is_looked_up(connection, run):
    query = "select array_agg(binding order by binding) from books"
    assert run(connection.fetchval(query)) == ["paper", "cloth", None]


def test_a_cached_statement_survives_a_new_column(connection, run):
    query = "select * from authors where id = $1"
    assert dict(run(connection.fetchrow(query, 2))) == {"id": 2, "name": "Woolf"}
    run(connection.execute("alter table authors add born int default 1882"))
    assert dict(run(connection.fetchrow(query, 2))) == {"id": 2, "name": "Woolf", "born": 1882}


def test_a_batch_is_all_or_nothing(connection, run):
    insert = "insert into books (author_id, title) values ($1, $2)"
    with pytest.raises(asyncpg.ForeignKeyViolationError):
        run(connection.executemany(insert, [(1, "Matigari"), (9, "Nobody's")]))
    assert run(connection.fetchval("select count(*) from books")) == 3


def test_copied_records_are_read_through_a_portal(connection, run):
    records = [(n, f"author {n}") for n in range(10, 100)]

    async def read():
        query = "select * from authors where id >= 10 order by id"
        async with connection.transaction():
            return [tuple(each) async for each in connection.cursor(query, prefetch=7)]

    assert run(connection.copy_records_to_table("authors", records=records)) == "COPY 90"
    assert run(read()) == records


def test_a_timeout_cancels_the_query_and_keeps_the_connection(connection, run):
    with pytest.raises(TimeoutError):
        run(connection.execute("select pg_sleep(3600)", timeout=0.2))
    assert run(connection.fetchval("select count(*) from shelf")) == 3


def test_rows_of_a_table_or_a_composite_type_as_parameters(connection, run):
    run(connection.execute("begin"))
    run(
        connection.execute("""
            create domain positive as int check (value > 0);
            create type part as (n positive, s text);
            create table whole (first part, others part[], sizes positive[])
        """)
    )
    row = ((1, "a"), [(2, "b"), None], [3])
    [found] = run(connection.fetch("select w from unnest($1::whole[]) w", [row]))
    first, (other, missing), sizes = found["w"]
    assert (tuple(first), [tuple(other), missing], sizes) == row
    query = "insert into whole (first) values ($1) returning (first).s"
    assert run(connection.fetchval(query, (4, "d"))) == "d"
    with pytest.raises(asyncpg.CheckViolationError):
        run(connection.fetchval(query, (0, "d")))
