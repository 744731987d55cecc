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


def test_later_loads_and_compaction_keep_the_order_of_cluster(store, monkeypatch):
    def stored():
        [version] = store.state.tables.values()
        segments = (each.segment for each in version.view.data.settled)
        return [each.read(version.view.table.column(2)).to_pylist() for each in segments]

    def in_order(values):
        return values == sorted(values, key=lambda it: -(10**9 if it is None else it))

    write = store.folder.write

    def write_beside_a_delete(*arguments):
        monkeypatch.setattr(store.folder, "write", write)
        other.sql("delete from t where id in (3, 5005, 20000)")
        return write(*arguments)

    monkeypatch.setattr(store.maintenance, "consider", lambda *_, **__: None)
    with Engine(store).connect() as session, Engine(store).connect() as other:
        session.sql("create table t (id int primary key, n int); create index i on t (n desc)")
        load = "insert into t select g, nullif(g * 37 % 101, 5) from generate_series({}, {}) g"
        session.sql(load.format(1, 5000) + "; cluster t using i")
        session.sql(load.format(5001, 10_000))
        assert [*map(in_order, stored())] == [True, True]
        session.sql(load.format(20_000, 20_001))
        monkeypatch.setattr(store.folder, "write", write_beside_a_delete)
        session.sql("vacuum t")
        assert [*map(in_order, stored())] == [True]
        assert session.query(
            "select count(*), sum(id), every(coalesce(n, 5) = id * 37 % 101) from t"
        ) == [("9999", str(50_005_000 - 5008 + 20_001), "t")]


def test_a_key_is_looked_up_by_a_value_that_could_fail(session):
    session.sql("""create table keyed as select g id, g % 7 n from generate_series(1, 500) g;
        alter table keyed add primary key (id);
        prepare found (text) as select n from keyed where id = $1::int;
        prepare guarded (text) as select n from keyed where id = $1::int and $1 ~ '^[0-9]+$'""")
    plan = session.query("explain (generic_plan) select n from keyed where id = $1::text::int")
    assert "Index Scan" in plan[0][0]
    assert (
        session.query("execute found ('10')") == session.query("execute guarded ('10')") == [("3",)]
    )
    with pytest.raises(SqlError, match="invalid input syntax"):
        session.query("execute found ('x')")
    assert session.query("select n from keyed where id = (select max(n) from keyed)") == [("6",)]
    with pytest.raises(SqlError, match="more than one row"):
        session.query("select n from keyed where id = (select n from keyed)")
