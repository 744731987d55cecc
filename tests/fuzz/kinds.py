"""The types of generated values, each with the values that engines get wrong."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

DEFINITIONS = {
    "mood": "create type mood as enum ('sad', 'ok', 'happy', '', 'élan')",
    "citext": "create extension citext",
    "hstore": "create extension hstore",
    "swedish": 'create domain swedish as text collate "sv-x-icu"',
    "caseless": "do $$ begin "
    "create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false); "
    "create domain caseless as text collate blind; end $$",
    "pair": "create type pair as (n numeric, s text)",
}
"""The statements that make each type that is not built in."""


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    name: str
    """Also that of each table's column of this kind, and of the holes in `functions.py`."""
    type: str
    edges: tuple
    draw: Callable | None = None
    """Makes one of many ordinary values from a `Random`."""
    declared: tuple = ()
    """The types that a column may have, if not just `type`."""
    normal_form: str | None = None
    """If equal values can print differently, as 1.0 and 1.00 do: how to make them print alike."""
    weight: int = 1

    def __repr__(self):
        return self.name


def _decimal(random, digits, scale):
    return f"{random.randint(-(10**digits), 10**digits)}e-{scale}"


def _word(random):
    return "".join(random.choices("aab B%_é日😀'1,", k=random.choice([1, 2, 3, 7, 12, 13, 33, 70])))


def _day(random):
    return f"{random.randint(2022, 2025)}-{random.randint(1, 12)}-{random.randint(1, 28)}"


def _clock(random):
    return f"{random.randrange(24)}:{random.randrange(60)}:{random.randrange(240) / 4}"


def _document(random, depth=2):
    match random.randrange(7 if depth else 4):
        case 0 | 1:
            return random.choice([None, True, False, 0, 1, 2, 2.5, -7])
        case 2 | 3:
            return random.choice(["a", "b", "", 'q"\\', "}", _word(random)])
        case 4:
            return [_document(random, depth - 1) for _ in range(random.randrange(4))]
        case _:
            keys = random.sample(["a", "b", "k", "ab", "é", ""], random.randrange(4))
            return {key: _document(random, depth - 1) for key in keys}


def _array(random, elements):
    return "{" + ",".join(random.choices(elements, k=random.randrange(6))) + "}"


# Arithmetic on INT, FLOAT and INTERVAL neither overflows nor rounds, so it may stand anywhere and
# be done in any order. The extremes of those types are in BIG, MIDDLE, LOW, DOUBLE and SPAN.
INT = Kind(
    "a",
    "int",
    ("0", "1", "1", "2", "2", "3", "-1"),
    lambda random: str(random.randint(-20, 40)),
    declared=("int", "int", "smallint", "bigint"),
    weight=12,
)
BIG = Kind(
    "big",
    "bigint",
    tuple(
        str(each)
        for bits in (0, 7, 15, 31, 53, 63)
        for each in (2**bits - 1, -(2**bits), min(2**bits, 2**63 - 2))
    ),
    lambda random: str(random.randint(-(limit := 2 ** random.choice([12, 31, 62])), limit)),
    weight=3,
)
MIDDLE = Kind("mid", "int", ("0", "1", "-1", "32768", "65536", "2147483647", "-2147483648"))
LOW = Kind("low", "smallint", ("0", "1", "-1", "127", "128", "256", "32767", "-32768"))
NUMERIC = Kind(
    "n",
    "numeric",
    (
        *("0", "0.00", "1", "1.0", "1.00", "2.5", "2.50", "-1.5", "2", "0.005", "-0.5", "9999.99"),
        *(
            "NaN",
            "Infinity",
            "-Infinity",
            "1e-20",
            "9" * 18,
            "-" + "9" * 38,
            "1e40",
            "0." + "3" * 30,
        ),
    ),
    lambda random: _decimal(random, random.choice([3, 5]), random.choice([0, 2, 2, 4])),
    normal_form="trim_scale({})",
    weight=4,
)
MONEY = Kind(
    "m",
    "numeric",
    ("0", "1", "1.00", "2.5", "-1.5", "0.01", "-0.005", "999999.99", "-999999.99"),
    lambda random: _decimal(random, 6, 2),
    declared=("numeric(8,2)", "numeric(18,4)", "numeric(38,10)", "numeric(7,0)", "numeric(50,20)"),
    normal_form="trim_scale({})",
    weight=3,
)
FLOAT = Kind(
    "f",
    "float8",
    ("0", "-0", "1", "0.5", "2.5", "-1", "NaN", "Infinity", "-Infinity"),
    lambda random: str(random.randint(-80, 80) / 4),
    normal_form="({} + 0)",
    weight=3,
)
DOUBLE = Kind(
    "dbl",
    "float8",
    (
        *("0", "-0", "0.1", "-2.5", "1e15", "1e-5", "NaN", "Infinity", "-Infinity", "5e-324"),
        *("1.7976931348623157e308", "-1e308", "9007199254740992", "9223372036854775808"),
        *("2147483647.5", "-2147483648.5"),
    ),
    lambda random: repr(random.uniform(-1000, 1000)),
    normal_form="({} + 0)",
)
REAL = Kind(
    "r",
    "float4",
    ("0", "-0", "0.1", "1.5", "NaN", "Infinity", "-Infinity", "3.4028235e38", "1e-45", "16777216"),
    lambda random: f"{random.uniform(-1000, 1000):.3f}",
    normal_form="({} + 0::float4)",
)
TEXT = Kind(
    "s",
    "text",
    (
        *(
            "",
            "a",
            "a",
            "b",
            "ab",
            "B",
            "a ",
            " ",
            "é",
            "e\u0301",
            "ß",
            "日本語",
            "😀",
            "a%",
            "a,b",
        ),
        *("12", "-1.50", "it's", "back\\slash", "a\nb", "twelve bytes", "twelve bytes!"),
        *("x" * 40 + "a", "x" * 40 + "b", "2024-02-30", "99999999999"),
    ),
    _word,
    declared=("text", "text", "varchar(80)"),
    weight=6,
)
CHAR = Kind("ch", "char(3)", ("", "a", "a ", " a", "ab", "abc", "é", "日本語", "B"))
BYTES = Kind(
    "bin",
    "bytea",
    ("\\x", "\\x00", "\\x0000", "\\x61", "\\x6100", "\\xff", "\\x80", "\\x" + "ab" * 20),
    lambda random: "\\x" + random.randbytes(random.randrange(20)).hex(),
)
BOOL = Kind("p", "bool", ("true", "false"))
DATE = Kind(
    "d",
    "date",
    (
        *("2024-02-29", "2024-01-31", "2023-12-31", "2021-01-03", "2000-01-01", "1970-01-01"),
        *("1969-12-31", "1900-03-01", "0001-01-01", "0044-03-15 BC", "12345-06-07"),
        *("infinity", "-infinity"),
    ),
    _day,
    weight=2,
)
TIME = Kind("tm", "time", ("00:00", "24:00", "12:00", "23:59:59.999999", "00:00:00.5"), _clock)
_MOMENTS = (
    *("2024-02-29 00:00", "2024-01-31 23:59:59.999999", "2000-01-01", "1969-12-31 23:59:59.5"),
    *("2024-03-10 02:30", "2024-03-10 07:00", "2024-11-03 01:30", "2024-11-03 06:00"),
    *("1883-11-18 12:00", "0001-01-01 12:00 BC", "2100-07-01 12:00", "infinity", "-infinity"),
)
TIMESTAMP = Kind("ts", "timestamp", _MOMENTS, lambda random: f"{_day(random)} {_clock(random)}")
TIMESTAMPTZ = Kind(
    "tz",
    "timestamptz",
    (*_MOMENTS, "2024-11-03 01:30-04", "2024-11-03 01:30-05", "2024-02-29 05:30+05:30"),
    lambda random: f"{_day(random)} {_clock(random)}+00",
    weight=2,
)
INTERVAL = Kind(
    "i",
    "interval",
    ("0", "1 day", "24 hours", "12 hours", "1 mon", "30 days", "-1 day +1 hour", "1 year", "0.5 s"),
    lambda random: f"{random.randint(-40, 40)} days {random.randrange(3000)} minutes",
    normal_form="justify_interval({})",
    weight=2,
)
SPAN = Kind(
    "span",
    "interval",
    ("0", "infinity", "-infinity", "178000000 years", "-2147483648 days", "2562047788 hours"),
)
UUIDS = Kind(
    "u",
    "uuid",
    tuple(str(UUID(int=each)) for each in (0, 1, 255, 256, 2**63, 2**64, 2**127, 2**128 - 1)),
    lambda random: str(UUID(int=random.getrandbits(128))),
    weight=2,
)
ENUM = Kind("e", "mood", ("sad", "ok", "happy", "", "élan"))
JSONB = Kind(
    "j",
    "jsonb",
    (
        *("null", "1", "1.0", '"a"', "true", "[]", "{}", '[1, "a", null, [2]]', '["a", "b"]'),
        *('{"a": 1}', '{"a": 1.00}', '{"a": null, "b": "a"}', '{"b": {"a": 2}, "k": [1, 2]}'),
        *('{"ab": "\\"a\\": 3", "a": "é\\n\\u0001"}', '[{"a": 1}, {"a": 2, "b": true}]', "1e30"),
    ),
    lambda random: json.dumps(_document(random)),
    normal_form=r"regexp_replace({}::text, '\.0+\M', '', 'g')::jsonb",
    weight=3,
)
INTS = Kind(
    "ints",
    "int[]",
    ("{}", "{1}", "{1,2}", "{2,1}", "{1,1,3}", "{NULL}", "{1,NULL}", "[0:1]={1,2}"),
    lambda random: _array(random, ["NULL", *"0123457"]),
    weight=2,
)
TEXTS = Kind(
    "texts",
    "text[]",
    ("{}", "{a}", "{a,b}", "{b,a}", '{""}', '{"NULL",NULL}', '{"a,b","é 日"}', "{k,0}"),
    lambda random: _array(random, ["NULL", "a", "b", "ab", '""', "é"]),
)
_CASED = ("", "a", "A", "b", "B", "ab", "aB", "a b", "z", "å", "Å", "ä", "é", "É", "10", "9", "_a")
SWEDISH = Kind("sv", "swedish", _CASED, _word, weight=2)
CASELESS = Kind("nd", "caseless", _CASED, _word, normal_form="lower({})::caseless", weight=2)
CITEXT = Kind("ci", "citext", _CASED, _word, normal_form="lower({}::text)::citext")
INET = Kind(
    "ip",
    "inet",
    ("0.0.0.0/0", "9.0.0.1", "10.0.0.0/8", "10.0.0.1/8", "10.0.0.1", "::", "::1", "ff00::/8"),
    lambda random: f"10.{random.randrange(256)}.0.{random.randrange(4)}/{random.randint(8, 32)}",
)
BITS = Kind(
    "bits",
    "varbit",
    ("", "0", "1", "00", "01", "10", "00000000", "000000000", "1" * 65),
    lambda random: "".join(random.choices("01", k=random.randrange(12))),
)
TIMETZ = Kind(
    "ttz",
    "timetz",
    ("00:00+00", "24:00+00", "12:00+00", "13:00+01", "00:00+15:59", "23:59:59.999999-15:59"),
    lambda random: f"{_clock(random)}{random.randint(-12, 12):+}",
)
INT_RANGE = Kind(
    "ir",
    "int4range",
    ("empty", "(,)", "(,2)", "[1,)", "[1,2)", "[1,3)", "[2,3)", "[-1,10)"),
    lambda random: f"[{random.randint(-9, 5)},{random.randint(5, 20)})",
)
NUMERIC_RANGE = Kind(
    "nr",
    "numrange",
    ("empty", "(,)", "(,2.5]", "(1,)", "[1,1]", "[1,2.5)", "(1,2.5]", "[2.5,10]", "[-1,Infinity]"),
)
HSTORE = Kind("hs", "hstore", ("", "a=>1", "a=>NULL", "a=>1,b=>a", "b=>é", "ab=>1", '""=>""'))
PAIR = Kind("pr", "pair", ("(,)", "(1,)", "(,a)", "(1,a)", "(1,B)", '(1,"")', "(10,a)", "(2.5,é)"))

KINDS = {each.name: each for each in list(globals().values()) if isinstance(each, Kind)}
NUMBERS = (INT, BIG, MIDDLE, LOW, NUMERIC, MONEY, FLOAT)
"""Any two of these can be compared."""
MOMENTS = (DATE, TIMESTAMP, TIMESTAMPTZ)


def quoted(text):
    return "null" if text is None else "'" + text.replace("'", "''") + "'"
