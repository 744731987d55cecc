"""Changing a catalog, and finding names in it."""

import pytest

from howdah.catalog import objects as o
from howdah.catalog.search import SnapshotReader
from howdah.catalog.state import Catalog
from howdah.values.errors import SqlError


def table(oid, name, schema):
    return o.Table(oid=oid, name=name, parent_oid=schema, columns=(), last_column_id=0)


BUILTINS = Catalog.of(
    [
        o.Schema(oid=11, name="pg_catalog"),
        o.VirtualTable(oid=99, name="t", parent_oid=11, columns=()),
    ]
)
CATALOG = Catalog.of(
    [
        o.Database(oid=5, name="db"),
        o.Schema(oid=20, name="a", parent_oid=5),
        o.Schema(oid=21, name="pg_temp_1", parent_oid=5, temporary=True),
        table(30, "t", 20),
        table(31, "u", 20),
        table(32, "u", 21),
        o.Index(oid=33, name="i", parent_oid=20, table_oid=30, columns=()),
        o.EnumType(oid=40, name="mood", parent_oid=20, array_oid=41, labels=()),
    ]
)


def reader(*path):
    return SnapshotReader(CATALOG, BUILTINS, 5, path, "pg_temp_1", statistics=None)


@pytest.mark.parametrize(
    ("path", "name", "oid"),
    [
        (["a"], "t", 99),
        (["a", "pg_catalog"], "t", 30),
        (["a"], "u", 32),
        (["missing", "a", "pg_temp"], "u", 31),
        ([], "db.a.t", 30),
        ([], "pg_temp.u", 32),
        ([], "i", None),
    ],
)
def test_implicit_schemas_come_first_unless_they_are_named(path, name, oid):
    found = reader(*path).relation(tuple(name.split(".")))
    assert (found and found.oid) == oid


def test_another_database_is_out_of_reach():
    with pytest.raises(SqlError, match="cross-database"):
        reader().relation(("other", "a", "t"))


def test_an_enum_has_an_array_type():
    assert reader("a").type(("_mood",)) == reader().type_by_oid(41)
    assert reader().type(("mood",)) is None


def test_a_change_leaves_the_old_catalog_as_it_was():
    changed = CATALOG.changed({30: table(30, "u", 20), 31: table(31, "t", 20), 33: None})
    assert (changed.relation(20, "t").oid, changed.indexes(30)) == (31, [])
    assert (CATALOG.relation(20, "t").oid, len(CATALOG.indexes(30))) == (30, 1)
    assert changed.version != CATALOG.version
