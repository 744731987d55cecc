"""The anomalies that Adya and Bailis named and Kleppmann's Hermitage lists, level by level."""

import pytest

COMMITTED, REPEATABLE, SERIALIZABLE = "read committed", "repeatable read", "serializable"
ALL = "select * from t"
START = [(1, 10), (2, 20)]

at_every_level = pytest.mark.parametrize("level", [COMMITTED, REPEATABLE, SERIALIZABLE])


def begin(level, *clients):
    for client in clients:
        client(f"begin isolation level {level}")
        assert client("select 1") == [(1,)]


def outcome(client, *statements):
    """Whether the statements and a commit all succeed. A failure must be one of serialization."""
    for sql in (*statements, "commit"):
        if isinstance(result := client(sql), str):
            assert result == "40001"
            client("rollback")
            return False
    return True


@at_every_level
def test_g0_writes_never_interleave(clients, level):
    a, b, c = clients
    begin(level, a, b)
    a("update t set value = 100 where id = 1")
    b.blocks("update t set value = 200 where id = 1")
    a("update t set value = 100 where id = 2")
    a("commit")
    assert b.resumes() == (1 if level == COMMITTED else "40001")
    b("update t set value = 200 where id = 2")
    b("commit")
    assert c("select distinct value from t") == [(200 if level == COMMITTED else 100,)]


@at_every_level
def test_g1a_an_aborted_write_is_never_read(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    a("update t set value = -1")
    assert b(ALL) == START
    a("rollback")
    assert b(ALL) == START


@at_every_level
def test_g1b_an_intermediate_value_is_never_read(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    a("update t set value = -1 where id = 1")
    assert b(ALL) == START
    a("update t set value = 15 where id = 1")
    a("commit")
    assert b(ALL) == ([(1, 15), (2, 20)] if level == COMMITTED else START)


@at_every_level
def test_g1c_two_writers_do_not_read_each_other(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    a("update t set value = -1 where id = 1")
    b("update t set value = -2 where id = 2")
    assert a("select value from t where id = 2") == [(20,)]
    assert b("select value from t where id = 1") == [(10,)]
    assert [outcome(a), outcome(b)] == [True, level != SERIALIZABLE]


@at_every_level
def test_otv_an_observed_transaction_does_not_vanish(clients, level):
    a, b, c = clients
    begin(level, a)
    begin(COMMITTED, b)
    a("update t set value = 100")
    b.blocks("update t set value = 200 where id = 1")
    a("commit")
    b.resumes()
    begin(level, c)
    assert c("select value from t where id = 1") == [(100,)]
    b("update t set value = 200 where id = 2")
    assert c("select value from t where id = 2") == [(100,)]
    b("commit")
    assert c("select distinct value from t") == [(200 if level == COMMITTED else 100,)]


@at_every_level
def test_pmp_a_predicate_keeps_its_rows(clients, level):
    a, b, _ = clients
    begin(level, a)
    assert a("select id from t where value > 50") == []
    b("insert into t values (3, 70)")
    assert a("select id from t where value > 60") == ([(3,)] if level == COMMITTED else [])


@pytest.mark.parametrize("level", [REPEATABLE, SERIALIZABLE])
def test_pmp_a_write_by_predicate_does_not_act_on_changed_rows(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    a("update t set value = value * 2")
    b.blocks("delete from t where value = 20")
    a("commit")
    assert b.resumes() == "40001"


@at_every_level
def test_p4_an_update_is_not_lost(clients, level):
    a, b, c = clients
    begin(level, a, b)
    a("update t set value = value + 1 where id = 1")
    b.blocks("update t set value = value + 5 where id = 1")
    a("commit")
    assert b.resumes() == (1 if level == COMMITTED else "40001")
    b("commit")
    assert c("select value from t where id = 1") == [(16 if level == COMMITTED else 11,)]


@at_every_level
def test_g_single_reads_are_not_skewed(clients, level):
    a, b, _ = clients
    begin(level, a)
    assert a("select value from t where id = 1") == [(10,)]
    b("update t set value = case id when 1 then 25 else 5 end")
    assert a("select value from t where id = 2") == [(5 if level == COMMITTED else 20,)]
    assert a("delete from t where value = 20") == (0 if level == COMMITTED else "40001")


@at_every_level
def test_g2_item_write_skew(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    assert a("select sum(value) from t") == b("select sum(value) from t") == [(30,)]
    a("update t set value = value - 30 where id = 1")
    b("update t set value = value - 30 where id = 2")
    assert [outcome(a), outcome(b)] == [True, level != SERIALIZABLE]


@at_every_level
def test_g2_write_skew_over_a_predicate(clients, level):
    a, b, _ = clients
    begin(level, a, b)
    assert a("select id from t where value = 77") == b("select id from t where value = 77") == []
    a("insert into t values (3, 77)")
    b("insert into t values (4, 77)")
    assert [outcome(a), outcome(b)] == [True, level != SERIALIZABLE]


def test_g2_a_reader_cannot_close_a_cycle(clients):
    a, b, c = clients
    begin(SERIALIZABLE, a, b)
    assert a(ALL) == START
    assert outcome(b, "update t set value = 99 where id = 2")
    begin(SERIALIZABLE, c)
    assert outcome(c, ALL)
    assert not outcome(a, "update t set value = 0 where id = 1")
