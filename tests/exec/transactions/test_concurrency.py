"""Who waits for whom over rows, keys, tables and names, and what each is told afterwards."""

from queue import SimpleQueue

import pytest

CHILD = "create table child (id int primary key, parent int references t on delete {})"


def test_writers_of_different_rows_both_commit_across_a_compaction(clients):
    a, b, c = clients
    a("begin; update t set value = 11 where id = 1")
    b("begin isolation level repeatable read; update t set value = 21 where id = 2")
    c("vacuum t")
    a("commit")
    c("vacuum t")
    b("commit")
    assert c("select * from t") == [(1, 11), (2, 21)]


def test_a_second_writer_finds_the_row_gone(clients):
    a, b, _ = clients
    a("begin; delete from t where id = 1")
    b.blocks("update t set value = 0 returning id")
    a("commit")
    assert b.resumes() == [(2,)]


@pytest.mark.parametrize(
    ("first", "end", "result"),
    [
        ("insert into t values (3, 0)", "commit", "23505"),
        ("insert into t values (3, 0)", "rollback", 1),
        ("update t set id = 3 where id = 1", "commit", "23505"),
        (
            "insert into t values (3, 0); savepoint s; delete from t",
            "rollback to s; commit",
            "23505",
        ),
        ("savepoint s; insert into t values (3, 0)", "rollback to s", 1),
    ],
)
def test_a_second_inserter_of_a_key_waits_for_the_first(clients, first, end, result):
    a, b, _ = clients
    a(f"begin; {first}")
    b.blocks("insert into t values (3, 1)")
    a(end)
    assert b.resumes() == result


@pytest.mark.parametrize(("end", "result"), [("commit", 1), ("rollback", "23505")])
def test_an_inserter_waits_for_whoever_deletes_its_key(clients, end, result):
    a, b, _ = clients
    a("begin; delete from t where id = 1")
    b.blocks("insert into t values (1, 0)")
    a(end)
    assert b.resumes() == result


@pytest.mark.parametrize(
    ("level", "action", "result"),
    [
        ("read committed", "nothing", []),
        ("read committed", "update set value = t.value + excluded.value", [(3,)]),
        ("repeatable read", "nothing", "40001"),
        ("repeatable read", "update set value = 0", "40001"),
    ],
)
def test_on_conflict_meets_a_row_that_is_newer_than_its_snapshot(clients, level, action, result):
    a, b, _ = clients
    a("begin; insert into t values (3, 1)")
    b(f"begin isolation level {level}")
    b.blocks(f"insert into t values (3, 2) on conflict (id) do {action} returning value")
    a("commit")
    assert b.resumes() == result


def test_a_deadlock_ends_one_side(clients):
    a, b, _ = clients
    a("begin; update t set value = 0 where id = 1")
    b("begin; update t set value = 0 where id = 2")
    a.blocks("update t set value = 1 where id = 2")
    assert {b("update t set value = 1 where id = 1"), a.resumes()} == {1, "40P01"}


def test_a_wait_ends_by_timeout_or_by_cancel(clients):
    a, b, c = clients
    a("begin; update t set value = 0")
    assert b("set lock_timeout = 20; delete from t") == "55P03"
    c.blocks("delete from t")
    c.connection.cancel_safe()
    assert c.resumes() == "57014"


def test_row_locks(clients):
    a, b, _ = clients
    a("begin; select from t where id = 1 for share")
    assert b("select id from t for share") == [(1,), (2,)]
    assert b("select id from t for update skip locked") == [(2,)]
    assert b("select id from t order by id limit 1 for update skip locked") == [(2,)]
    assert b("select id from t for update nowait") == "55P03"
    b.blocks("select value from t where id = 1 for update")
    a("update t set value = 5 where id = 1; commit")
    assert b.resumes() == [(5,)]


def test_only_a_change_of_key_waits_for_a_key_share_lock(clients):
    a, b, _ = clients
    a("begin; select from t for key share")
    assert b("update t set value = 0, id = id") == 2
    b.blocks("update t set id = 3 where id = 1")
    a("commit")
    assert b.resumes() == 1


def test_a_parent_cannot_move_to_another_partition_while_a_child_arrives(clients):
    a, b, _ = clients
    a("""create table p (id int primary key) partition by list (id);
         create table p1 partition of p for values in (1);
         create table p2 partition of p for values in (2);
         create table child (parent int references p);
         insert into p values (1)""")
    a("begin; insert into child values (1)")
    b.blocks("update p set id = 2")
    a("commit")
    assert b.resumes() == "23503"


@pytest.mark.parametrize(("look", "state"), [("table t", "40001"), ("select", "23505")])
def test_a_serializable_inserter_who_found_the_key_free_is_told_to_retry(clients, look, state):
    a, b, _ = clients
    b(f"begin isolation level serializable; {look}")
    a("begin isolation level serializable; table t; insert into t values (3, 0); commit")
    assert b("insert into t values (3, 1)") == state


def test_a_parent_cannot_go_while_a_child_arrives(clients):
    a, b, _ = clients
    a(CHILD.format("no action"))
    a("begin; insert into child values (1, 1)")
    assert b("update t set value = 0") == 2
    b.blocks("delete from t where id = 1")
    a("commit")
    assert b.resumes() == "23503"


@pytest.mark.parametrize(
    ("level", "state"), [("read committed", "23503"), ("repeatable read", "40001")]
)
def test_a_child_cannot_arrive_while_its_parent_goes(clients, level, state):
    a, b, _ = clients
    a(CHILD.format("no action"))
    a("begin; delete from t where id = 1")
    b(f"begin isolation level {level}")
    b.blocks("insert into child values (1, 1)")
    a("commit")
    assert b.resumes() == state


def test_a_cascade_reaches_a_child_that_is_newer_than_its_snapshot(clients):
    a, b, _ = clients
    a(CHILD.format("cascade"))
    a("begin; insert into child values (1, 1), (2, 2)")
    b.blocks("delete from t where id = 1")
    a("commit")
    assert b.resumes() == 1
    assert b("select * from child") == [(2, 2)]


@pytest.mark.parametrize(
    ("ddl", "state"),
    [
        ("alter table t alter value set not null", "23502"),
        ("alter table t add check (value is not null)", "23514"),
        ("create unique index on t (value)", "23505"),
        ("alter table t add foreign key (value) references t", "23503"),
    ],
)
def test_a_new_constraint_sees_the_rows_of_an_open_writer(clients, ddl, state):
    a, b, _ = clients
    a("update t set value = id")
    a("begin; insert into t values (3, null), (4, 9), (5, 9)")
    b.blocks(ddl)
    a("commit")
    assert b.resumes() == state


@pytest.mark.parametrize(
    ("ddl", "result"),
    [
        ("drop table t", "42P01"),
        ("create unique index on t (value)", "23505"),
        ("alter table t add check (id < 3)", "23514"),
        ("alter table t alter value type bigint", 1),
    ],
)
def test_a_writer_is_planned_again_after_ddl(clients, ddl, result):
    a, b, _ = clients
    a(f"begin; {ddl}")
    b.blocks("insert into t values (3, 10)")
    a("commit")
    assert b.resumes() == result


def test_a_name_goes_to_one_creator(clients):
    a, b, c = clients
    a("begin; create table u (x int)")
    assert c("select from u") == "42P01"
    b.blocks("create table u (y int)")
    a("commit")
    assert b.resumes() in ("42P07", "23505")


def test_a_table_is_not_dropped_from_under_a_new_view(clients):
    a, b, _ = clients
    a("begin; create view v as select * from t")
    b.blocks("drop table t")
    a("commit")
    assert b.resumes() == "2BP01"


def test_a_write_that_waited_for_a_table_sees_what_its_holder_did(clients):
    a, b, _ = clients
    a("begin; lock table t in share row exclusive mode; insert into t values (3, 0)")
    assert b("begin; lock table t in share mode nowait") == "55P03"
    b("rollback")
    b.blocks("insert into t select max(id) + 1 from t returning id")
    a("commit")
    assert b.resumes() == [(4,)]


def test_lock_table_comes_before_the_snapshot(clients):
    a, b, _ = clients
    a("begin; insert into t values (3, 0)")
    b("begin isolation level repeatable read")
    b.blocks("lock table t")
    a("commit")
    b.resumes()
    assert b("select count(*) from t") == [(3,)]


def test_ddl_is_not_starved_by_later_writers_nor_deadlocked_by_earlier_ones(clients):
    a, b, c = clients
    a("begin; insert into t values (3, 0)")
    b.blocks("truncate t")
    c.blocks("insert into t values (4, 0)")
    a("lock table t in share mode; commit")
    b.resumes()
    assert c.resumes() == 1
    assert a("select id from t") == [(4,)]


def test_advisory_locks(clients):
    a, b, c = clients
    a("begin; select pg_advisory_lock(7), pg_advisory_lock(7), pg_advisory_xact_lock(1, 2)")
    tries = "select pg_try_advisory_xact_lock(7), pg_try_advisory_xact_lock_shared(1, 2)"
    assert b(tries) == [(False, False)]
    a("rollback")
    assert a("select pg_advisory_unlock(7), pg_advisory_unlock(8)") == [(True, False)]
    assert b(tries) == [(False, True)]
    c.blocks("select count(pg_advisory_lock_shared(7))")
    a.connection.close()
    assert c.resumes() == [(1,)]


def test_sequences_and_temporary_tables_are_per_session_where_they_should_be(clients):
    a, b, _ = clients
    a("create sequence s; create temp table t (mine int)")
    a("begin; select nextval('s'); rollback")
    assert b("select currval('s')") == "55000"
    assert b("select nextval('s'), count(*) from t") == [(2, 2)]
    assert a("select currval('s'), count(*) from t") == [(1, 0)]


def test_locking_a_view_locks_all_that_it_reads(clients):
    a, b, _ = clients
    a("create table u (n int); create view inner_view as select * from t")
    a("create view outer_view as select (select max(n) from u) from inner_view")
    a("begin; lock outer_view in share mode")
    for table in ("t", "u", "inner_view"):
        assert b(f"begin; lock {table} in row exclusive mode nowait") == "55P03"
        b("rollback")
    b.blocks("insert into u values (1)")
    a("commit")
    assert b.resumes() == 1


def test_waiters_get_a_row_in_the_order_that_they_asked(clients):
    a, b, c = clients
    for _ in range(5):
        a("update t set value = 1")
        a("begin; select from t for update")
        b.blocks("update t set value = value * 10 + 2 where id = 1")
        c.blocks("update t set value = value * 10 + 3 where id = 1 returning value")
        a("commit")
        assert (b.resumes(), c.resumes()) == (1, [(123,)])


def test_small_writers_do_not_starve_a_large_one(clients):
    a, b, c = clients
    a("begin; update t set value = 0 where id = 2")
    b.blocks("update t set value = value + 1")
    c.blocks("update t set value = value * 2 where id = 1 returning value")
    a("commit")
    assert (b.resumes(), c.resumes()) == (2, [(22,)])


def test_do_nothing_does_not_wait_again_for_a_key_that_it_has_passed(clients):
    a, b, c = clients
    a("begin; delete from t where id = 2")
    b.blocks(
        "insert into t values (1, 0), (2, 0), (3, 0), (2, 1) on conflict do nothing returning *"
    )
    c("begin; update t set value = 11 where id = 1")
    a("commit")
    assert b.resumes() == [(2, 0), (3, 0)]


def test_a_waiter_holds_up_no_row_that_it_has_not_reached(clients):
    a, b, c = clients
    a("begin; update t set value = 0 where id = 1")
    b.blocks("update t set value = value + 1")
    assert c("update t set value = 5 where id = 2") == 1
    assert a("update t set value = 1 where id = 1") == 1
    a("commit")
    assert b.resumes() == 2
    assert c("table t") == [(1, 2), (2, 6)]


def test_who_can_share_a_row_passes_its_waiters(clients):
    a, b, c = clients
    a("begin; select from t for key share")
    b.blocks("delete from t")
    assert c("select id from t for key share") == [(1,), (2,)]
    a("commit")
    assert b.resumes() == 2


@pytest.mark.parametrize("clients", ["dsn"], indirect=True)
def test_the_queue_for_rows_makes_no_deadlock(clients):
    """PostgreSQL's waiter would hold the first row by now, and so one of the two would fail."""
    a, b, _ = clients
    a("begin; update t set value = 0 where id = 2")
    b.blocks("update t set value = value + 1")
    assert a("update t set value = 0 where id = 1; commit") == 1
    assert b.resumes() == 2
    assert a("table t") == [(1, 1), (2, 1)]


def test_a_holder_gets_another_mode_before_those_who_wait_for_it(clients):
    a, b, _ = clients
    a("begin; lock t")
    b.blocks("begin; lock t in exclusive mode")
    assert a("lock t in share mode nowait") == -1
    a("commit")
    b.resumes()


def test_altering_a_sequence_gives_no_value_twice(clients):
    a, b, _ = clients
    a("create sequence s")
    a("begin; select nextval('s')")
    b.blocks("alter sequence s maxvalue 100")
    assert a("select nextval('s')") == [(2,)]
    a("commit")
    b.resumes()
    assert b("select nextval('s')") == [(3,)]


@pytest.mark.parametrize("level", ["read committed", "repeatable read"])
def test_nextval_follows_the_latest_definition(clients, level):
    a, b, _ = clients
    a("create sequence s; select nextval('s')")
    b(f"begin isolation level {level}; table t")
    a("begin; alter sequence s increment 10 maxvalue 20")
    b.blocks("select nextval('s')")
    a("commit")
    assert b.resumes() == [(11,)]
    assert b("select setval('s', 21)") == "22003"


def test_a_notice_arrives_while_its_statement_runs(clients):
    a, b, _ = clients
    heard = SimpleQueue()
    b.connection.add_notice_handler(lambda notice: heard.put(notice.message_primary))
    a("begin; delete from t")
    b.blocks("do $$ begin raise notice 'starting'; delete from t; end $$")
    assert heard.get(timeout=30) == "starting"
    a("commit")
    b.resumes()
