"""Errors have PostgreSQL's words and fields. With an oracle, it is asked too."""

import psycopg
import pytest

SCHEMA = """
    create table parent (id int primary key, "Code" text unique, n int not null check (n > 0));
    create table child (parent int references parent,
        strict int references parent on delete restrict);
    insert into parent values (1, 'a', 1), (2, 'b', 1);
    insert into child values (1, 2)
"""
CASES = {
    "insert into parent values (3, repeat('é', 40), null)": (
        'null value in column "n" of relation "parent" violates not-null constraint',
        f"Failing row contains (3, {'é' * 32}..., null).",
        "public.parent n None",
    ),
    "update parent set n = 0 where id = 2": (
        'new row for relation "parent" violates check constraint "parent_n_check"',
        "Failing row contains (2, b, 0).",
        "public.parent None parent_n_check",
    ),
    "insert into parent values (3, 'c', 1), (4, 'c', 1), (1, 'd', 1)": (
        'duplicate key value violates unique constraint "parent_Code_key"',
        'Key ("Code")=(c) already exists.',
        "public.parent None parent_Code_key",
    ),
    "create unique index one on parent (n)": (
        'could not create unique index "one"',
        "Key (n)=(1) is duplicated.",
        "public.parent None one",
    ),
    "insert into child values (1), (7), (8)": (
        'insert or update on table "child" violates foreign key constraint "child_parent_fkey"',
        'Key (parent)=(7) is not present in table "parent".',
        "public.child None child_parent_fkey",
    ),
    "update parent set id = 9 where id = 1": (
        'update or delete on table "parent" violates foreign key constraint "child_parent_fkey" '
        'on table "child"',
        'Key (id)=(1) is still referenced from table "child".',
        "public.child None child_parent_fkey",
    ),
    "delete from parent where id = 2": (
        'update or delete on table "parent" violates RESTRICT setting of foreign key constraint '
        '"child_strict_fkey" on table "child"',
        'Key (id)=(2) is referenced from table "child".',
        "public.child None child_strict_fkey",
    ),
}


@pytest.mark.parametrize("server", ["dsn", "oracle"])
def test_messages_and_fields(request, server):
    with psycopg.connect(request.getfixturevalue(server), autocommit=True) as connection:
        connection.execute(SCHEMA)
        for sql, expected in CASES.items():
            with pytest.raises(psycopg.IntegrityError) as caught:
                connection.execute(sql)
            said = caught.value.diag
            fields = (
                f"{said.schema_name}.{said.table_name} {said.column_name} {said.constraint_name}"
            )
            assert (said.message_primary, said.message_detail, fields) == expected


def test_keys_may_shift_along_a_chain_in_either_direction(session):
    session.sql("create table t (id int primary key); insert into t select generate_series(1, 300)")
    session.sql("update t set id = id + 1; update t set id = id - 2")
    assert session.query("select min(id), max(id) from t") == [("0", "299")]
