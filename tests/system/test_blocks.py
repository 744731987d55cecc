"""Rows that are carried over from one catalog version to the next are never stale."""

import pytest

from howdah.system import blocks, inventory
from howdah.system.rows import FROM_RELATIONS

CHANGES = [
    "create index by_size on box (size)",
    "alter table box rename size to volume",
    "alter table box alter volume type text",
    "alter table item add foreign key (box) references box",
    "grant select (box), update on item to packer",
    "alter role packer rename to mover",
    "begin; alter table item add weight int not null default 1",
    "rollback",
    "drop index by_size",
    "drop table item",
    "drop role mover",
]


@pytest.fixture(autouse=True)
def a_block_for_each_relation(monkeypatch):
    monkeypatch.setattr(blocks, "_OIDS_PER_BLOCK", 1)


def contents(session, tables):
    return [session.query(f"select * from {each}") for each in tables]


def test_kept_rows_equal_fresh_ones(session, monkeypatch):
    # The system's own relations never change, and would take most of the time.
    monkeypatch.setattr(
        blocks.Inventory,
        "relations",
        property(lambda db: db.catalog.children(db.reader.schema("public").oid)),
    )
    session.sql("create role packer superuser login")
    session.sql("create table box (id int primary key, size int); create table item (box int)")
    contents(session, FROM_RELATIONS)
    for change in CHANGES:
        session.sql(change)
        session.sql("begin")  # The id of the reading transaction is among the values.
        kept = contents(session, FROM_RELATIONS)
        blocks._latest_blocks.cache_clear()
        blocks._blocks.cache_clear()
        inventory._shared.cache_clear()
        assert kept == contents(session, FROM_RELATIONS), change
        session.sql("commit")


def test_a_scan_skips_only_blocks_without_the_relation(session):
    session.sql("create table a (x int default 1); create table b (y int not null, z int)")
    for table, key in (("pg_attribute", "attrelid"), ("pg_attrdef", "adrelid")):
        for bound in ("= 'a'::regclass", "> 'a'::regclass", "<= 'b'::regclass", "= 7"):
            skipping, reading_all = (
                session.query(f"select count(*) from {table} where {each} {bound}")
                for each in (key, f"{key}::text::oid")
            )
            assert skipping == reading_all, (table, bound)
