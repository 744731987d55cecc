"""A change of schema and a write never both commit if together they break a rule."""

import pytest

TABLES = """
    create table p (id int primary key) partition by range (id);
    create table p1 partition of p for values from (0) to (10);
    create table p2 partition of p for values from (10) to (20);
    insert into p values (1), (11), (12);
    create table c (k int, id int references p) partition by list (k);
    create table rest partition of c default partition by list (id);
    create table rest1 partition of rest for values in (1);
    create table rest2 partition of rest default;
    create table loose (k int, id int) partition by list (id);
    create table loose1 partition of loose default;
    create table referring (id int);
    insert into referring values (11);
    create domain d as int;
    create domain over_d as d;
    create table typed (value over_d)
"""
CLASHES = [
    ("alter table referring add foreign key (id) references p", "delete from p2"),
    ("alter table referring add foreign key (id) references p", "update p2 set id = id + 5"),
    ("create table new (id int references p); insert into new values (12)", "delete from p2"),
    (
        "create table c3 partition of c for values in (3); insert into c values (3, 12)",
        "delete from p2",
    ),
    ("alter table p detach partition p2", "insert into c values (1, 11)"),
    ("create table c5 partition of c for values in (5)", "insert into rest values (5, 1)"),
    ("create table c5 partition of c for values in (5)", "insert into rest1 values (5, 1)"),
    ("create table rest3 partition of rest for values in (11)", "insert into rest2 values (0, 11)"),
    ("alter table c attach partition loose for values in (5)", "insert into loose1 values (6, 1)"),
    ("alter domain d add check (value > 0)", "insert into typed values (0)"),
    ("alter domain d set not null", "insert into typed values (null)"),
]
BROKEN = ("23502", "23503", "23514")


@pytest.mark.parametrize("is_write_first", [False, True])
@pytest.mark.parametrize(("ddl", "write"), CLASHES)
def test_the_second_waits_and_fails(clients, ddl, write, is_write_first):
    a, b, _ = clients
    a(TABLES)
    first, second = (write, ddl) if is_write_first else (ddl, write)
    a(f"begin; {first}")
    b.blocks(second)
    a("commit")
    assert b.resumes() in BROKEN


@pytest.mark.parametrize("clients", ["dsn"], indirect=True)
@pytest.mark.parametrize(("ddl", "write"), CLASHES)
def test_the_second_fails_if_its_snapshot_lacks_the_first(clients, ddl, write):
    a, b, _ = clients
    for first, second in (ddl, write), (write, ddl):
        a(f"drop schema public cascade; create schema public; {TABLES}")
        b("begin isolation level repeatable read; select")
        a(first)
        assert b(second) == "40001"
        b("rollback")


@pytest.mark.parametrize(
    "ddl",
    [
        "create table p3 partition of p for values from (20) to (30)",
        "create materialized view m as table rest1",
        "comment on table p is 'parents'",
    ],
)
def test_a_change_that_asks_nothing_of_a_writer_does_not_fail_it(clients, ddl):
    a, b, _ = clients
    a(TABLES)
    b("begin isolation level repeatable read; select")
    a(ddl)
    assert b("insert into rest1 values (0, 1)") == 1
    assert b("insert into p1 values (2)") == 1
