"""What the recorded files cannot show: notices, other sessions, and a restart."""

from contextlib import closing

import psycopg
import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.values.errors import SqlError


@pytest.fixture
def engine(tmp_path):
    with Store.open(tmp_path) as store:
        yield Engine(store)


def state_of(session, sql):
    with pytest.raises(SqlError) as refusal:
        session.sql(sql)
    return refusal.value.state


def test_notices(dsn):
    notices = []
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.add_notice_handler(
            lambda it: notices.append((it.message_primary, it.message_detail))
        )
        connection.execute(
            """create table t (id serial primary key);
               create table if not exists t ();
               drop view if exists v;
               create view v as table t;
               create table child (id int references t);
               truncate t cascade;
               drop table t cascade"""
        )
    assert notices == [
        ('relation "t" already exists, skipping', None),
        ('view "v" does not exist, skipping', None),
        ('truncate cascades to table "child"', None),
        (
            "drop cascades to 2 other objects",
            "drop cascades to view v\ndrop cascades to constraint child_id_fkey on table child",
        ),
    ]


def test_altered_rows_in_files_and_in_the_log_survive_a_restart(tmp_path):
    with Store.open(tmp_path) as store, closing(Engine(store).connect()) as session:
        for sql in (
            "create type size as enum ('s', 'l')",
            "create table t (code varchar(2) primary key, size size unique, n int, gone int)",
            "insert into t values ('a', 's', 1, 0)",
            "vacuum t",
            "insert into t values ('b', 'l', 2, 0)",
            "alter type size rename value 's' to 'small'",
            "alter table t alter n type numeric(3, 1)",
            "alter table t alter code type text, drop gone, add usual size default 'l'",
            "alter type size add value 'xl'",
            "insert into t values ('long', 'xl', 0.5, 'small')",
        ):
            session.sql(sql)
    with Store.open(tmp_path) as store, closing(Engine(store).connect()) as session:
        assert list(map(list, session.query("select * from t order by size"))) == [
            ["a", "small", "1.0", "l"],
            ["b", "l", "2.0", "l"],
            ["long", "xl", "0.5", "small"],
        ]
        assert state_of(session, "insert into t (code) values ('a')") == "23505"
        assert state_of(session, "insert into t (code, size) values ('c', 'small')") == "23505"


def test_a_dropped_database_takes_its_contents_along(engine):
    before = set(engine.store.catalog.objects())
    with closing(engine.connect()) as admin:
        admin.sql("create database scratch template template0 encoding 'utf8' locale 'C'")
        with closing(engine.connect("scratch")) as inside:
            inside.sql("create table t (id serial primary key); create view v as table t")
            assert state_of(inside, "drop database scratch") == "55006"
        admin.sql("alter database scratch rename to done")
        admin.sql("drop database done")
    assert set(engine.store.catalog.objects()) == before


@pytest.mark.parametrize(
    "sql",
    [
        "create database d template postgres",
        "create database d encoding 'latin1'",
        "alter role postgres nosuperuser",
    ],
)
def test_a_promise_that_would_not_be_kept_is_refused(session, sql):
    assert state_of(session, sql) == "0A000"


def test_a_locale_that_the_machine_lacks_is_refused(session):
    assert state_of(session, "create database d template template0 locale 'xx_YY.UTF-8'") == "42809"


def test_a_role_cannot_go_while_it_owns_something(engine):
    with closing(engine.connect()) as session:
        session.sql("create user keeper superuser password 'secret'")
        session.sql("create table t (id serial primary key); alter table t owner to keeper")
        assert engine.verifier("keeper").startswith("SCRAM-SHA-256$")
        assert state_of(session, "drop role keeper") == "2BP01"
        session.sql("alter table t owner to current_user; drop role keeper")
        assert engine.verifier("keeper") is None
