"""The stored form loses nothing, and covers every attribute."""

from dataclasses import fields
from decimal import Decimal

import pytest

from howdah.catalog import objects as o
from howdah.catalog.stored import objects as stored
from howdah.catalog.stored.objects import decode_object, encode_object
from howdah.values import types as t
from howdah.values.datum import Array, Interval

NEVER_STORED = {"temporary", "on_commit"}
"""Only temporary objects set these."""

MOOD = o.EnumType(oid=20000, name="mood", array_oid=20001, labels=("sad", "glad"))


def column(type, missing=None):
    attribute = o.Attribute(1, "c", type, missing=missing)
    return o.Table(oid=1, name="t", columns=(attribute,), last_column_id=1)


@pytest.mark.parametrize(
    "table",
    [
        column(t.NUMERIC.with_modifier(655366), Decimal("1.50")),
        column(t.NUMERIC, Decimal("NaN")),
        column(t.FLOAT8, -0.0),
        column(t.FLOAT8, float("nan")),
        column(t.BYTEA, b"\0\xff"),
        column(t.INTERVAL, Interval(1, -2, 3)),
        column(t.array_of(t.VARCHAR.with_modifier(9)), Array(("a", None), (2, 1), (0, 5))),
        column(t.record_of((t.Field("f1", t.BOOL),)), (True,)),
        column(t.array_of(MOOD.type)),
        column(t.INT2VECTOR),
    ],
)
def test_types_and_values_come_back(table):
    read = decode_object(encode_object(table))
    assert repr(read) == repr(table)
    assert read.columns[0].type == table.columns[0].type


def test_every_kind_of_object_has_a_form():
    kinds = {
        it for it in vars(o).values() if isinstance(it, type) and issubclass(it, o.CatalogObject)
    }
    assert kinds - set(stored._WORDS) == {o.CatalogObject, o.VirtualTable}


RECORDS = [
    *((kind, stored._FORMS[word]) for kind, word in stored._WORDS.items()),
    (o.Attribute, stored._ATTRIBUTE),
    (o.BoundName, stored._BOUND_NAME),
    (o.StoredSql, stored._SQL),
    (o.Key, stored._KEY),
    (o.Check, stored._CHECK),
    (o.ForeignKey, stored._FOREIGN_KEY),
    (o.IndexColumn, stored._INDEX_COLUMN),
]


@pytest.mark.parametrize(("kind", "form"), RECORDS, ids=[kind.__name__ for kind, _ in RECORDS])
def test_every_attribute_has_a_key(kind, form):
    assert set(form.attributes) == {each.name for each in fields(kind)} - NEVER_STORED


def test_a_key_that_an_earlier_release_did_not_write_takes_its_default():
    assert decode_object('{"kind": "role", "oid": 9, "name": "r"}') == o.Role(oid=9, name="r")
