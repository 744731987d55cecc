"""A column of partition keys hashes as its values do."""

import pytest

from howdah.values import types as t
from howdah.values.codecs import codec
from howdah.values.partition_hashes import row_hash, row_hashes

TEXTS = {
    t.INT2: ["0", "-1", "32767"],
    t.INT8: ["-9223372036854775808", "-4294967296", "4294967296", "9223372036854775807"],
    t.TEXT: ["", "é", "twelve bytes", "x" * 100],
    t.UUID: ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    t.BYTEA: ["", r"\x00ff"],
    t.NUMERIC: ["1.50", "0", "NaN"],
    t.DATE: ["1999-12-31", "infinity"],
}


@pytest.mark.parametrize("type", TEXTS, ids=str)
def test_two_columns_with_nulls(type):
    form = codec(type)
    values = [None, *map(form.parse, TEXTS[type])]
    rows = [(a, b) for a in values for b in values]
    columns = [form.to_column([None, *each])[1:] for each in zip(*rows, strict=True)]
    expected = [row_hash(row, [type, type]) for row in rows]
    assert row_hashes(columns, [type, type]).tolist() == expected
