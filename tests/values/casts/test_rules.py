"""What a cast says of itself, on which the optimizer relies."""

import pytest

from howdah.values.casts import CastContext, cast_context, converter, find_cast
from howdah.values.codecs import codec
from howdah.values.errors import SqlError
from howdah.values.numeric import numeric_modifier
from howdah.values.types import (
    BOOL,
    BPCHAR,
    FLOAT4,
    FLOAT8,
    INT2,
    INT2VECTOR,
    INT4,
    INT8,
    NUMERIC,
    OID,
    TEXT,
    UUID,
    VARCHAR,
    Field,
    array_of,
    record_of,
)


def numeric(precision, scale):
    return NUMERIC.with_modifier(numeric_modifier(precision, scale))


def varchar(length):
    return VARCHAR.with_modifier(length + 4)


def row(*types):
    return record_of(tuple(Field(f"f{n}", type) for n, type in enumerate(types, 1)))


@pytest.mark.parametrize(
    ("source", "target", "can_fail", "lossless"),
    [
        (INT4, INT8, False, True),
        (INT8, INT4, True, False),
        (INT4, FLOAT8, False, True),
        (INT8, FLOAT8, False, False),
        (INT4, FLOAT4, False, False),
        (INT4, OID, False, False),
        (INT4, TEXT, False, False),
        (TEXT, INT4, True, False),
        (INT4, numeric(12, 2), False, True),
        (INT4, numeric(11, 2), True, False),
        (numeric(5, 2), numeric(7, 3), False, True),
        (numeric(5, 2), numeric(4, 1), True, False),
        (numeric(5, 2), numeric(5, 1), False, False),
        (numeric(5, 2), NUMERIC, False, True),
        (numeric(5, 2), FLOAT8, False, False),
        (NUMERIC, FLOAT8, True, False),
        (varchar(3), varchar(5), False, True),
        (varchar(5), varchar(3), True, False),
        (TEXT, BPCHAR, False, False),
        (array_of(INT2), array_of(INT8), False, True),
        (row(INT4, TEXT), row(INT2, TEXT), True, False),
    ],
    ids=repr,
)
def test_failure_and_loss(source, target, can_fail, lossless):
    rule = find_cast(source, target)
    assert (rule.can_fail, rule.lossless) == (can_fail, lossless)


@pytest.mark.parametrize(
    ("source", "target", "context"),
    [
        (UUID, TEXT, CastContext.ASSIGNMENT),
        (VARCHAR, UUID, CastContext.EXPLICIT),
        (array_of(INT8), array_of(INT4), CastContext.ASSIGNMENT),
        (INT2VECTOR, array_of(INT4), CastContext.IMPLICIT),
        (array_of(INT2), INT2VECTOR, None),
        (INT8, BOOL, None),
        (row(INT4), row(INT4, INT4), None),
    ],
    ids=repr,
)
def test_derived_contexts(source, target, context):
    assert cast_context(source, target) == context


def test_only_an_explicit_cast_cuts_a_string():
    target = array_of(varchar(2))
    value = codec(array_of(TEXT)).parse("[0:1]={abc,NULL}")
    assert codec(target).render(converter(array_of(TEXT), target, True)(value)) == "[0:1]={ab,NULL}"
    with pytest.raises(SqlError, match=r"too long for type character varying\(2\)"):
        converter(array_of(TEXT), target, False)(value)
