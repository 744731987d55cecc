"""Every system relation can be read, and has PostgreSQL's columns."""

import psycopg

from howdah.catalog.objects import VirtualTable
from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.system import builtin_catalog
from howdah.system.routines import PURPOSES
from howdah.system.rows import FROM_CATALOG, FROM_RELATIONS, FROM_SESSION
from howdah.values.types import TEXT, TYPES_BY_OID

CATALOG = builtin_catalog()
RELATIONS = {
    f"{CATALOG.get(each.parent_oid).name}.{each.name}": each
    for each in CATALOG.objects()
    if isinstance(each, VirtualTable)
}
ONE_OF_EACH = """
    create type mood as enum ('low');
    create table t (id serial primary key, gone int, m mood default 'low', up int references t,
                    n int generated always as identity check (n > 0),
                    twice int generated always as (id * 2) stored);
    alter table t drop gone;
    create index on t (abs(n)) include (m) where up > 0;
    create view v as select m from t;
    create materialized view mv as select id from t;
    create extension citext;
    create domain amount as numeric(8, 2) not null default 1 check (value > 0);
    create domain amounts as amount[];
    create type pair as (a amount, b citext);
    create type span as range (subtype = float8);
    create table whole (a amount primary key, p pair, s span) partition by range (a);
    create table part partition of whole default;
    create function f(a amount default 2) returns setof t begin atomic select * from t; end;
    create function same() returns trigger language plpgsql as 'begin return new; end';
    create trigger watch before update of m on t for each row execute function same();
    create policy mine on t using (id > 0);
    insert into t default values;
    comment on column t.m is 'how it feels';
    prepare p as select $1::int;
    declare c cursor with hold for select 1;
    select pg_advisory_lock(1)
"""


def test_every_provider_has_its_relation():
    assert {*FROM_CATALOG, *FROM_RELATIONS, *FROM_SESSION} <= {
        each.name for each in RELATIONS.values()
    }


def test_every_column_can_be_read_and_keeps_its_not_null(session):
    session.sql(ONE_OF_EACH)
    for name, relation in RELATIONS.items():
        if relation.name not in {*FROM_CATALOG, *FROM_RELATIONS, *FROM_SESSION}:
            continue
        required = [at for at, each in enumerate(relation.columns) if each.not_null]
        rows = session.query(f"select * from {name} limit 500")
        assert all(row[at] is not None for row in rows for at in required), name


def test_an_oid_is_unique_in_its_catalog(session):
    session.sql(ONE_OF_EACH)
    for name in ("pg_class", "pg_type", "pg_proc", "pg_constraint", "pg_attrdef", "pg_operator"):
        ((count, distinct),) = session.query(f"select count(*), count(distinct oid) from {name}")
        assert count == distinct != "0", name


def test_another_database_shows_none_of_this_one(session, dsn):
    session.sql("create table only_here ()")
    ((oid,),) = session.query("select 'only_here'::regclass::oid")
    with psycopg.connect(dsn) as other:
        sql = f"select count(*), {oid}::regclass::text from pg_class where relname = 'only_here'"
        assert other.execute(sql).fetchone() == (0, oid)


def test_aggregates_and_window_functions_are_described(session):
    described = "select distinct proname, obj_description(oid, 'pg_proc') from pg_proc"
    assert dict(session.query(f"{described} where prokind <> 'f'")) == PURPOSES


def test_the_rules_are_listed(session):
    rules = session.query("select name, description from howdah_rules")
    assert len({name for name, _ in rules}) == len(rules) >= 5
    assert all(description for _, description in rules)


def test_columns_and_types_are_postgresqls(oracle):
    with psycopg.connect(oracle) as connection:
        for name, relation in RELATIONS.items():
            if relation.name.startswith(("howdah_", "pg_stat_statements")):
                continue
            described = connection.execute(f"select * from {name} limit 0").description
            theirs = [(it.name, TYPES_BY_OID.get(it.type_code, TEXT).oid) for it in described]
            assert [(it.name, it.type.oid) for it in relation.columns] == theirs, name


def test_a_database_has_the_locale_that_it_asked_for(tmp_path):
    with Store.open(tmp_path) as store, Engine(store).connect() as session:
        session.sql("create database plain template template0 locale 'C'")
    with Store.open(tmp_path) as store, Engine(store).connect("plain") as session:
        sql = "select upper('éa'), upper('é' collate pg_c_utf8), datctype from pg_database"
        assert session.query(f"{sql} where datname = 'plain'") == [("éA", "É", "C")]
