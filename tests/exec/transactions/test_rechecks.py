"""READ COMMITTED: a writer that waited looks again at the changed rows, and at no others."""

import pytest

ALL = "select * from t"
BUMP = "update t set value = value + 1 where id = 1"
MERGE = """
    merge into t using (values (1, 5)) s (id, n) on t.id = s.id
    when matched and t.value > 100 then delete
    when matched then update set value = t.value + s.n
    when not matched then insert values (s.id, s.n)"""
UPSERT = "insert into t values {} on conflict (id) do update set value = t.value + excluded.value"

# What the first client does while the second waits, what the second returns, and the table then.
SCHEDULES = {
    "a new row that matches is spared": (
        f"{BUMP}; insert into t values (3, 10)",
        "delete from t where value < 15 returning *",
        [(1, 11)],
        [(2, 20), (3, 10)],
    ),
    "a row that comes to match is spared": (
        "update t set value = value + 10",
        "delete from t where value = 20 returning *",
        [],
        [(1, 20), (2, 30)],
    ),
    "a deleted row is skipped": (
        "delete from t where id = 1",
        "update t set value = -value returning *",
        [(2, -20)],
        [(2, -20)],
    ),
    "a row is followed to its new key": (
        "update t set id = 7 where id = 1",
        "update t set value = value + id where value = 10 returning old.*, new.value",
        [(7, 10, 17)],
        [(2, 20), (7, 17)],
    ),
    "a subquery keeps the old snapshot": (
        "update t set value = value + 1",
        "update t set value = value + (select sum(value) from t) returning *",
        [(1, 41), (2, 51)],
        [(1, 41), (2, 51)],
    ),
    "a correlated subquery reads the new row": (
        "update t set value = 20 where id = 1; update u set n = 0",
        "update t set value = (select n from u where u.id * 10 = t.value) where id = 1 returning *",
        [(1, 200)],
        [(1, 200), (2, 20)],
    ),
    "a joined row keeps its old values": (
        f"{BUMP}; update u set n = 0",
        "update t set value = value + n from u where u.id = t.id returning t.*, u.n",
        [(1, 111, 100), (2, 220, 200)],
        [(1, 111), (2, 220)],
    ),
    "a row finds no new partner": (
        "update t set value = 20 where id = 1",
        "delete from t using u where u.id * 10 = t.value returning t.id",
        [(2,)],
        [(1, 20)],
    ),
    "nor a new match in IN": (
        "update t set value = 20 where id = 1",
        "delete from t where value in (select id * 10 from u) returning id",
        [(2,)],
        [(1, 20)],
    ),
    "nor in EXISTS": (
        "update t set value = 20 where id = 1",
        "delete from t where exists (select from u where u.id * 10 = t.value) returning id",
        [(2,)],
        [(1, 20)],
    ),
    "NOT EXISTS keeps its lack of a match": (
        "update t set value = value * 10",
        "delete from t where not exists (select from u where u.n = t.value) returning *",
        [(1, 100), (2, 200)],
        [],
    ),
    "NOT IN is asked again": (
        "update t set value = case id when 1 then 100 else 21 end",
        "delete from t where value not in (select n from u) returning *",
        [(2, 21)],
        [(1, 100)],
    ),
    "the second of two partners still fits": (
        "update t set value = 150 where id = 1",
        "update t set value = n from u where t.id = 1 and t.value < n returning t.*",
        [(1, 200)],
        [(1, 200), (2, 20)],
    ),
    "a self join": (
        "update t set value = value + 1",
        "update t set value = t.value + o.value from t o where o.id = 3 - t.id returning t.*",
        [(1, 31), (2, 31)],
        [(1, 31), (2, 31)],
    ),
    "an outer join and a grouping in FROM": (
        BUMP,
        """update t set value = value + coalesce(g.total, -1)
           from u left join (select id, sum(n) total from u where id > 1 group by 1) g using (id)
           where u.id = t.id returning t.*""",
        [(1, 10), (2, 220)],
        [(1, 10), (2, 220)],
    ),
    "a view's condition": (
        "update t set value = 99 where id = 1",
        "update small set value = value + 1 returning *",
        [(2, 21)],
        [(1, 99), (2, 21)],
    ),
    "a CTE that writes runs once": (
        BUMP,
        """with d as (delete from u returning *), e as (select * from d)
           update t set value = value + (select sum(n) from e where e.id <= t.id) returning *""",
        [(1, 111), (2, 320)],
        [(1, 111), (2, 320)],
    ),
    "a volatile CTE runs once": (
        BUMP,
        """with c as (select nextval('s') n)
           update t set value = value + (select n from c) returning *, currval('s')""",
        [(1, 12, 1), (2, 21, 1)],
        [(1, 12), (2, 21)],
    ),
    "a volatile subquery runs once": (
        BUMP,
        "update t set value = value + (select nextval('s')) returning *, currval('s')",
        [(1, 12, 1), (2, 21, 1)],
        [(1, 12), (2, 21)],
    ),
    "a volatile item of FROM runs once": (
        BUMP,
        "update t set value = value + n from nextval('s') n returning t.*, currval('s')",
        [(1, 12, 1), (2, 21, 1)],
        [(1, 12), (2, 21)],
    ),
    "a write inside WITH": (
        BUMP,
        "with w as (update t set value = value * 2 returning value) select sum(value) from w",
        [(62,)],
        [(1, 22), (2, 40)],
    ),
    "a table lock is taken before any effect": (
        "lock t in share mode; insert into t values (3, 30)",
        "update t set value = nextval('s') where id = 3 returning *",
        [(3, 1)],
        [(1, 10), (2, 20), (3, 1)],
    ),
    "a lock returns the new version, and no new row": (
        f"{BUMP}; insert into t values (3, 30)",
        "select id, value * 2 from t for update",
        [(1, 22), (2, 40)],
        [(1, 11), (2, 20), (3, 30)],
    ),
    "a lock under LIMIT goes on to the next row": (
        "update t set value = 99 where id = 1; insert into t values (3, 0)",
        "select * from t where value < 50 order by value limit 1 for share",
        [(2, 20)],
        [(1, 99), (2, 20), (3, 0)],
    ),
    "a lock keeps the old order": (
        "update t set value = 99 where id = 1",
        "select array(select value from t order by value for update)",
        [([99, 20],)],
        [(1, 99), (2, 20)],
    ),
    "a lock on one side of a join": (
        "update t set id = 7 where id = 1; update u set n = 0",
        "select t.id, n from t left join u using (id) for update of t",
        [(2, 200), (7, None)],
        [(2, 20), (7, 10)],
    ),
    "a lock on both sides of a join": (
        "update t set value = value + 100; update u set n = n + 100 where id = 1",
        "select value, n from t join u using (id) where n > value for update",
        [(110, 200), (120, 200)],
        [(1, 110), (2, 120)],
    ),
    "a lock through a view": (
        BUMP,
        "select * from small where value in (10, 20) for update",
        [(2, 20)],
        [(1, 11), (2, 20)],
    ),
    "a lock in a lateral subquery": (
        "update t set value = value * 6",
        "select n, value from u, lateral (select * from t where value < n - 50 for update) l",
        [(200, 60), (200, 120)],
        [(1, 60), (2, 120)],
    ),
    "a lock that picks the row to update": (
        BUMP,
        """update t set value = value * 2
           where id = (select id from t order by id limit 1 for update) returning *""",
        [(1, 22)],
        [(1, 22), (2, 20)],
    ),
    "merge updates the new version": (BUMP, MERGE, 1, [(1, 16), (2, 20)]),
    "merge takes another arm": ("update t set value = 500 where id = 1", MERGE, 1, [(2, 20)]),
    "merge inserts for a deleted row": ("delete from t where id = 1", MERGE, 1, [(1, 5), (2, 20)]),
    "merge inserts for a row that left": (
        "update t set id = 9 where id = 1",
        MERGE,
        1,
        [(1, 5), (2, 20), (9, 10)],
    ),
    "merge acts on both halves of a broken match": (
        "update t set id = 9 where id = 1",
        f"{MERGE} when not matched by source then update set value = -value",
        3,
        [(1, 5), (2, -20), (9, -10)],
    ),
    "merge does not see a new row": (
        "insert into t values (3, 30)",
        MERGE.replace("(1, 5)", "(3, 5)"),
        "23505",
        [(1, 10), (2, 20), (3, 30)],
    ),
    "upsert updates the new version": (BUMP, UPSERT.format("(1, 5)"), 1, [(1, 16), (2, 20)]),
    "upsert inserts for a deleted row": (
        "delete from t where id = 1",
        UPSERT.format("(1, 5)"),
        1,
        [(1, 5), (2, 20)],
    ),
    "upsert meets a new row, and draws no number twice": (
        "insert into t values (3, 30)",
        UPSERT.format("(2, nextval('s')), (3, nextval('s')), (4, nextval('s'))") + " returning *",
        [(2, 21), (3, 32), (4, 3)],
        [(1, 10), (2, 21), (3, 32), (4, 3)],
    ),
    "upsert meets a new row twice": (
        "insert into t values (3, 30)",
        UPSERT.format("(3, 1), (3, 2)"),
        "21000",
        [(1, 10), (2, 20), (3, 30)],
    ),
    "upsert waits for a row that fails its WHERE": (
        BUMP,
        UPSERT.format("(1, 5)") + " where t.value > 10",
        1,
        [(1, 16), (2, 20)],
    ),
    "upsert's WHERE reads the new version": (
        BUMP,
        UPSERT.format("(1, 5)") + " where t.value = 10",
        0,
        [(1, 11), (2, 20)],
    ),
}


def set_up(client):
    client("create table u (id int, n int); insert into u values (1, 100), (2, 200)")
    client("create sequence s; create view small as select * from t where value < 50")


@pytest.mark.parametrize(("first", "second", "result", "table"), SCHEDULES.values(), ids=SCHEDULES)
def test_schedule(clients, first, second, result, table):
    a, b, _ = clients
    set_up(a)
    a("begin")
    a(first)
    b.blocks(second)
    a("commit")
    assert b.resumes() == result
    assert b(ALL) == table


PARTITIONED = """
    drop table t;
    create table t (id int primary key, value int) partition by range (id);
    create table low partition of t for values from (minvalue) to (2);
    create table high (value int, id int primary key);
    alter table t attach partition high default;
    insert into t values (1, 10), (2, 20)"""


@pytest.mark.parametrize("clients", ["dsn"], indirect=True)
@pytest.mark.parametrize(("first", "second", "result", "table"), SCHEDULES.values(), ids=SCHEDULES)
def test_a_partitioned_table_is_like_a_plain_one(clients, first, second, result, table):
    """Even where a row moves to another partition, which makes PostgreSQL give up with 40001."""
    clients[0](PARTITIONED)
    test_schedule(clients, first, second, result, table)


def test_effects_are_not_repeated_for_the_rows_that_did_not_change(clients):
    a, b, _ = clients
    set_up(a)
    a("insert into t select g, 0 from generate_series(3, 10) g")
    a("begin")
    a(BUMP)
    b.blocks("update t set value = nextval('s')")
    a("commit")
    assert b.resumes() == 10
    assert b("select currval('s')") == [(11,)]


def test_many_rows_change_at_once(clients):
    a, b, _ = clients
    a("create table big (id int, n int, x numeric, s text)")
    a("insert into big select g, g % 7, 1.5, 'r' || g % 3 from generate_series(1, 9000) g")
    a("begin")
    a("update big set n = n + 1, x = 2.25, s = 'new' where id % 2 = 0")
    a("delete from big where id < 10")
    b.blocks("update big set x = x + t.value, s = s || '!' from t where t.id = 1 and n < 5")
    a("commit")
    assert b.resumes() == 5780
    assert b("select x::text, s, count(*) from big where s like 'new%' group by 1, 2") == [
        ("12.25", "new!", 2569),
        ("2.25", "new", 1927),
    ]


def test_a_lock_through_a_view_takes_only_the_rows_that_are_asked_for(clients):
    a, b, _ = clients
    set_up(a)
    a("begin")
    assert a("select * from small where id = 1 for update") == [(1, 10)]
    assert b("select * from t for update skip locked") == [(2, 20)]
