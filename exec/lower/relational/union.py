"""Appends lowered branches to each other."""

from collections.abc import Sequence

from datafusion import DataFrame

from ....planner.plan.expressions import Column
from ..engine import BATCH_ROWS, Engine, flag, new_name
from ..scalar.choice import unified
from ..scalar.value import Value
from .rows import MOST_ROWS, Rows, appended, opaque


def union_of(
    branches: Sequence[tuple[Rows, Sequence[Column]]], columns: Sequence[Column], engine: Engine
) -> Rows:
    """The rows of all `branches`, each given with the columns of it that feed `columns`."""
    names = [new_name() for _ in columns]
    by_column: list[list[Value]] = []
    for position, column in enumerate(columns):
        values = [rows.values[feeding[position]] for rows, feeding in branches]
        forms = zip(values, unified(engine, values, column.type), strict=True)
        by_column.append([opaque(new) if old.constant else new for old, new in forms])

    frames: list[DataFrame] = []
    filler = new_name()
    for at, (rows, _) in enumerate(branches):
        aliased = (values[at].aliased(name) for values, name in zip(by_column, names, strict=True))
        exprs = [expr for each in aliased for expr in each.values()]
        frames.append(rows.select(exprs or [flag(True).alias(filler)]))
    output = {
        column: values[0].computed(values[0].expr, values[0].tag).stored_as(name)
        for column, values, name in zip(columns, by_column, names, strict=True)
    }
    most = min(sum(rows.most for rows, _ in branches), MOST_ROWS)
    parallel = any(rows.parallel for rows, _ in branches)
    if most <= BATCH_ROWS and not parallel:
        # DataFusion's branches race. People who write out a few rows expect them in that order.
        return appended([Rows(each, output, most) for each in frames], engine)
    return Rows(_united(frames), output, most, parallel, filtered=True)


def _united(frames: Sequence[DataFrame]) -> DataFrame:
    if len(frames) == 1:
        return frames[0]
    half = len(frames) // 2
    return _united(frames[:half]).union(_united(frames[half:]))
