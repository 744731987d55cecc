"""Every method on columns agrees with its method on one value."""

import itertools
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howdah.values.codecs import codec
from howdah.values.codecs.binary import MANY
from howdah.values.datum import Array
from howdah.values.errors import SqlError
from howdah.values.numeric import EXACT, numeric_modifier
from howdah.values.types import (
    BOOL,
    BPCHAR,
    BYTEA,
    CHAR,
    CIDR,
    FLOAT4,
    FLOAT8,
    INET,
    INT2,
    INT4,
    INT8,
    NAME,
    NUMERIC,
    TEXT,
    UUID,
    VARCHAR,
    Category,
    Field,
    Type,
    array_of,
    record_of,
)

EXAMPLES = settings(max_examples=20, deadline=None, database=None)
MOOD = Type(20000, "mood", "mood", Category.ENUM, labels=("sad", "ok", "glad"))


def decimals(digits, scales):
    return st.builds(
        lambda n, s: EXACT.scaleb(n, -s), st.integers(-(10**digits), 10**digits), scales
    )


def lists(*kinds):
    """Lists of one kind of value each, so that every Arrow form is reached."""
    return st.one_of(*(st.lists(st.none() | kind, max_size=8) for kind in kinds))


def texts(size):
    return st.text(' aZ,"\\{}()é😀', max_size=size)


SPECIAL = st.sampled_from([Decimal("NaN"), Decimal("Infinity"), Decimal("-Infinity")])
ADDRESSES = st.builds("{}{}".format, st.ip_addresses(), st.sampled_from(["", "/0", "/24", "/32"]))
VALUES = {
    BOOL: lists(st.booleans()),
    INT2: lists(st.integers(-(2**15), 2**15 - 1)),
    INT8: lists(st.integers(-(2**63), 2**63 - 1)),
    FLOAT4: lists(st.floats(width=32), st.floats(-2e6, 2e6, width=32)),
    FLOAT8: lists(st.floats(), st.floats(-2e10, 2e10)),
    NUMERIC: lists(
        decimals(9, st.just(2)),
        decimals(9, st.integers(0, 9)),
        decimals(25, st.integers(0, 12)),
        decimals(50, st.integers(0, 50)) | SPECIAL,
    ),
    TEXT: lists(texts(5)),
    BPCHAR: lists(texts(5)),
    BPCHAR.with_modifier(7): lists(texts(3).map(lambda text: text.ljust(3))),
    CHAR: lists(st.sampled_from(["", "a", "\\", "\xe9"])),
    BYTEA: lists(st.binary(max_size=4)),
    UUID: lists(st.binary(min_size=16, max_size=16)),
    INET: lists(ADDRESSES.map(codec(INET).parse)),
    CIDR: lists(st.ip_addresses().map(str).map(codec(CIDR).parse)),
    MOOD: lists(st.sampled_from(MOOD.labels)),
    array_of(TEXT): lists(lists(texts(3), st.just("null")).map(lambda xs: Array.of(tuple(xs)))),
    array_of(NUMERIC): lists(
        st.lists(decimals(5, st.integers(0, 3))).map(lambda xs: Array.of(tuple(xs)))
    ),
    record_of((Field("f1", TEXT), Field("f2", array_of(TEXT)))): lists(
        st.tuples(st.none() | texts(3), texts(3).map(lambda text: Array.of((text,))))
    ),
}


def each(convert, values):
    return [None if value is None else convert(value) for value in values]


@pytest.mark.parametrize("type", VALUES, ids=repr)
@EXAMPLES
@given(data=st.data())
def test_a_column_holds_prints_packs_and_orders_as_its_values_do(type, data):
    subject, drawn = codec(type), data.draw(VALUES[type])
    values = drawn * 12
    # A slice, because a kernel that reads buffers must heed the offset.
    column = subject.to_column(drawn[:1] + values)[len(drawn[:1]) :]
    printed = each(subject.render, values)
    assert each(subject.render, subject.from_column(column)) == printed
    assert subject.render_column(column).to_pylist() == printed
    assert (
        subject.render_column(subject.parse_column(pa.array(printed, pa.string()))).to_pylist()
        == printed
    )
    packed = each(subject.pack, subject.from_column(column))
    assert subject.pack_column(column).to_pylist() == packed
    assert each(subject.render, each(subject.unpack, packed)) == printed
    unpacked = subject.unpack_column(pa.array([b"", *packed], pa.binary())[1:])
    assert subject.render_column(unpacked).to_pylist() == printed
    keyed = zip(drawn, subject.key_column(column).to_pylist(), strict=False)
    present = [(value, key) for value, key in keyed if value is not None]
    for (a, a_key), (b, b_key) in itertools.product(present, repeat=2):
        less = subject.key(a) < subject.key(b)
        assert (a_key < b_key) == less == (subject.key_bytes(a) < subject.key_bytes(b))


def written(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=5).map("".join)


PLAIN = st.from_regex(r"-?[0-9]{1,4}(\.[0-9]{0,4})?", fullmatch=True)
NUMBERS = lists(PLAIN, PLAIN | written(*"019-+._ex /", "nan", "inf", "0x", "9" * 19, "e-50"))
INPUTS = {
    BOOL: lists(written("t", "rue", "O", "n", "ff", " ", "1")),
    **dict.fromkeys((INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC), NUMBERS),
    **{
        NUMERIC.with_modifier(numeric_modifier(*each)): NUMBERS
        for each in ((5, 2), (3, -1), (40, 30))
    },
    **dict.fromkeys((VARCHAR.with_modifier(6), BPCHAR.with_modifier(6), CHAR), lists(texts(4))),
    NAME: lists(written("é" * 20, "a")),
    UUID: lists(st.uuids().map(str), written("0123abCD", "-", "{", "}", "0" * 24)),
    **dict.fromkeys((INET, CIDR), lists(ADDRESSES, ADDRESSES | written(*"1./:", "1.2.3.4", "::"))),
    MOOD: lists(written("ok", " ")),
}


def outcome(compute):
    try:
        return compute()
    except SqlError as error:
        return error.state, error.message


@pytest.mark.parametrize("type", INPUTS, ids=repr)
@EXAMPLES
@given(data=st.data())
def test_a_column_of_texts_is_read_or_refused_as_each_text_is(type, data):
    subject, drawn = codec(type), data.draw(INPUTS[type])
    for sample in (drawn, drawn * MANY, *([text] for text in drawn)):
        column = pa.array(sample, pa.string())
        expected = outcome(lambda: repr(each(subject.parse, sample)))  # noqa: B023
        assert outcome(lambda: repr(subject.from_column(subject.parse_column(column)))) == expected  # noqa: B023


WORDS = st.lists(st.sampled_from([0, 1, 2, 5000, 10000, 0x4000, 0xFFFF]), max_size=6)


@pytest.mark.parametrize("type", [BOOL, INT2, FLOAT4, NUMERIC, VARCHAR.with_modifier(6)], ids=repr)
@EXAMPLES
@given(WORDS, st.booleans())
def test_damaged_binaries_are_read_or_refused_as_each_value_is(type, words, counted):
    subject = codec(type)
    words = [max(len(words) - 3, 0)] * counted + words
    data = b"".join(word.to_bytes(2) for word in words)
    column = pa.array([data], pa.binary())
    expected = outcome(lambda: repr([subject.unpack(data)]))
    assert outcome(lambda: repr(subject.from_column(subject.unpack_column(column)))) == expected


@pytest.mark.parametrize(
    ("numbers", "form"),
    [
        (["1.50", "-2.25"], pa.decimal64(18, 2)),
        (["-" + "9" * 18], pa.decimal64(18, 0)),
        (["1" + "0" * 18], pa.decimal128(38, 0)),
        (["1.5", "2"], pa.struct([("value", pa.decimal64(18, 1)), ("scale", pa.int8())])),
        (["1", "NaN"], pa.string()),
        (["1e38"], pa.string()),
    ],
)
def test_numerics_take_the_narrowest_form(numbers, form):
    numeric = codec(NUMERIC)
    assert numeric.to_column(each(numeric.parse, numbers)).type == form


@settings(EXAMPLES, max_examples=60)
@given(st.lists(VALUES[NUMERIC], max_size=3))
def test_unified_numerics_have_one_form_and_their_own_scales(batches):
    numeric = codec(NUMERIC)
    columns = numeric.unify([numeric.to_column(batch) for batch in batches])
    assert len({column.type for column in columns}) <= 1
    assert repr([numeric.from_column(column) for column in columns]) == repr(batches)


@EXAMPLES
@given(VALUES[NUMERIC])
def test_numeric_keys_are_the_same_bytes_in_batches_of_any_size(values):
    numeric = codec(NUMERIC)
    keys = numeric.key_column(numeric.to_column(values * 20))
    assert keys.to_pylist() == each(numeric.key_bytes, values * 20)


def test_raising_the_scale_of_a_column_never_wraps_round():
    fine = codec(NUMERIC.with_modifier(numeric_modifier(40, 30)))
    column = fine.parse_column(pa.array(["725119945"]))
    assert fine.render_column(column).to_pylist() == ["725119945." + "0" * 30]

    bounded = codec(NUMERIC.with_modifier(numeric_modifier(38, 10)))
    with pytest.raises(SqlError, match="overflow"):
        bounded.parse_column(pa.array(["309139977392551028629910069089"]))


def test_narrow_numerics_unify_with_ones_of_a_far_larger_scale():
    numeric, texts = codec(NUMERIC), ["9999999999999999.25", "0.00000000000000000000001"]
    columns = numeric.unify([numeric.parse_column(pa.array([text])) for text in texts])
    assert [numeric.render_column(each)[0].as_py() for each in columns] == texts
