"""COPY FROM fires the triggers of its statement."""

import psycopg
import pytest

from howdah.server import start


def test_the_trigger_after_the_statement_sees_all_rows():
    with start() as server, psycopg.connect(server.dsn, autocommit=True) as connection:
        connection.execute("""
            create table t (id int primary key); create table seen (moved bigint, stored bigint);
            create function note() returns trigger language plpgsql as $$ begin
                insert into seen select count(*), (select count(*) from t) from moved; return null;
            end $$;
            create trigger note after insert on t referencing new table as moved
                execute function note()""")

        def load(lines):
            with connection.cursor().copy("copy t from stdin") as copy:
                copy.write(lines)

        load("1\n2\n")
        with pytest.raises(psycopg.errors.UniqueViolation, match="line 3"):
            load("3\n4\n1\n")
        assert connection.execute("table seen").fetchall() == [(2, 2)]
