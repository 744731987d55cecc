"""An index that is no key gives a scan's rows, before it is built and after."""

import time

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import snapshot
from howdah.values.errors import SqlError

QUERY = "select id from t where guest = 'g7'"


def test_it_is_built_in_the_background_and_follows_writes(store, monkeypatch):
    monkeypatch.setattr(snapshot, "_INDEXED_AT_ONCE", 0)
    with Engine(store).connect() as session:
        session.sql("create table t (id int, guest varchar(9)); create index on t (guest)")
        assert session.query(QUERY) == []
        session.sql("insert into t select g, 'g' || g % 10000 from generate_series(1, 30000) g")
        assert "Index Scan" in session.query(f"explain {QUERY}")[0][0]
        assert session.query(QUERY) == [("7",), ("10007",), ("20007",)]
        [version] = store.state.tables.values()
        deadline = time.monotonic() + 30
        while not version.view.data.settled[0].segment.key_files:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        session.sql("begin; delete from t where id = 10007; update t set guest = 'g7' where id = 1")
        assert session.query(QUERY) == [("7",), ("20007",), ("1",)]
        session.sql("rollback")
        session.sql(
            "create incremental materialized view kept as "
            "select count(*) from t where guest = 'g8'; insert into t values (0, 'g8')"
        )
        assert session.query("select * from kept") == [("4",)]
        assert session.query(QUERY) == [("7",), ("10007",), ("20007",)]


def test_cluster_loses_no_row_that_its_snapshot_lacks(store):
    with Engine(store).connect() as session, Engine(store).connect() as other:
        session.sql("create table t (id int primary key); alter table t cluster on t_pkey")
        session.sql("begin isolation level repeatable read; select 1")
        other.sql("insert into t values (1)")
        with pytest.raises(SqlError) as caught:
            session.sql("cluster t")
        assert caught.value.state == "40001"
