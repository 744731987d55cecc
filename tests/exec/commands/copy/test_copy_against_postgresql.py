"""Random input, some of it broken, must load or fail just as it does in PostgreSQL.

HOWDAH_COPY_ROUNDS makes it a longer hunt.
"""

import os
import random
import re
from dataclasses import replace

import pytest

from tests.exec.commands.copy.copying import Refusal, copy_in, copy_out, rows_of

ROUNDS = int(os.environ.get("HOWDAH_COPY_ROUNDS", "25"))

OPTIONS = [
    "format text",
    "format text, delimiter ',', null '', header",
    "format text, default '\\D', encoding 'latin1'",
    "format csv",
    "format csv, header, null 'x', force_null (a), force_not_null (a, b)",
    "format csv, escape '\\', default 'x', on_error ignore",
]
NOISE = [
    *(b"\t", b",", b"\n", b"\r", b"\r\n", b'"', b'""', b"\\", b"\\\\", b"\\N", b"\\.", b"\\.\n"),
    *(b"\\n", b"\\t", b"\\101", b"\\x41", b"\\xc3\\xa9", b"\\D", b"x", b" ", b"7", "é".encode()),
]
WORDS = [b"", b"x", b"word", b"\\N", b"a\\\\b\\tc", b'"x"', b'""', b'"a,b"', b'"say ""hi"""']


def random_input(rng, options):
    delimiter = b"," if "csv" in options or "delimiter" in options else b"\t"
    line_end = rng.choice([b"\n", b"\n", b"\r\n", b"\r"])
    words = [*WORDS, b'"two' + line_end + b'lines"'] if "csv" in options else WORDS[:-2]
    lines = (
        delimiter.join([rng.choice(words), b"%d" % number, rng.choice(words)]) + line_end
        for number in range(rng.randrange(8))
    )
    data = b"".join(lines)
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        at = rng.randint(0, len(data))
        data = data[:at] + rng.choice([*NOISE, b""]) + data[at + rng.randrange(2) :]
    return data


def outcome(connection, sql, data, cut=None):
    connection.execute("truncate t")
    result = copy_in(connection, sql, data, cut)
    if isinstance(result, Refusal) and result.state == "22021":
        # PostgreSQL quotes the bytes that a whole character would have had.
        result = replace(result, message="", context=result.context.partition(":")[0])
    if isinstance(result, Refusal) and "on_error" in sql:
        # PostgreSQL goes on naming the column of the last row that it skipped.
        result = replace(result, context=re.match(r"COPY t, line \d+", result.context)[0])
    return result, rows_of(connection)


@pytest.mark.parametrize("options", OPTIONS)
def test_loading(howdah, postgresql, small_blocks, options):
    for connection in (howdah, postgresql):
        connection.execute("create temp table t (a text default 'none', n int, b varchar(12))")
    rng, sql = random.Random(options), f"copy t from stdin ({options})"
    for _ in range(ROUNDS):
        data, cut = random_input(rng, options), rng.choice([None, None, 1, 7])
        assert outcome(howdah, sql, data, cut) == outcome(postgresql, sql, data), (data, cut)


@pytest.mark.parametrize("format", ["text", "csv"])
@pytest.mark.parametrize("line_end", [b"\r", b"\n", b"\r\n"])
def test_the_line_of_an_invalid_byte(howdah, postgresql, format, line_end):
    for connection in (howdah, postgresql):
        connection.execute("create temp table t (a text)")
    sound, sql = (
        line_end.join([b"a", "é".encode(), b'"b', b'c"', b"d"]),
        f"copy t from stdin (format {format})",
    )
    for at in range(len(sound) + 1):
        data, cut = sound[:at] + b"\xff" + sound[at:], 1 if at % 2 else None
        assert outcome(howdah, sql, data, cut) == outcome(postgresql, sql, data), data


@pytest.mark.parametrize(
    "options",
    [
        "format text, header",
        "format text, delimiter '|', null 'nil', encoding 'latin1'",
        "format csv, header",
        "format csv, quote '''', escape '\\', null 'x', force_quote (n)",
        "format csv, delimiter ';', force_quote *",
        "format binary",
    ],
)
def test_writing(howdah, postgresql, options):
    query = r"""
        select s as "a,""b", n, n / 7.0 as q, date '2024-02-28' + n as d, n > 3 as b, array[s] as l
        from unnest(array['', null, 'x', 'nil', '\.', E'a\tb\nc\rd\b\f\013\\', 'é|;,', '"''\'])
            with ordinality as u (s, position), cast(position as int) as n
    """
    for source in (query, r"select '\.' as n", "select 1 as n where false"):
        sql = f"copy ({source}) to stdout ({options})"
        assert copy_out(howdah, sql) == copy_out(postgresql, sql)
