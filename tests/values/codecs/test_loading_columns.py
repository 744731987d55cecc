"""What COPY reads a column at a time is what the codecs read value by value, errors included."""

import pyarrow as pa
import pytest

from howdah.values import types as t
from howdah.values.codecs import codec
from howdah.values.codecs.base import Codec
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


def outcome(read, column):
    try:
        return read(column).to_pylist()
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
