"""What a restart keeps of sequences and temporary objects, after a clean stop or a crash."""

from contextlib import closing, contextmanager

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.storage.backup import backup
from howdah.values.errors import SqlError


@contextmanager
def opened(path):
    with Store.open(path) as store:
        session = Engine(store).connect(database="postgres", user="postgres")
        with closing(session):
            yield session


def test_a_sequence_goes_on_after_a_stop_and_skips_ahead_after_a_crash(tmp_path):
    with opened(tmp_path / "stopped") as session:
        session.sql("create sequence s increment 10; select nextval('s'), nextval('s')")
        session.sql("select nextval('s')")
        backup(tmp_path / "stopped", tmp_path / "crashed")
    with opened(tmp_path / "stopped") as session:
        assert session.query("select nextval('s')") == [("31",)]
    with opened(tmp_path / "crashed") as session:
        assert session.query("select nextval('s')") == [("331",)]


@pytest.mark.parametrize(
    "statement",
    [
        "create table p (id int default nextval('t_id_seq'))",
        "create table p (mood pg_temp.mood)",
        "create domain p as pg_temp.mood",
        "create materialized view p as table t",
        "create policy p on kept using (exists (table t))",
        "create or replace function counted() returns bigint return (select count(*) from t)",
    ],
)
def test_nothing_that_is_stored_needs_a_temporary_object(session, statement):
    session.sql("create temp table t (id serial); create type pg_temp.mood as enum ('ok')")
    session.sql("create table kept (); create function counted() returns bigint return 0")
    with pytest.raises(SqlError, match="temporary") as refusal:
        session.sql(statement)
    assert refusal.value.state == "0A000"


def test_temporary_objects_are_never_stored_and_end_with_their_session(tmp_path):
    with Store.open(tmp_path) as store:
        before, stored = set(store.catalog.objects()), set(store.journal.objects())
        session = Engine(store).connect(database="postgres", user="postgres")
        session.sql("create temp table t (id serial primary key); insert into t default values")
        session.sql("insert into t select generate_series(2, 9000)")
        session.sql("vacuum t")
        session.sql("create function of_row(t) returns int return $1.id")
        assert session.query("select count(of_row(t)) from t") == [("9000",)]
        assert set(store.journal.objects()) == stored
        assert not (store.journal.files() or store.journal.log_lengths())
        session.close()
        assert set(store.catalog.objects()) == before
        store.folder.release_forgotten()
        assert list(store.folder.place.path.iterdir()) == []


def test_on_commit_empties_or_drops_a_table(session):
    session.sql("""
        create temp table emptied (n int) on commit delete rows;
        create temp table dropped (id serial primary key) on commit drop;
        create temp table kept (id int references dropped);
        create temp view above as select * from dropped;
        insert into emptied values (1)
    """)
    names = "select relname from pg_class where relnamespace = pg_my_temp_schema() order by 1"
    assert session.query(names) == [("emptied",), ("kept",)]
    session.sql("insert into kept values (1); insert into emptied values (2)")
    assert session.query("select count(*) from emptied") == [("0",)]
