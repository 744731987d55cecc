"""Whether two answers to one query are the same."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from ...planner.parse import parse_query
from ...planner.parse import syntax as s
from ...values.errors import SqlError
from ...values.types import FLOAT4, FLOAT8
from ..client import TextResult

Row: TypeAlias = tuple[str | None, ...]

_TOLERANCES = {FLOAT8.oid: 1e-9, FLOAT4.oid: 1e-4}
"""A sum of floats depends on the order of its terms, on PostgreSQL too."""
_LONGEST_SHOWN = 120


def compared(query: str, theirs: TextResult, ours: TextResult) -> tuple[bool, str]:
    """Whether two results with the same columns agree, and a remark on how."""
    if theirs.rows == ours.rows:
        return True, ""
    if len(theirs.rows) != len(ours.rows):
        return False, f"{len(theirs.rows):,} rows on PostgreSQL, and {len(ours.rows):,} on Howdah"
    tree, remark = _tree(query), ""
    counts = Counter(theirs.rows), Counter(ours.rows)
    missing, extra = (_sorted([*(a - b).elements()], ours.oids) for a, b in (counts, counts[::-1]))
    for a, b in zip(missing, extra, strict=True):
        if not _are_close(a, b, ours.oids):
            choice = "; LIMIT may allow both" if tree and tree.limit else ""
            return False, f"PostgreSQL has {_shown(a)}, and Howdah {_shown(b)}{choice}"
        remark = "but for the rounding of floats"
    if not tree or not tree.order_by:
        return True, remark
    keys = [_position(each.expression, tree, ours.names) for each in tree.order_by]
    known = keys[: keys.index(None)] if None in keys else keys
    for number, (a, b) in enumerate(zip(theirs.rows, ours.rows, strict=True), 1):
        if not all(_is_close(a[at], b[at], ours.oids[at]) for at in known if at is not None):
            return False, f"in another order: row {number:,} is {_shown(a)} and {_shown(b)}"
        if len(known) < len(keys) and not _are_close(a, b, ours.oids):
            return False, f"in another order from row {number:,}, which ties may allow"
    return True, remark or "but for the order of ties"


def _tree(query: str) -> s.Query | None:
    try:
        return parse_query(query)
    except SqlError:
        return None


def _position(key: s.Expression, query: s.Query, names: Sequence[str]) -> int | None:
    """The index of the result column that `key` sorts by, or None if it is not one."""
    match key, query.body:
        case s.Literal(s.LiteralKind.INTEGER, text), _:
            return int(text) - 1
        case s.ColumnRef((name,)), _ if name in names:
            return names.index(name)
        case _, s.Select(targets) if len(targets) == len(names):
            return next((at for at, it in enumerate(targets) if it.expression == key), None)
        case _:
            return None


def _sorted(rows: list[Row], oids: Sequence[int]) -> list[Row]:
    """So that rows which differ only in the last digits of floats stand at the same place."""

    def key(row: Row) -> tuple[list[str], list[float]]:
        cells = list(zip(row, oids, strict=True))
        floats = [float(it or 0) for it, oid in cells if oid in _TOLERANCES]
        return [repr(it) for it, oid in cells if oid not in _TOLERANCES], floats

    return sorted(rows, key=key)


def _are_close(a: Row, b: Row, oids: Sequence[int]) -> bool:
    return all(map(_is_close, a, b, oids))


def _is_close(a: str | None, b: str | None, oid: int) -> bool:
    if a == b or a is None or b is None or oid not in _TOLERANCES:
        return a == b
    return math.isclose(float(a), float(b), rel_tol=_TOLERANCES[oid])


def _shown(row: Row) -> str:
    text = " ".join(", ".join("NULL" if each is None else each for each in row).split("\n"))
    return f"({text[:_LONGEST_SHOWN]}{'...' * (len(text) > _LONGEST_SHOWN)})"
