"""Subscriptions, against a PostgreSQL with wal_level = logical."""

import re
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg import errors
from psycopg.conninfo import make_conninfo

from howdah.server import start


class Pair:
    def __init__(self, source, dsn, copy):
        self.source, self.dsn, self.copy = source, dsn, copy
        self.slot = f"test_{secrets.token_hex(4)}"

    def subscribe(self, publication=None, dsn=None, create_slot=True):
        login = (dsn or self.dsn).replace("'", "''")
        self.copy.execute(
            f"create subscription s connection '{login}' publication {publication or 'own'}"
            f" with (slot_name = {self.slot}, create_publication = {not publication},"
            f" create_slot = {create_slot})"
        )

    def until(self, query, expected):
        deadline = time.monotonic() + 30
        while True:
            try:
                found = self.copy.execute(query).fetchall()
            except psycopg.Error as error:
                found = error
            if isinstance(found, list) and Counter(found) == Counter(expected):
                return
            problem = self.copy.execute("select error from howdah_subscriptions").fetchall()
            assert time.monotonic() < deadline, (found, problem)
            time.sleep(0.05)

    def until_equal(self, *queries):
        for query in queries:
            self.until(query, self.source.execute(query).fetchall())

    def disable(self):
        """As in PostgreSQL, the statement ends before the follower does."""
        self.copy.execute("alter subscription s disable")
        self.until("select pid from pg_stat_subscription", [(None,)])


def await_row(connection, query):
    deadline = time.monotonic() + 30
    while not connection.execute(query).rowcount:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def connect(dsn, **options):
    return psycopg.connect(dsn, autocommit=True, **{"prepare_threshold": None, **options})


@pytest.fixture
def server():
    with start() as server:
        yield server


@pytest.fixture
def pair(oracle, server):
    with connect(oracle) as source, connect(server.dsn) as copy:
        if source.execute("show wal_level").fetchone() != ("logical",):
            pytest.skip("the oracle needs wal_level = logical")
        source.execute("""
            create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b')""")
        yield Pair(source, oracle, copy)
        copy.execute("drop subscription if exists s")
        slots = (
            "select from pg_replication_slots where database = current_database() and not temporary"
        )
        assert not source.execute(slots).rowcount
        assert not source.execute("select from pg_publication where pubname = 'own'").rowcount


def test_its_own_publication_takes_only_tables_whose_writes_cannot_fail(pair):
    pair.source.execute("""
        create table loose (v int); insert into loose values (1);
        create table twice (a int, b int generated always as (a * 2) stored);
        alter table twice replica identity full; insert into twice values (1)""")
    pair.subscribe()
    states = "select object, state from howdah_subscription_objects where object ~ '^public.[lt]'"
    followed = [("public.t", "following"), ("public.twice", "following")]
    pair.until(states, [*followed, ("public.loose", "not followed")])
    pair.source.execute("update loose set v = 2; update twice set a = 4")
    pair.until_equal("table twice")

    pair.source.execute(
        "alter table loose add primary key (v); alter table t drop constraint t_pkey"
    )
    pair.until_equal("table loose")
    pair.source.execute("update t set v = 'c'")
    pair.until(states, [followed[1], ("public.loose", "following"), ("public.t", "not followed")])
    with pytest.raises(errors.UndefinedTable):
        pair.copy.execute("table t")


def test_followed_tables_refuse_local_changes_until_the_subscription_is_dropped(pair):
    pair.subscribe()
    pair.until_equal("table t")
    for statement in (
        *("insert into t values (3)", "delete from t", "truncate t", "drop table t"),
        *("alter table t add c int", "alter table t rename to u", "create unique index on t (v)"),
        *("create table child (id int references t)", "drop schema public cascade"),
    ):
        with pytest.raises(errors.ReadOnlySqlTransaction, match='subscription "s" follows'):
            pair.copy.execute(statement)
    pair.copy.execute("drop subscription s")
    assert pair.copy.execute("delete from t").rowcount == 2


def test_local_views_and_grants_outlive_schema_changes_or_stop_the_follower(pair):
    pair.source.execute("create view theirs as select id from t; create view other as table t")
    pair.subscribe()
    pair.until_equal("table theirs")
    pair.copy.execute("""
        create view mine as select id, v from t; create view above as table theirs;
        create role reader; grant select on t, other to reader""")
    pair.source.execute("""
        update t set v = 'x' where id = 1; alter table t rename v to w; alter table t add c int;
        alter table t rename to u; insert into u values (3, 'c', 3);
        create or replace view theirs as select id from u where id > 1""")
    pair.until_equal("table u")
    pair.until("table mine", [(1, "x"), (2, "b"), (3, "c")])
    pair.until("table above", [(2,), (3,)])
    may = "has_table_privilege('reader', {!r}, 'select')".format
    pair.until(f"select {may('u')}, {may('other')}", [(True, True)])

    pair.source.execute("alter table u drop w cascade; delete from u where id = 1")
    pair.until("select error ~ 'view public.mine depends on' from howdah_subscriptions", [(True,)])
    assert pair.copy.execute("table u").rowcount == 3
    pair.copy.execute("drop view mine")
    pair.until_equal("table u")


def test_enums_keys_defaults_and_materialized_views_follow(pair):
    pair.source.execute("""
        create type mood as enum ('low', 'high'); create schema other;
        create table m (id serial primary key, mood mood, t int references t check (t < 9));
        insert into m (mood, t) values ('low', 1), ('high', 2);
        create materialized view counted as select count(*) from m""")
    pair.subscribe()
    pair.until_equal("table counted")
    pair.source.execute("""
        alter type mood rename value 'low' to 'down'; alter table m drop constraint m_t_check;
        insert into t values (9); insert into m (mood, t) values ('down', 9);
        alter table m alter mood set default 'high'; alter type mood set schema other;
        refresh materialized view counted""")
    constraints = """select conname, pg_get_constraintdef(oid) from pg_constraint
        where conrelid = 'm'::regclass"""
    defaults = "select column_default from information_schema.columns where table_name = 'm'"
    pair.until_equal("table m", "table counted", constraints, defaults)
    pair.source.execute("""
        alter type other.mood rename to old; create type other.mood as enum ('high', 'down');
        alter table m alter mood drop default,
            alter mood type other.mood using mood::text::other.mood;
        drop type other.old; alter table m set schema other""")
    pair.until_equal("select mood::text, rank() over (order by mood) from other.m")
    pair.until_equal("select typname from pg_type where typtype = 'e'")


def test_functions_follow_unless_they_would_lend_a_superusers_rights(pair):
    pair.source.execute("""
        create function more(n int) returns int language plpgsql as 'begin return n + 1; end';
        create function total() returns bigint return (select sum(id) from t);
        create function lending() returns int security definer return 1;
        alter function lending owner to pg_database_owner;
        alter table t add constraint calling check (more(id) > 0), add c int default more(1);
        create table keyless (n int); create function plus(int, int) returns int return $1 + $2;
        create aggregate added(int) (sfunc = plus, stype = int, initcond = 0);
        create function clash() returns int return 1;
        create view v as select more(id), total() from t""")
    pair.copy.execute("create function clash() returns int return 2")
    pair.subscribe()
    pair.until_equal("table v")
    pair.until("select clash(), to_regproc('lending')", [(2, None)])
    unfollowed = "select object from howdah_subscription_objects where detail ~ 'superuser'"
    pair.until(unfollowed, [("function public.lending()",), ("constraint calling on public.t",)])
    pair.copy.execute("create view mine as select more(0) * added(1)")
    pair.source.execute("create or replace function more(n int) returns int return n + 10")
    pair.until("table mine", [(10,)])
    pair.source.execute(
        "drop function total cascade; alter table t drop constraint calling, alter id type bigint"
    )
    pair.until("select to_regproc('total'), to_regclass('v')", [(None, None)])
    pair.source.execute("drop function more cascade")
    pair.until("select error ~ 'more.*local object needs' from howdah_subscriptions", [(True,)])


def test_policies_grants_and_roles_follow_beside_local_ones(pair):
    team, ann = f"team_{pair.slot}", f"ann_{pair.slot}"
    pair.source.execute(f"""
        create role {team}; create role {ann} in role {team}; grant select on t to {team};
        alter table t enable row level security; create policy p on t using (id = 1);
        create view v as table t; grant select (v) on v to {ann}""")
    pair.subscribe()
    pair.until_equal("table t")
    pair.copy.execute("""create role mine; grant select on t, v to mine;
        create policy own on t to mine using (id = 2)""")

    def seen(role, query, *changes):
        for change in changes:
            pair.source.execute(change)
            pair.copy.execute("alter subscription s verify")
        try:
            with pair.copy.transaction():
                pair.copy.execute(f"set local role {role}")
                return sorted(value for (value,) in pair.copy.execute(query))
        except errors.InsufficientPrivilege:
            return None

    ids = "select id from t"
    assert (seen(ann, ids), seen(ann, "select v from v"), seen(ann, "table v")) == (
        [1],
        ["a", "b"],
        None,
    )
    assert seen(ann, ids, "alter policy p on t using (false)") == []
    assert seen(ann, ids, f"alter role {ann} bypassrls") == [1, 2]
    assert seen(ann, ids, f"revoke {team} from {ann}; alter table v owner to {team}") is None
    assert seen(ann, "select v from v") == []
    change = (
        f"drop owned by {ann}; drop role {ann}; revoke all on t from {team}; drop policy p on t"
    )
    assert seen(team, ids, change) is None
    assert (
        seen("mine", "select id from public.t", "revoke all on schema public from public") is None
    )
    assert seen("mine", ids, "grant usage on schema public to public") == [2]
    assert pair.copy.execute("select to_regrole(%s)", [ann]).fetchone() == (None,)
    pair.source.execute(f"drop owned by {team}; drop role {team}")


def test_triggers_are_there_and_do_not_fire_again(pair):
    pair.source.execute("""
        create function shout() returns trigger language plpgsql
            as $$ begin new.v = new.v || '!'; return new; end $$;
        create trigger a before insert on t for each row execute function shout();
        alter table t enable always trigger a""")
    pair.subscribe()
    triggers = "select pg_get_triggerdef(oid), tgenabled from pg_trigger where not tgisinternal"
    pair.until_equal("table t", triggers)
    pair.source.execute("insert into t values (3, 'c')")
    pair.until_equal("table t")
    pair.source.execute("alter trigger a on t rename to b; alter function shout rename to yell")
    pair.until_equal(triggers)
    pair.copy.execute("create trigger mine after insert on t execute function yell()")
    with pytest.raises(errors.ReadOnlySqlTransaction):
        pair.copy.execute("alter table t enable replica trigger mine")


def test_domains_composite_types_and_extensions_follow(pair):
    pair.source.execute("""
        create extension citext; create type mood as enum ('low'); create domain feeling mood;
        create domain small int check (value < 10); create type place as (town text, zip int);
        create table u (id small primary key, name citext, at place, f feeling);
        create table a (id int primary key); create table b (id int primary key, whole a);
        insert into u values (1, 'Ann', ('x', 1), 'low'); alter table t add n small;
        alter table u add felt feeling[] default '{low}'""")
    pair.subscribe()
    domains = (
        "select column_name, domain_name from information_schema.columns where table_name = 'u'"
    )
    rules = "select conname from pg_constraint where contypid >= 16384 and conname ~ 'small'"
    pair.until_equal("select id from u where name = 'ANN'", domains, rules)
    pair.copy.execute("create view mine as select n from t")
    for change in (
        """alter domain small drop constraint small_check; update t set n = 50; update t set n = 2;
           alter domain small add constraint smaller check (value < 5);
           alter domain small rename to tiny""",
        "alter type place add attribute street text; alter type mood add value 'high'",
        "update u set f = 'high', felt = '{high}', at.street = 's'; create extension unaccent",
        "alter type place rename to spot",
    ):
        pair.source.execute(change)
        pair.until_equal("select u::text from u", "table t", domains, rules)
    pair.until_equal("select unaccent('é')")
    pair.source.execute("drop table u; drop type spot; drop extension citext")
    pair.until_equal("select to_regtype('spot')::text, to_regtype('citext')::text")


def test_a_collation_that_is_made_anew_under_its_name_follows(pair):
    create = "create collation mine (provider = icu, locale = '{}')".format
    pair.source.execute(f"""{create("de")}; alter table t alter v type text collate mine;
        insert into t values (3, 'ä'), (4, 'z')""")
    pair.subscribe()
    pair.until("select max(v) from t", [("z",)])
    pair.source.execute(f"""alter table t alter v type text; drop collation mine; {create("sv")};
        alter table t alter v type text collate mine""")
    pair.until("select max(v) from t", [("ä",)])
    pair.source.execute("create schema other; alter collation mine set schema other")
    pair.until_equal(
        "select collnamespace::regnamespace::text from pg_collation where collname ~ 'mine|replac'"
    )


def test_partitions_and_children_follow_under_an_incremental_view(pair):
    pair.source.execute("""
        create table p (id int primary key, n int check (n > 0)) partition by range (id);
        create table p1 partition of p for values from (0) to (10); create index on p (n);
        create table rest partition of p default; insert into p values (1, 1), (25, 2);
        create table child (primary key (id)) inherits (t); insert into child values (1, 'c')""")
    pair.subscribe()
    links = "select inhrelid::regclass::text, inhparent::regclass::text from pg_inherits"
    same = "select tableoid::regclass::text, * from p", "table t", "table only t", links
    pair.until_equal(*same)
    pair.copy.execute("create incremental materialized view total as select sum(n) from p")
    for statement in ("alter table p detach partition p1", "create table x () inherits (t)"):
        with pytest.raises(errors.ReadOnlySqlTransaction):
            pair.copy.execute(statement)
    for change in (
        "update p set id = id + 30 where id = 1; delete from only t where id = 1",
        """create table p2 (n int constraint p_n_check check (n > 0), id int primary key);
           insert into p2 values (4, 14);
           alter table p attach partition p2 for values from (10) to (20);
           alter table p add c text default 'x'; alter table t rename v to w""",
        "alter table p detach partition rest; drop table p1",
    ):
        pair.source.execute(change)
        pair.until_equal(*same)
        pair.until("table total", pair.source.execute("select sum(n) from p").fetchall())
    pair.source.execute("create table keyless () inherits (t)")
    pair.until("select to_regclass('t'), count(*) from only_t", [(None, 1)])


def test_simple_changes_copy_nothing(pair, caplog):
    pair.source.execute("""
        create table loose (a int, b text); alter table loose replica identity full;
        insert into loose values (1, 'x'), (1, 'y'), (2, 'z')""")
    pair.subscribe()
    pair.until_equal("table t", "table loose")
    pair.copy.execute("alter subscription s verify")
    caplog.clear()
    caplog.set_level("INFO", "howdah")
    for change in (
        "cluster t using t_pkey",
        """update t set v = 'c' where id = 1; alter table t add c bytea default 'a\\\\b';
           insert into t values (3); alter table t add d int; update t set d = 1 where id = 2;
           update loose set a = 3 where b = 'z'; alter table loose add c date default now()""",
        """update t set id = 4 where id = 1; alter table t drop v, drop d;
           alter table t rename c to v;
           delete from loose where b = 'x'; alter table loose drop b; update loose set a = a + 1""",
        "insert into t values (5); truncate t; insert into t values (6)",
    ):
        pair.source.execute(change)
        pair.copy.execute("alter subscription s verify")
    assert "copied" not in caplog.text
    pair.source.execute(
        "truncate t; insert into t values (7); alter table t alter id type int using 8"
    )
    pair.copy.execute("alter subscription s verify")
    assert "copied 1 of 2" in caplog.text


def test_a_table_that_loses_its_key_leaves_the_publication_while_following_is_stuck(pair):
    pair.source.execute("create table u (id int primary key); insert into u values (1)")
    pair.subscribe()
    pair.until_equal("table u")
    with psycopg.connect(pair.dsn) as writer:
        writer.execute("insert into t values (3)")  # The snapshot waits for it.
        pair.source.execute("create view v as select")
        waiting = (
            "select from pg_replication_slots where database = current_database() and temporary"
        )
        await_row(pair.source, waiting)
        pair.source.execute("alter table u drop constraint u_pkey")
        await_row(pair.source, "select from pg_publication_rel having count(*) = 1")
        pair.source.execute("delete from u")


def test_a_named_publication_keeps_its_filters_and_fills_an_empty_table(pair):
    pair.source.execute("""
        alter table t add secret text default 's'; create table hidden (id int);
        create publication everything for all tables;
        create publication some_rows for table t (id, v) where (id > 1)""")
    pair.copy.execute("create table t (id int primary key, v varchar(3))")
    pair.subscribe("some_rows")
    pair.until("table t", [(2, "b")])
    pair.source.execute("update t set id = 3 where id = 1; update t set id = 0 where id = 2")
    pair.until("table t", [(3, "a")])
    pair.until("select to_regclass('hidden')", [(None,)])
    pair.copy.execute("alter subscription s set publication everything")
    pair.until_equal("table t", "table hidden")


def test_a_lost_slot_leads_to_a_new_copy(pair):
    pair.subscribe()
    pair.until_equal("table t")
    pair.disable()
    active = "select from pg_replication_slots where slot_name = %s and active"
    while pair.source.execute(active, [pair.slot]).rowcount:
        time.sleep(0.05)
    pair.source.execute("select pg_drop_replication_slot(%s)", [pair.slot])
    pair.source.execute("delete from t where id = 1")
    pair.source.execute("select pg_create_logical_replication_slot(%s, 'pgoutput')", [pair.slot])
    pair.copy.execute("alter subscription s enable")
    pair.until_equal("table t")


def test_a_table_says_that_its_first_copy_is_not_finished(pair):
    pair.source.execute("create publication p for all tables")
    pair.source.execute("select pg_create_logical_replication_slot(%s, 'pgoutput')", [pair.slot])
    with psycopg.connect(pair.dsn) as writer:
        writer.execute("insert into t values (3)")  # The snapshot waits for it.
        pair.subscribe("p", create_slot=False)
        pair.until("select srsubstate from pg_subscription_rel", [("d",)])
        for statement in ("select count(*) from t", "select v from t where id = 1"):
            with pytest.raises(errors.ObjectNotInPrerequisiteState, match="first copy"):
                pair.copy.execute(statement)
        writer.execute("alter table t alter id type numeric, add c int not null default 1")
    pair.until_equal("table t")


def test_verify_names_the_table_that_differs(pair):
    pair.source.execute("""
        create table same as table t;
        create publication p for all tables with (publish = 'insert')""")
    pair.subscribe("p")
    pair.until_equal("table t")
    pair.source.execute("insert into t values (3, E'\\\\N\\t\\n')")
    pair.copy.execute("alter subscription s verify")
    pair.source.execute("update t set v = 'z' where id = 1")
    with pytest.raises(errors.DataCorrupted, match=r"differ from the source: public\.t$"):
        pair.copy.execute("alter subscription s verify")


@contextmanager
def held_up(dsn, statement):
    """The statement's transaction lasts until something has waited for it for a while."""
    waiting = """select from pg_locks where not granted and pg_blocking_pids(pid) @> array[{}]
        and waitstart < clock_timestamp() - interval '0.7 s'"""
    with psycopg.connect(dsn) as holder, connect(dsn) as observer, ThreadPoolExecutor(1) as pool:
        holder.execute(statement)
        waited = pool.submit(await_row, observer, waiting.format(holder.info.backend_pid))
        waited.add_done_callback(lambda _: holder.commit())
        yield
        waited.result()


def test_long_transactions_on_the_source_are_waited_for(pair):
    with held_up(pair.dsn, "insert into t values (3, 'c')"):
        pair.subscribe()
    pair.until_equal("table t")
    with held_up(pair.dsn, "insert into t values (4, 'd')"):
        pair.copy.execute("alter subscription s verify")
    pair.disable()
    pair.source.execute("create table u (id int primary key); insert into u values (1)")
    with held_up(pair.dsn, "lock u in share update exclusive mode"):
        pair.copy.execute("alter subscription s enable")
    pair.until_equal("table t", "table u")


def test_the_slot_moves_on_while_nothing_published_is_written(pair):
    pair.subscribe()
    pair.until_equal("table t")
    [(position,)] = pair.source.execute("select pg_logical_emit_message(true, 'x', 'y')")
    moved = "select from pg_replication_slots where slot_name = %s and confirmed_flush_lsn >= %s"
    deadline = time.monotonic() + 30
    while not pair.source.execute(moved, [pair.slot, position]).rowcount:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    pair.until("select state, lag_seconds < 30 from howdah_subscriptions", [("streaming", True)])
    recent = "select last_msg_send_time > now() - interval '1 hour' from pg_stat_subscription"
    pair.until(recent, [(True,)])


def test_a_prepared_statement_sees_new_columns_only_if_its_client_asks_for_them(pair, server):
    pair.subscribe()
    pair.until_equal("table t")
    pair.copy.execute("prepare old as table t")
    with connect(server.dsn, prepare_threshold=0) as client:
        client.execute("table t")
        pair.source.execute("alter table t add c int default 7")
        pair.until_equal("table t")
        assert (1, "a", 7) in client.execute("table t").fetchall()
    with pytest.raises(errors.FeatureNotSupported, match="cached plan"):
        pair.copy.execute("execute old")


def test_the_source_is_checked_first(pair):
    with pytest.raises(errors.UndefinedObject, match='publication "missing"'):
        pair.subscribe("missing")
    pair.source.execute(f"create role {pair.slot} login")
    with pytest.raises(errors.InsufficientPrivilege, match=f"ALTER ROLE {pair.slot} REPLICATION"):
        pair.subscribe(dsn=make_conninfo(pair.dsn, user=pair.slot))
    pair.source.execute(f"drop role {pair.slot}")
    assert not pair.copy.execute("table pg_subscription").rowcount


def test_a_subscription_is_stored_and_its_password_is_for_superusers(tmp_path):
    create = "create subscription s connection '{}' publication p".format
    with start(tmp_path) as server, connect(server.dsn) as copy:
        with pytest.raises(errors.SyntaxError) as raised:
            copy.execute(create("postgresql://u:sword%zzfish@h/d"))
        assert "fish" not in str(raised.value)
        with pytest.raises(errors.FeatureNotSupported, match="copy_data"):
            copy.execute(create("") + " with (copy_data = false)")
        copy.execute("create database d")
        with connect(server.dsn, dbname="d") as other:
            other.execute(create("password=swordfish") + " with (connect = false)")
    with start(tmp_path) as server, connect(server.dsn) as copy:
        with pytest.raises(errors.ObjectInUse, match="subscription"):
            copy.execute("drop database d")
        with connect(server.dsn, dbname="d") as other:
            shown = "select subconninfo, subenabled from pg_subscription"
            assert other.execute(shown).fetchall() == [("password=swordfish", False)]
            other.execute("create role guest; alter subscription s owner to guest")
            with pytest.raises(errors.DependentObjectsStillExist):
                other.execute("drop role guest")
            other.execute("set role guest")
            assert other.execute(shown).fetchall() == [("<insufficient privilege>", False)]
            with pytest.raises(errors.InsufficientPrivilege):
                other.execute("alter subscription s enable")
            other.execute("reset role; alter subscription s set (slot_name = none)")
            other.execute("drop subscription s")
        copy.execute("drop database d")


def test_an_incremental_view_follows_too(pair):
    query = "select v, count(*), sum(10 / id) from t group by v"
    pair.subscribe()
    pair.until_equal("select * from t")
    pair.copy.execute(f"create incremental materialized view counts as {query}")
    pair.source.execute("insert into t values (0, 'a'), (5, 'b')")
    pair.until_equal("select * from t")
    with pytest.raises(errors.DivisionByZero):
        pair.copy.execute("select * from counts")
    for change in ("delete from t where id = 0", "update t set v = 'c' where id < 3", "truncate t"):
        pair.source.execute(change)
        pair.until("select * from counts", pair.source.execute(query).fetchall())


def test_an_incremental_view_outlives_schema_changes_or_stops_the_follower(pair):
    pair.source.execute("""
        create type mood as enum ('low'); alter table t add m mood default 'low', add n int;
        create view theirs as select id, m from t""")
    pair.subscribe()
    pair.until_equal("table theirs")
    query = "select m::text, count(*), sum(id) from theirs group by m"
    pair.copy.execute(f"""create incremental materialized view counts as {query};
        create incremental materialized view ns as select m, n from t; create table own (m mood)""")
    for change in (
        "insert into t values (3); alter table t add c int default 1; alter table t drop v",
        "alter type mood add value 'high' before 'low'; alter table t rename to u",
        "update u set m = 'high' where id = 1; alter table u add r float8 default random()",
        "alter type mood rename value 'low' to 'down'",
        "create or replace view theirs as select distinct id % 2 as id, m from u",
    ):
        pair.source.execute(change)
        pair.copy.execute("alter subscription s verify")
        pair.until("table counts", pair.source.execute(query).fetchall())
    pair.source.execute("alter table u drop n")
    pair.until("select error ~ 'view public.ns depends on' from howdah_subscriptions", [(True,)])
    pair.copy.execute("drop materialized view ns")
    pair.until_equal("table u")


def test_the_tutorial(pair):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    page = page.replace("5000000", "20000").replace("subscription follow", "subscription s")
    blocks = re.findall(r"```sql\n-- On (\w+)\n(.*?)```", page, re.DOTALL)
    pair.source.execute(blocks[0][1])
    pair.subscribe()
    shown = []
    for place, sql in blocks[1:]:
        pair.until_equal("table revenue")
        for statement in sql.split(";\n")[:-1]:
            cursor = (pair.copy if place == "Howdah" else pair.source).execute(statement)
            shown += cursor.fetchall() if cursor.description else []
    assert "Seq Scan on daily" in str(shown)
    assert "answer_from_views" in str(shown)
