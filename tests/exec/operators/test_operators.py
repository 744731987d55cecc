"""Filters, joins, groups and windows give compiled what they give interpreted."""

import os
import random

import pytest

from howdah.values.errors import SqlError
from tests.exec.operators import modes

SEEDS = range(int(os.environ.get("HOWDAH_OPERATOR_SEEDS", "1")))

INTEGERS = {
    "small": ("smallint", [-32768, -32767, -1, 0, 1, 2, 3, 32767]),
    "near": ("int", range(-3, 12)),
    "apart": ("int", range(1, 3000, 61)),
    "wide": ("bigint", [-(2**63), 1 - 2**63, -(2**31), -32768, 0, 1, 2, 2**40, 2**63 - 1]),
    "money": ("numeric(8, 2)", ["-1.5", "0", "0.01", "1", "2", "2.50", "3", "327.68"]),
    "loose": ("numeric", ["1", "1.0", "2.00", "0.125", "3"]),
}
OTHERS = {
    "day": ("date", ["1969-12-31", "1970-01-01", "2024-02-29", "2024-03-01", "infinity"]),
    "moment": ("timestamp", ["1969-12-31 23:59", "1970-01-01", "2024-02-29 12:00"]),
    "word": ("text", ["", "a", "a ", "b", "é"]),
    "code": ("char(3)", ["", "a", "ab", "b"]),
    "ratio": ("float8", ["-Infinity", "-0", "0.5", "2", "NaN"]),
    "flag": ("bool", ["t", "f"]),
}
COLUMNS = INTEGERS | OTHERS
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
DIRECTIONS = ["", "desc", "nulls first", "desc nulls last"]
NUMBERS = ["id", *INTEGERS]
EXACT = [each for each in NUMBERS if each != "loose"]


def fill(session, draw, table):
    """In several pieces, each with its own few values, and so with its own widths and codes."""
    columns = ", ".join(f"{name} {type}" for name, (type, _) in COLUMNS.items())
    session.sql(f"create table {table} (id int, {columns})")
    ids = iter(draw.sample(range(90), 90))
    for piece in range(draw.randint(1, 3)):
        pools = [
            [f"'{it}'" for it in draw.sample(values, draw.randint(1, len(values)))]
            + ["null"] * draw.randint(0, 1)
            for _, values in COLUMNS.values()
        ]
        rows = (f"({next(ids)}, {', '.join(map(draw.choice, pools))})" for _ in range(30))
        session.sql(f"insert into {table} values {', '.join(rows)}")
        if piece == 0:
            session.sql(f"vacuum {table}")


def number(draw, aliases, columns=NUMBERS):
    column = f"{draw.choice(aliases)}.{draw.choice(columns)}"
    if draw.random() < 0.8 or column.endswith(("wide", "small")):
        return column
    other = draw.choice(["2", "0.5", "-7", f"{draw.choice(aliases)}.near"])
    return f"({column} {draw.choice('+-*')} {other})"


def condition(draw, aliases, depth=0):
    alias, name = draw.choice(aliases), draw.choice([*COLUMNS])
    values = [f"'{it}'" for it in COLUMNS[name][1]]
    match draw.randrange(5 if depth > 1 else 8):
        case 0:
            return f"{alias}.{name} {draw.choice(COMPARISONS)} {draw.choice(values)}"
        case 1:
            return f"{alias}.{name} in ({', '.join(draw.choices(values, k=draw.randint(2, 14)))})"
        case 2:
            return f"{alias}.{name} is {draw.choice(['null', 'not null', 'not null'])}"
        case 3:
            return f"{number(draw, aliases)} {draw.choice(COMPARISONS)} {number(draw, aliases)}"
        case 4:
            bound = draw.choice(["1.505", "2", "-40000", "1e30"])
            return f"{number(draw, aliases)} {draw.choice(COMPARISONS)} {bound}"
        case 5:
            return f"not ({condition(draw, aliases, depth + 1)})"
        case _:
            operands = (condition(draw, aliases, depth + 1) for _ in range(2))
            return "(" + draw.choice([" and ", " or "]).join(operands) + ")"


def matching(draw, aliases, new):
    def key():
        if draw.random() < 0.15:
            left, right = draw.choices(["day", "moment::date"], k=2)
            return f"{draw.choice(aliases)}.{left} = {new}.{right}"
        return f"{number(draw, aliases)} = {number(draw, [new], ['id', 'id', *NUMBERS])}"

    parts = [key() for _ in range(draw.choice([1, 1, 2]))]
    return " and ".join(parts + [condition(draw, [*aliases, new])] * (draw.random() < 0.3))


def windowed(draw, aliases, keys):
    """Calls whose results do not depend on the order of ties."""
    ordered = [
        f"{draw.choice(aliases)}.{name} {draw.choice(DIRECTIONS)}"
        for name in draw.sample([*COLUMNS], draw.randint(1, 2))
    ]
    unit = draw.choice(["rows", "groups", "range"])
    calls = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()", "count(*)", "count({})"]
    calls += ["sum({})", "avg({})", "min({})", "max({})", "max(a.word)"]
    if unit == "rows":
        ordered += [f"{each}.id" for each in aliases]
        calls += ["row_number()", "lag({})", "lead(a.word, 2)", "first_value(a.loose)"]
        calls += ["last_value({})", "lag(a.code, -1)"]
    edges = ["2 preceding", "1 preceding", "current row", "1 following", "3 following"]
    edges = ["unbounded preceding", *(edges[2:3] if unit == "range" else edges)]
    start = draw.randrange(len(edges))
    end = draw.choice([*edges[max(start, 1) :], "unbounded following"])
    partition = f"partition by {', '.join(keys[:2])}" if keys else ""
    window = f"{partition} order by {', '.join(ordered)} {unit} between {edges[start]} and {end}"
    chosen = (each.format(number(draw, aliases, EXACT)) for each in draw.sample(calls, 2))
    return ["a.id", *(f"{each} over ({window})" for each in chosen)]


def query(draw):
    aliases, source = ["a"], "t a"
    for new in "bc"[: draw.randint(0, 2)]:
        kind, table = draw.choice(["join", "left join"]), draw.choice("tu")
        source += f" {kind} {table} {new} on {matching(draw, aliases, new)}"
        aliases.append(new)
    conditions = [condition(draw, aliases) for _ in range(draw.randint(0, 1))]
    if draw.random() < 0.3:
        test = draw.choice(["exists", "not exists"])
        conditions.append(f"{test} (select from u e where {matching(draw, aliases, 'e')})")
    source += f" where {' and '.join(conditions or ['true'])}"
    plain = [it for it in COLUMNS if it not in ("loose", "ratio")]
    keys = [f"{draw.choice(aliases)}.{it}" for it in draw.sample(plain, draw.randint(0, 3))]
    if draw.random() < 0.3:
        shown = ", ".join([*keys, number(draw, aliases, EXACT), "a.id"])
        direction = draw.choice(DIRECTIONS)
        order = ", ".join(f"{at + 1} {direction}" for at in range(len(keys) + 2))
        return f"select {shown} from {source} order by {order} limit {draw.choice([3, 9000])}"
    if draw.random() < 0.3:
        return f"select {', '.join([*keys, *windowed(draw, aliases, keys)])} from {source}"
    calls = [
        draw.choice(["count({})", "count(distinct {})", "sum({})", "avg({})", "min({})", "max({})"])
        .format(number(draw, aliases, EXACT))
        for _ in range(draw.randint(0, 2))
    ]  # fmt: skip
    calls.append(draw.choice(["count(*)", f"count(distinct {aliases[-1]}.word)", "max(a.code)"]))
    grouping = draw.choice(["{}", "{}", "rollup ({})"]).format(", ".join(keys)) if keys else "()"
    return f"select {', '.join(keys + calls)} from {source} group by {grouping}"


def answer(session, sql):
    try:
        rows = session.query(sql)
    except SqlError as error:
        return error.state
    return rows if " limit " in sql else sorted(rows, key=repr)


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_queries(session, seed):
    draw = random.Random(seed)
    fill(session, draw, "t")
    fill(session, draw, "u")
    for sql in (query(draw) for _ in range(25)):
        answers = []
        for mode in (modes.INTERPRETED, modes.IN_MANY_MORSELS, modes.SPILLING):
            with pytest.MonkeyPatch.context() as patch:
                modes.enter(mode, patch)
                answers.append(answer(session, sql))
        assert answers == answers[:1] * len(answers), sql
