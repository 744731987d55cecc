"""Joins. Our plans build on the right input, and DataFusion builds on the left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Literal as Choice

import pyarrow as pa
from datafusion import Expr as Native

from ....planner.facts.keys import matches_once
from ....planner.plan.expressions import Column, Compare, Comparison, Expr, Literal, Ref
from ....planner.plan.operators import Join, JoinKind
from ....planner.plan.properties import (
    conjunction,
    free_columns,
    is_lateral,
    is_volatile,
    split_join_condition,
    substitute,
)
from ....storage.data import Data
from ....values.types import BOOL, INT8
from ..engine import BATCH_ROWS, case, flag, literal
from ..scalar.keys import comparable
from ..scalar.value import Value
from ..spill.operators import joined_in_parts
from .probes import is_probed, probe, ready_to_probe
from .rows import MOST_ROWS, Rows, opaque, rows_of, with_stored_constants
from .scope import Scope

_MIRRORED: dict[JoinKind, Choice["inner", "left", "right", "full", "semi", "anti"]] = {
    JoinKind.INNER: "inner",
    JoinKind.LEFT: "right",
    JoinKind.RIGHT: "left",
    JoinKind.FULL: "full",
    JoinKind.RIGHT_SEMI: "semi",
    JoinKind.RIGHT_ANTI: "anti",
}
_MAY_EXPLODE = 100 * BATCH_ROWS


def lower_join(node: Join, scope: Scope) -> Rows:
    equalities, rest = split_join_condition(node)
    if is_lateral(node):
        left, right, same_call = _lateral_inputs(node, scope)
        equalities.append(same_call)
    else:
        left, right = scope.rows(node.left), scope.rows(node.right)
    left, right = replace(left, order=()), replace(right, order=())
    join = partial(_in_memory, node, equalities, rest, scope)
    if not equalities or right.fits(scope.engine):
        return join(left, right)
    if held := right.held(scope.engine):
        return join(left, held)
    sides = [
        (rows, [scope.scalars(rows.values).lower(side(each)) for each in equalities])
        for rows, side in ((left, attrgetter("left")), (right, attrgetter("right")))
    ]
    return joined_in_parts(node.kind, sides, join, node.output, scope.engine)


def _in_memory(
    node: Join, equalities: list[Compare], rest: list[Expr], scope: Scope, left: Rows, right: Rows
) -> Rows:
    if is_probed(node, equalities):
        left, right = ready_to_probe(node, left, right, scope)
        if rows := probe(node.kind, left, right, equalities, rest, scope):
            return rows.keep(node.output)
    if node.kind in (JoinKind.LEFT, JoinKind.FULL):
        right = _nullable(right)
    if node.kind in (JoinKind.RIGHT, JoinKind.FULL):
        left = _nullable(left)

    pairs = [pair for each in equalities for pair in _key_pairs(each, left, right, scope)]
    left, left_keys = left.extend([probe for probe, _ in pairs])
    right, right_keys = right.extend([build for _, build in pairs])
    if node.kind in (JoinKind.SEMI, JoinKind.ANTI) and pairs and not rest:
        rows = _test_membership(node.kind, left, left_keys, right, right_keys)
    else:
        conditions = [a.expr == b.expr for a, b in zip(left_keys, right_keys, strict=True)]
        rows = _join(node, left, right, conditions, rest, scope)
    return rows.keep(node.output)


def _join(
    node: Join, left: Rows, right: Rows, keys: list[Native], rest: list[Expr], scope: Scope
) -> Rows:
    engine, kind, values = scope.engine, node.kind, {**left.values, **right.values}
    pairs = left.most * right.most
    explodes = pairs > _MAY_EXPLODE
    if explodes and not is_lateral(node):
        for once, other in ((node.right, left), (node.left, right)):
            if keys and matches_once(node.condition, once):
                pairs, explodes = min(pairs, other.most), False
    conditions = list(keys)
    if rest:
        # As one opaque condition: DataFusion would split a conjunction, and undo its guards.
        conditions.append(~~scope.scalars(values).condition(conjunction(rest)))
    if explodes and (rest or (kind is not JoinKind.INNER and not keys)):
        # Before the rest: an AND skips its second operand for a batch that the first rules out.
        conditions.insert(len(keys), engine.checkpoint())
    if not conditions and kind is not JoinKind.INNER:
        conditions.append(flag(True))

    if kind in (JoinKind.SEMI, JoinKind.ANTI):
        # DataFusion's Python API can only build on the side that these keep.
        how = "semi" if kind is JoinKind.SEMI else "anti"
        frame, most = left.frame.join_on(right.frame, *conditions, how=how), left.most
    elif not conditions and max(left.most, right.most) <= BATCH_ROWS:
        # This way round, a small cross join gives its pairs in the order that people expect.
        frame, most = left.frame.join_on(right.frame), pairs
    else:
        frame = right.frame.join_on(left.frame, *conditions, how=_MIRRORED[kind])
        tests = kind in (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI)
        most = right.most if tests else min(pairs + left.most + right.most, MOST_ROWS)
    rows = Rows(frame, values, most, left.parallel or right.parallel)
    return (
        rows.where(engine.checkpoint()) if explodes and most > _MAY_EXPLODE and not rest else rows
    )


def _test_membership(
    kind: JoinKind, left: Rows, left_keys: Sequence[Value], right: Rows, right_keys: Sequence[Value]
) -> Rows:
    """A semi or anti join as a join to the distinct keys, which builds on the right side."""
    stored = {key.name: key.expr for key in right_keys}
    distinct = right.frame.aggregate(list(stored.values()), [])
    conditions = [a.expr == b.expr for a, b in zip(left_keys, right_keys, strict=True)]
    keeps_matches = kind is JoinKind.SEMI
    frame = distinct.join_on(left.frame, *conditions, how="inner" if keeps_matches else "right")
    rows = Rows(frame, left.values, left.most, left.parallel or right.parallel)
    return rows if keeps_matches else rows.where(right_keys[0].expr.is_null())


def _nullable(rows: Rows) -> Rows:
    rows = with_stored_constants(rows)
    return replace(rows, values={c: replace(it, nullable=True) for c, it in rows.values.items()})


def _key_pairs(equality: Compare, left: Rows, right: Rows, scope: Scope) -> list[list[Value]]:
    """The columns, one from each side, that must be equal for `equality` to hold."""
    engine = scope.engine
    sides = [
        scope.scalars(left.values).lower(equality.left),
        scope.scalars(right.values).lower(equality.right),
    ]
    keys = [
        opaque(key) if side.constant else key
        for side, key in zip(sides, comparable(engine, sides), strict=True)
    ]
    if equality.operator is Comparison.EQ or not all(side.nullable for side in sides):
        return [keys]
    # DataFusion cannot mix keys on which NULLs match with keys on which they do not.
    missing = [Value(key.expr.is_null(), BOOL, pa.bool_()) for key in keys]
    return [missing, [_without_nulls(key) for key in keys]]


def _without_nulls(key: Value) -> Value:
    textual = pa.types.is_string(key.arrow) or pa.types.is_binary(key.arrow)
    filler = literal("" if textual else False if key.arrow == pa.bool_() else 0, key.arrow)
    return key.computed(case([(key.expr.is_null(), filler)], key.expr))


def _lateral_inputs(node: Join, scope: Scope) -> tuple[Rows, Rows, Compare]:
    """Run the right input for each distinct value that it reads, and number the runs."""
    left = scope.collect(node.left)
    read = [at for at, each in enumerate(node.left.output) if each in free_columns(node.right)]
    runs: dict[object, int] = {}
    numbers: list[list[int]] = []
    results: list[Data] = []
    for position, row in enumerate(left.select(read).rows()):
        identity = position if is_volatile(node.right) else repr(row)
        if identity not in runs:
            scope.engine.check_running()
            runs[identity] = len(runs)
            columns = (node.left.output[at] for at in read)
            known = {c: Literal(value, c.type) for c, value in zip(columns, row, strict=True)}
            result = scope.collect(substitute(node.right, known))
            results.append(result.beside(Data.of_rows([INT8], [[runs[identity]]] * result.length)))
        numbers.append([runs[identity]])

    ours, theirs = Column.new("run", INT8), Column.new("run", INT8)
    right_columns = [*node.right.output, theirs]
    return (
        rows_of(
            left.beside(Data.of_rows([INT8], numbers)), [*node.left.output, ours], scope.engine
        ),
        rows_of(
            Data.concat([each.type for each in right_columns], results), right_columns, scope.engine
        ),
        Compare(Comparison.EQ, Ref(ours), Ref(theirs)),
    )
