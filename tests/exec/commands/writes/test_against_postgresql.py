"""Random writes, savepoints, DDL and restarts, with every answer compared with PostgreSQL's.

`HOWDAH_EXAMPLES=1000` makes it a long run.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.server import ServerOptions, running
from tests.sql.script import answer

SCHEMA = """
    drop schema public cascade;
    create schema public;
    create table parent (id int primary key, code text unique, amount numeric check (amount < 50));
    create table child (id int primary key, parent int references parent {actions}, note text);
    insert into parent values (0, 'a', 1), (1, null, 2.50), (2, 'b', null);
    insert into child values (0, 0), (1, 0), (2, 1)
"""
ACTIONS = [
    "",
    "on delete cascade on update cascade",
    "on delete set null on update restrict",
    "on delete restrict on update set null",
]

ids = st.integers(0, 7)
codes = st.sampled_from(["null", "'a'", "'b'", "'c'", "'a rather longer code'", "''"])
amounts = st.sampled_from(["null", "1", "1.0", "2.50", "-1e30", "0.001", "49"])
parents = st.lists(st.builds("({}, {}, {})".format, ids, codes, amounts), min_size=1, max_size=3)
children = st.lists(
    st.builds("({}, {})".format, ids, ids | st.just("null")), min_size=1, max_size=3
)
conditions = st.builds("id {} {}".format, st.sampled_from(["=", "<", ">", "<>"]), ids)
tables = st.sampled_from(["parent", "child"])
savepoints = st.sampled_from("ab")


class Twins(RuleBasedStateMachine):
    """No statement here can break two constraints in a way that depends on the order of rows."""

    def __init__(self, oracle, actions):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.theirs = psycopg.connect(oracle, autocommit=True)
        self.start()
        self.both(SCHEMA.format(actions=actions))

    def start(self):
        self.server = ExitStack()
        store = self.server.enter_context(Store.open(Path(self.folder.name)))
        port = self.server.enter_context(running(Engine(store), ServerOptions(port=0, trust=True)))
        dsn = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self.ours = psycopg.connect(dsn, autocommit=True)
        self.server.callback(self.ours.close)

    def teardown(self):
        self.server.close()
        self.theirs.close()
        self.folder.cleanup()

    def both(self, sql):
        assert answer(self.ours, sql) == answer(self.theirs, sql), sql

    @rule(
        rows=parents,
        conflict=st.sampled_from(["", "on conflict do nothing", "on conflict (code) do nothing"]),
    )
    def insert_parents(self, rows, conflict):
        self.both(f"insert into parent values {', '.join(rows)} {conflict} returning *")

    @rule(rows=st.lists(st.builds("({}, {})".format, ids, amounts), min_size=1, max_size=3))
    def upsert(self, rows):
        self.both(
            f"insert into parent (id, amount) values {', '.join(rows)} "
            "on conflict (id) do update set amount = excluded.amount returning *"
        )

    @rule(rows=children)
    def insert_children(self, rows):
        self.both(f"insert into child values {', '.join(rows)}")

    @rule(start=st.sampled_from([100, 3000, 9000]))
    def load(self, start):
        self.both(f"insert into parent (id) select generate_series({start}, {start} + 4200)")

    @rule(where=conditions, change=st.sampled_from(["amount + 1", "amount / 3", "null"]))
    def update_amounts(self, where, change):
        self.both(f"update parent set amount = {change} where {where}")

    @rule(table=tables, old=ids, new=ids)
    def update_key(self, table, old, new):
        self.both(f"update {table} set id = {new} where id = {old} returning *")

    @rule(where=conditions, parent=ids)
    def adopt(self, where, parent):
        self.both(f"update child set parent = {parent} where {where}")

    @rule(table=tables, where=conditions)
    def delete(self, table, where):
        self.both(f"delete from {table} where {where}")

    @rule(rows=st.lists(ids, min_size=1, max_size=4, unique=True))
    def merge(self, rows):
        self.both(
            f"merge into child using unnest(array{rows}) source (id) on child.id = source.id "
            "when matched and note is null then update set note = 'seen' "
            "when matched then delete when not matched then insert (id) values (source.id)"
        )

    @rule(
        sql=st.sampled_from(
            [
                "alter table child add extra int default 5",
                "alter table child drop extra",
                "alter table child alter extra type text",
                "truncate child",
                "vacuum parent",
                "vacuum child",
            ]
        )
    )
    def reorganize(self, sql):
        self.both(sql)

    @rule(sql=st.sampled_from(["begin", "begin; savepoint a", "commit", "rollback"]))
    def control(self, sql):
        self.both(sql)

    @rule(verb=st.sampled_from(["savepoint", "rollback to", "release"]), name=savepoints)
    def savepoint(self, verb, name):
        self.both(f"{verb} {name}")

    @rule()
    def restart(self):
        self.theirs.execute("rollback")
        self.server.close()
        self.start()

    @invariant()
    def agree(self):
        self.both("select * from parent where id < 100")
        self.both("select count(*), sum(id) from parent")
        self.both("select * from child")


@pytest.mark.filterwarnings("ignore:The recursion limit")  # A server raises it.
def test_random_histories_agree_with_postgresql(oracle):
    examples = int(os.environ.get("HOWDAH_EXAMPLES", 0))
    options = settings(
        max_examples=max(examples // len(ACTIONS), 1),
        stateful_step_count=50 if examples else 25,
        derandomize=not examples,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    for actions in ACTIONS:
        run_state_machine_as_test(lambda actions=actions: Twins(oracle, actions), settings=options)
