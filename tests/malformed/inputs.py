"""Sound inputs of four kinds, and the ways to damage them."""

import re
import struct
from functools import cache
from pathlib import Path

from tests.server import client as c
from tests.sql import script

LITERALS = {
    "bool": ["true"],
    "int2": ["-32768"],
    "int4": ["0x7f_ff"],
    "int8": ["9223372036854775807"],
    "float4": ["1.5e-7", "NaN"],
    "float8": ["-Infinity", "1e308"],
    "numeric": ["123456.789e3"],
    "numeric(6,2)": ["1234.56"],
    "text": ["héllo"],
    "char(3)": ["ab"],
    "name": ["x"],
    "bytea": ["\\x00ff", "a\\000b"],
    "date": ["2024-02-29", "Jan 8, 99 BC", "J2451187"],
    "time": ["04:05:06.789 PM"],
    "timetz(2)": ["04:05:06.789-08:30", "2024-07-01 12:00 Europe/Paris"],
    "bit(8)": ["10110001", "xB1"],
    "varbit": ["b101"],
    "xml": ['<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "é">]><a b="c">&e;</a>', "a<b/>&#65;"],
    "hstore": ['a=>b, "c \\" d"=>NULL'],
    "timestamp": ["2024-02-29T12:00:00.5"],
    "timestamptz": ["2024-03-31 02:30 Europe/Paris", "epoch", "1999-01-08 04:05:06-08:30"],
    "interval": ["1 year 2 mons -3 days 04:05:06.7 ago", "P1Y2M3DT4H5M6S", "1-2 3 4:05"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a": [1, 2.5e3, null, "\\u00e9"]}'],
    "jsonb": ['{"a": {"b": [true, "\\ud83d\\ude00"]}, "c": -0.0}'],
    "jsonpath": [
        'strict $.a[0, 1 to last].**{2 to last} ? (@ like_regex "^a+" flag "i" || !exists(@.*))',
        '(-$"x y".b\\u00e9 * 0x1F % 1.5e2).decimal(4, -2) starts with "\\u{1F600}" /* c */',
    ],
    "tsvector": ["a:1A,2 'b c'"],
    "tsquery": ["!a:*B <2> (b | 'c d')"],
    "int4[]": ["{{1,2},{3,NULL}}", "[2:3]={1,2}"],
    "text[]": ['{a,"b,\\"c"}'],
    "numeric[]": ["{1.5,NaN}"],
    "oid": ["4294967295"],
    "regclass": ["pg_catalog.pg_class"],
    "regtype": ["numeric(5,2)[]"],
    "int2vector": ["1 2"],
}
_COPIED = ["int4", "numeric(6,2)", "text", "date", "timestamptz", "jsonb", "int4[]", "bytea"]
SET_UP = f"""
    create extension hstore;
    create table copied ({", ".join(f"c{at} {type}" for at, type in enumerate(_COPIED))});
    create table t (id int primary key, a int, b text, n numeric, d date);
    insert into t values (1, 1, 'x', 1.5, '2024-01-01'), (2, null, null, null, null)
"""
SAMPLE_ROW = ", ".join(f"'{LITERALS[type][0]}'" for type in _COPIED)

_PIECES = [
    *(
        b"\0",
        b"\xff",
        b"\xc3",
        b"\\",
        b"'",
        b'"',
        b"(",
        b")",
        b"[",
        b"{",
        b",",
        b"\n",
        b"\r",
        b"\t",
    ),
    *(b"-", b".", b":", b" ", b"0", b"e", b"9" * 11, b"9" * 40, b"1e999", b"null", b"\\.", b"$1"),
    *(struct.pack("!i", each) for each in (-1, -2, 0, 1, 2**31 - 1, 65536)),
]
_TOKEN = re.compile(r"'[^']*'|\w+|\S")
_WORDS = [
    "null",
    "(",
    ")",
    ",",
    "*",
    "-",
    "0",
    "-1",
    "2147483648",
    "1e308",
    "''",
    "'NaN'",
    "'{}'",
    "::",
    "int",
    "text",
    "numeric",
    "date",
    "interval",
    "[]",
    "t",
    "a",
    "b",
    "select",
    "from",
    "where",
    "group",
    "by",
    "order",
    "over",
    "distinct",
    "not",
    "and",
    "in",
    "as",
    "all",
    "any",
    "array",
    "row",
    "case",
    "default",
]
_UNFIT = re.compile(r"\b(role|user|database|session|owned|pg_\w*(sleep|backend)\w*|copy)\b", re.I)


def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 4])):
        at, length = draw.randrange(len(data) + 1), draw.choice([0, 1, 1, 2, 4, 16])
        other = draw.randrange(len(data) + 1)
        fillings = [b"", draw.choice(_PIECES), draw.randbytes(length), data[other : other + 8]]
        data[at : at + length] = draw.choice(fillings)
    return bytes(data)


@cache
def statements():
    """From the recorded tests, less those that could lock the campaign out of its server."""
    files = sorted(Path(script.__file__).parent.glob("*.test"))
    every = (sql for file in files for sql, _ in script.read(file))
    return [each for each in every if len(each) < 300 and not _UNFIT.search(each)]


@cache
def programs():
    """The recorded statements that hold PL/pgSQL."""
    files = sorted(Path(script.__file__).parent.glob("routines_*.test"))
    every = (sql for file in files for sql, _ in script.read(file))
    return [it for it in every if re.search(r"\$\$.*begin", it, re.S) and not _UNFIT.search(it)]


def sql_text(draw, _samples):
    return _damaged_query(draw, draw.choice(statements()))


def program_text(draw, _samples):
    """CREATE FUNCTION only parses a body. A DO also runs it, so a damaged loop needs a timeout."""
    return _damaged_query(draw, draw.choice(programs()))


def _damaged_query(draw, sound):
    sql = re.sub(r"--.*", "", sound)
    if draw.random() < 0.3:
        return c.message(b"Q", damaged(draw, sql.encode()).replace(b"\0", b"") + b"\0")
    tokens = [each.span() for each in _TOKEN.finditer(sql)]
    start, end = draw.choice(tokens)
    other = sql[slice(*draw.choice(tokens))]
    return c.query(
        f"{sql[:start]} {draw.choice(['', other, *draw.choices(_WORDS, k=2)])} {sql[end:]}"
    )


def literal(draw, samples):
    type, binary = draw.choice([*LITERALS]), draw.random() < 0.4
    sound = samples[type] if binary else draw.choice(LITERALS[type]).encode()
    bind = c.bind(
        damaged(draw, sound), statement=type, formats=[binary], results=[draw.randrange(2)]
    )
    return bind + c.execute() + c.SYNC


_COPY_OPTIONS = {
    "text": ["", ", on_error ignore", ", header", ", default 'D'", ", encoding latin1"],
    "csv": ["", ", on_error ignore", ", header match", ", escape '\\'", ", force_null *"],
    "binary": [""],
}


def copy_stream(draw, samples):
    form = draw.choice(["text", "csv", "binary"])
    is_long = form != "binary" and draw.random() < 0.2
    data = damaged(draw, samples[form] * (150 if is_long else 1))
    options = draw.choice(_COPY_OPTIONS[form])
    cut = draw.randrange(len(data) + 1)
    parts = b"".join(c.message(b"d", each) for each in (data[:cut], data[cut:]))
    return c.query(f"copy copied from stdin (format {form}{options})") + parts + c.message(b"c")


_MESSAGES = [
    c.query("select 1"),
    c.parse("select a from t where id = $1", oids=[23]),
    c.bind(b"1", formats=[0], results=[1]),
    c.bind(b"\0\0\0\1", statement="int4", portal="p", formats=[1]),
    c.describe("S"),
    c.describe("P", "p"),
    c.execute(limit=1),
    c.message(b"C", b"Pp\0"),
    c.message(b"F", bytes(10)),
    c.message(b"H"),
    c.message(b"f", b"no\0"),
]


def protocol_message(draw, _samples):
    """Most keep their length right, since a wrong one only ends the connection."""
    messages = draw.choices(_MESSAGES, k=3)
    sound = messages[at := draw.randrange(3)]
    is_framed = draw.random() < 0.95
    messages[at] = (
        c.message(sound[:1], damaged(draw, sound[5:])) if is_framed else damaged(draw, sound)
    )
    return b"".join(messages) + c.SYNC


def login(draw):
    first = b"n,,n=,r=" + b"x" * 18
    steps = [
        c.startup(user="postgres", options="-c work_mem=1MB", client_encoding="UTF8"),
        c.message(b"p", b"SCRAM-SHA-256\0" + struct.pack("!i", len(first)) + first),
        c.message(b"p", b"c=biws,r=xxxxxxxxxxxxxxxxxx,p=AAAA"),
    ]
    at = draw.randrange(3)
    head = 5 if at else 4
    steps[at] = c.message(steps[at][: head - 4], damaged(draw, steps[at][head:]))
    return b"".join(steps)


KINDS = {protocol_message: 40, literal: 40, sql_text: 10, program_text: 4, copy_stream: 4, login: 2}
"""With the share of each."""
