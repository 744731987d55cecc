"""Seeded columns of every common type: everyday values, and values at the edges."""

import ipaddress
import random
from datetime import date, datetime, timedelta

ROWS = 160
WORDS = ["a", "ab", "abc", "Zoë", "straße", "null", "x_y", "50%", "日本", "😀", "", " ", '"', "\\"]


def _text(chance):
    return chance.choice([",", " ", "-"]).join(chance.choices(WORDS, k=chance.randint(1, 4)))


def _moment(chance):
    seconds = chance.randrange(45 * 365 * 86400)
    micros = chance.choice([0, 500000, chance.randrange(10**6)])
    return (datetime(1990, 1, 1) + timedelta(0, seconds, micros)).isoformat()


def _json(chance):
    value = chance.choice(["1.50", "null", "true", '"x\\n\\u00e9"', '[1, {"k": 2}]', '{"k": "v"}'])
    return chance.choice(['{"k": %s}', '{"a": {"k": 0}, "k": %s}', '{"kk": %s}', "[%s]"]) % value


def _address(chance):
    width = chance.choice([32, 128])
    number = chance.getrandbits(width) & -1 << chance.choice([0, 8, width // 2])
    host = ipaddress.IPv4Address(number) if width == 32 else ipaddress.IPv6Address(number)
    return f"{host}{chance.choice(['', f'/{chance.randint(0, width)}'])}"


ADDRESS_EDGES = [
    *("0.0.0.0/0", "255.255.255.255", "10.0.0.0/8", "10.0.0.1/8", "10.1.0.0/16", "10/8", "::/0"),
    *("::", "::1", "::1.2.3.4", "::ffff:1.2.3.4/120", "1:0:0:2:0:0:0:3", "1:0:2:3:4:5:6:7", "A::B"),
]
NOT_QUITE_ADDRESSES = ["", "10.1", "010.0.0.1", "1.2.3.4/", "1.2.3.4/33", "1.2.3.4 ", "::1%1", ":"]
MOMENT_EDGES = [
    *(
        "infinity",
        "-infinity",
        "0001-01-01",
        "0001-12-31 23:59:59.999999 BC",
        "1969-12-31 23:59:59.5",
    ),
    *("2000-02-29", "2021-01-03", "2024-12-30", "1883-11-18 12:00", "10000-01-01", "4713-01-01 BC"),
    *("2024-03-10 02:30", "2024-03-10 07:00", "2024-11-03 01:30", "2024-11-03 06:00", "2100-07-01"),
]
FLOAT_EDGES = [
    *("0", "-0", "0.5", "1.5", "2.5", "-2.5", "NaN", "Infinity", "-Infinity"),
    *("2147483647.5", "1e15", "1e-5", "0.1"),
]

# Each column's type, a maker of everyday values, and its edges.
COLUMNS = {
    "s": ("int2", lambda c: c.randint(-9, 9), [0, -1, 32767, -32768]),
    "i": ("int4", lambda c: c.randint(-5000, 5000), [0, -1, 2**31 - 1, -(2**31), 46341]),
    "b": ("int8", lambda c: c.randint(-(10**11), 10**11), [0, 2**63 - 1, -(2**63), 2**53 + 1]),
    "r": ("float4", lambda c: round(c.uniform(-99, 99), 2), [*FLOAT_EDGES, "3e38", "1e-45"]),
    "f": ("float8", lambda c: c.gauss(0, 1000), [*FLOAT_EDGES, "1.7e308", "5e-324", 2.0**63]),
    "m": (
        "numeric(12,2)",
        lambda c: c.randint(-(10**6), 10**6) / 100,
        ["0", "0.5", "-0.5", "0.05", "2.5", "9999.95", "9999999999.99", "-9999999999.99"],
    ),
    "n": (
        "numeric",
        lambda c: f"{c.uniform(-999, 999):.{c.randint(0, 4)}f}",
        ["0.00", "1.0", "1.00", "-0.5", "1e-20", "9" * 18, "9" * 38, "1e40", "NaN", "Infinity"],
    ),
    "t": ("text", _text, ["", " a ", ",,", "a\nb", "İßǆ", "NULL", "{}", "a\\", "aaaa", "a\vb"]),
    "c": ("char(6)", lambda c: c.choice(WORDS), ["a  ", " a", "abcdef"]),
    "digits": (
        "text",
        lambda c: c.randint(-999, 999),
        [" 1 ", "+1", "1_0", "0x1F", "1.5", "1e2", ".5", "-0", "", "nan", "inf", "2147483648"],
    ),
    "written": ("text", lambda c: _moment(c)[:10], [*MOMENT_EDGES, "2023-02-29", "0000-01-01"]),
    "d": ("date", lambda c: date(1995, 1, 1) + timedelta(c.randrange(12000)), MOMENT_EDGES),
    "ts": ("timestamp", _moment, [*MOMENT_EDGES, "200000-01-01"]),
    "tz": ("timestamptz", _moment, MOMENT_EDGES),
    "span": (
        "interval",
        lambda c: f"{c.randint(-14, 14)} mons {c.randint(-40, 40)} days {c.randrange(99999)} s",
        ["0", "-1 s", "0.000001 s", "1 mon -30 days", "infinity", "100000 years"],
    ),
    "j": ("jsonb", _json, ['"k"', "{}", "[]", '{"k": ""}', '{"\\"k": 1, "k": 1e3}']),
    "ip": ("inet", _address, ADDRESS_EDGES),
    "host": ("text", _address, [*ADDRESS_EDGES, *NOT_QUITE_ADDRESSES]),
    "dated": (
        "text",
        lambda c: f"{c.randint(1, 12)}/{c.randint(1, 28):0{c.randint(1, 2)}}/{c.randint(1, 2100)}",
        ["2/29/2023", "0/0/0", "13/1/2020", "1/1/20201", " 1/1/99", "1-2-03", "1/1", "1/1/69x", ""],
    ),
    "words": (
        "tsvector",
        lambda c: " ".join(c.choices(["a", "ab:1", "abc:2A,3", "b", "zoë:4"], k=c.randint(0, 3))),
        ["'x ''a'", "'x ' 'a'", "'a''b'", "'a b'", "'a:'", "'a\\\\'"],
    ),
    "flag": ("bool", lambda c: c.random() < 0.5, [True]),
}


def create_table(name, share_of_edges):
    """The SQL for a table with every column, an `id`, and groups `g` of many sizes."""
    chance = random.Random(name)

    def cell(everyday, edges):
        if chance.random() < 0.07:
            return "null"
        return (
            f"$${chance.choice(edges) if chance.random() < share_of_edges else everyday(chance)}$$"
        )

    rows = (
        f"({id}, {int(chance.expovariate(0.12))}, "
        + ", ".join(cell(everyday, edges) for _, everyday, edges in COLUMNS.values())
        + ")"
        for id in range(ROWS)
    )
    columns = ", ".join(f"{column} {type}" for column, (type, *_) in COLUMNS.items())
    return (
        f"create table {name} (id int, g int, {columns}); "
        f"insert into {name} values {', '.join(rows)}"
    )
