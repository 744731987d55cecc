"""UNION ALL, INTERSECT and EXCEPT."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from ....planner.plan.expressions import Column
from ....planner.plan.operators import SetOperation, SetOperator, Union
from ....values.types import BOOL, INT8
from ..engine import Engine, case, df, literal
from ..scalar.forms import constant
from ..scalar.value import Bounds, Value
from ..spill.operators import by_keys
from .groups import Groups
from .rows import Rows, rows_of
from .scope import Scope
from .union import union_of


def lower_union(node: Union, scope: Scope) -> Rows:
    branches = [(scope.rows(branch), branch.output) for branch in node.branches]
    return union_of(branches, node.columns, scope.engine)


def lower_set_operation(node: SetOperation, scope: Scope) -> Rows:
    """Count each distinct row on both sides. DataFusion's own operators ignore the counts."""
    engine, side = scope.engine, Column.new("side", BOOL)
    branches: list[tuple[Rows, list[Column]]] = []
    for plan, mark in ((node.left, True), (node.right, None)):
        rows = scope.rows(plan)
        marked = replace(rows, values={**rows.values, side: constant(mark, BOOL)})
        branches.append((marked, [*plan.output, side]))
    both = union_of(branches, [*node.columns, side], engine)

    combine = partial(_combined, node, side, engine)
    keys = [both.values[each] for each in node.columns]
    if not keys or both.fits(engine):
        return combine(both)
    held = both.held(engine)
    return combine(held) if held else by_keys(both, keys, combine, node.columns, engine)


def _combined(node: SetOperation, side: Column, engine: Engine, both: Rows) -> Rows:
    """`side` is NULL in the rows from the right."""
    groups, copies = Groups(engine, both.most), Column.new("copies", INT8)
    keys = groups.group_by([both.values[each] for each in node.columns], both.values[side].expr)
    values = dict(zip(node.columns, keys, strict=True))
    zero = literal(0, pa.int64())
    left = groups.apply("count", both.values[side].expr)
    right = groups.apply("count", literal(1, pa.int64())) - left
    if node.operator is SetOperator.INTERSECT:
        count = df.least(left, right)
    else:
        count = left - right if node.keeps_duplicates else case([(right > zero, zero)], left)
    values[copies] = Value(count, INT8, pa.int64(), Bounds(-both.most, both.most), 0)
    rows = groups.finish(both, values, keyed=True)
    rows = rows.where(rows.values[copies].expr > zero)
    if not node.keeps_duplicates:
        return rows.keep(node.columns)
    data = rows.collect(engine, [*node.columns, copies])
    repeated = np.repeat(np.arange(data.length), np.asarray(data.vectors[-1]))
    return rows_of(data.select(range(len(node.columns))).take(repeated), node.columns, engine)
