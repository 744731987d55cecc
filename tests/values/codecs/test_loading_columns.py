"""What COPY reads a column at a time is what the codecs read value by value, errors included."""

from functools import partial

import pyarrow as pa
import pytest

from howdah.values import types as t
from howdah.values.codecs import codec
from howdah.values.codecs.base import Codec
from howdah.values.environment import STANDARD, DetachedEnvironment
from howdah.values.errors import SqlError

CASES = {
    t.BYTEA: ([r"\x", r"\x00fF"], [r"\x0", r"\x 00", r"a\\b", r"\xzz"]),
    t.UUID: (["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"], [r"\x00"]),
    t.JSON: (['{"b": 1,"a":2}'], ["{"]),
    t.JSONB: (['{"b": 1,"a":"é"}', "1e2"], ["{"]),
    t.INTERVAL: (
        [
            "00:00:00",
            "1 day",
            "-1 years -2 mons +3 days -04:05:06.07",
            "-00:00:00.5",
            "1 mon +100:00:01",
        ],
        [
            "",
            " ",
            "1 day ",
            "1 week",
            "infinity",
            "9999999 years",
            "999999999:59:59",
            "1 day1:00:00",
        ],
    ),
    t.NUMERIC: (
        ["0", "0.00", "-1.5", "10000", "0.00001234", "12345678.90123", "1428.5714285714285714"],
        ["NaN", "-Infinity", "1e300", "1e-300", "-0.0", "100000000.000000001" + "0" * 30],
    ),
    t.TIMESTAMPTZ: (["2024-01-01 10:00:00.5+02"], ["infinity", "9999-12-31", "0001-01-01 BC"]),
    t.array_of(t.INT4): (
        ["{}", "{1,NULL,-3}", '{"+4",05}'],
        ["{null}", "{ 1 }", "{{1},{2}}", "[0:0]={1}", "{1,}", "{x}", "{1}}", "", "{3000000000}"],
    ),
    t.array_of(t.TEXT): (
        [r'{"a,b","\"\\","NULL",NULL,"","\é {",x}', '{"\n"}', "{nullable}"],
        ["{a b}", r"{a\,b}", '{"a""b"}', '{"a"b}', "{NuLL}", '{"}'],
    ),
    t.array_of(t.BPCHAR.with_modifier(7)): (["{a,abc}"], ["{abcd}"]),
    t.array_of(t.NUMERIC): (["{1.50,2,-0.0}"], ["{NaN,1e40}"]),
    t.array_of(t.TIMESTAMPTZ): (['{"2024-01-01 10:00:00+02"}'], ["{infinity}", "{294276-01-01}"]),
}
ROW = t.record_of((t.Field("a", t.VARCHAR.with_modifier(9)), t.Field("b", t.TIMESTAMPTZ)))
WITH_PARTS = {
    ROW: (
        ['("a""\\\\,",2024-01-01 10:00)', "(,)", '("",infinity)', "( é ,)"],
        ["(a)", "(a,,)", "(abcdef,)", '(a"b",)', " (a,)", "(a,x)", "(a,294276-01-01)"],
    ),
    t.array_of(ROW): (['{"(a,2024-01-01)",NULL}'], ["{{NULL}}"]),
    t.TSTZRANGE: (
        [
            '["2024-01-01 10:00+02","2024-02-01")',
            "(2024-01-01 10:00,infinity]",
            "[,]",
            "[2024-01-01,]",
        ],
        ["empty", "[2024-01-02,2024-01-01)", "[2024-01-01,2024-01-01)", "[x,)", "[294276-01-01,)"],
    ),
    t.DATERANGE: (
        ["[2024-01-01,2024-02-01)", "(,2024-02-01)"],
        ["(2024-01-01,2024-01-03]", "[,infinity]"],
    ),
    t.INT4RANGE: (
        ["[1,5)", "[-3,)"],
        ["(1,2)", "[1,2147483647]", " [1,2)", '["",2)', "[1,2,3)", "[ ,2)"],
    ),
    t.NUMRANGE: (["[1.50,2]", "(-1,10.125)"], ["[1.0,1.00]", "[10,9)", "[1e50,NaN)"]),
}


def outcome(read, column):
    try:
        return read(column)
    except SqlError as error:
        return error.state, error.message


@pytest.mark.parametrize("type", CASES, ids=lambda each: each.name)
def test_texts_and_binaries(type, monkeypatch):
    own, (usual, others) = codec(type), CASES[type]
    binaries = [own.pack(own.parse(each)) for each in usual]
    damaged = [each for it in binaries for each in (it[:-1], it + b"\0", b"\xff" + it[1:], b"")]
    for method, sound, odd, form in (
        ("parse", usual, others, pa.string()),
        ("unpack", binaries, damaged, pa.binary()),
    ):
        quick, plain = getattr(own, f"{method}_column"), getattr(Codec, f"{method}_column")
        many = [*sound, None] * 130
        for rows in ([*many, each] for each in (None, *odd)):
            column = pa.array([None, *rows], form)[1:]
            assert outcome(quick, column) == outcome(lambda it, f=plain: f(own, it), column), rows[
                -1
            ]
        with monkeypatch.context() as patch:
            patch.setattr(own, method, None)
            assert len(quick(pa.array(many, form))) == len(many)


@pytest.mark.parametrize("type", [*CASES, *WITH_PARTS], ids=lambda each: each.name)
def test_columns_are_read_and_sent_as_their_values_are(type, monkeypatch):
    settings = STANDARD.settings.updated({"timezone": "Asia/Kolkata", "datestyle": "SQL, DMY"})
    own, (usual, others) = codec(type, DetachedEnvironment(settings)), (CASES | WITH_PARTS)[type]
    for odd in (None, *others):
        texts = pa.array([None, *[*usual, None] * 20, odd], pa.string())[1:]
        expected = outcome(partial(Codec.parse_column, own), texts)
        assert outcome(own.parse_column, texts) == expected, odd
        if isinstance(expected, pa.Array):
            column = own.parse_column(texts)
            assert own.render_column(column) == Codec.render_column(own, column), odd
            assert own.pack_column(column) == (packed := Codec.pack_column(own, column)), odd
            assert own.unpack_column(packed) == column, odd
    if type in WITH_PARTS or type.element or type.is_a(t.NUMERIC, t.INTERVAL):
        for method in ("parse", "render", "pack"):
            monkeypatch.setattr(own, method, None)
        column = own.parse_column(pa.array(usual * 40))
        assert len(own.pack_column(column)) == len(own.render_column(column)) == len(column)


def test_a_row_of_many_fields_is_sent_as_its_values_are():
    for width in (200, 1600):
        own = codec(t.record_of(tuple(t.Field(f"f{at}", t.DATE) for at in range(width))))
        column = own.parse_column(pa.array([f"({','.join(['2024-1-1'] * width)})"] * 40))
        assert own.render_column(column) == Codec.render_column(own, column)
