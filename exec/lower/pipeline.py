"""Computes a plan as a stream of batches.

Operators that need nothing but the batch at hand run here, so that a plain export or a bulk load
holds one piece at a time, and a statement with a few rows never starts DataFusion.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import pyarrow as pa

from ...planner.plan import operators as plans
from ...planner.plan.expressions import Literal, Ref
from ...planner.plan.lookup import KeyLookup, key_lookup
from ...planner.plan.tree import memoized
from ...storage.data import Data
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.types import INTEGERS, Type
from ..operators.runtime import Runtime
from .engine import Engine
from .profile import Profile
from .relational import operators
from .relational.ctes import entered, recurse, scan_cte
from .relational.rows import rows_of
from .relational.scans import read_piece
from .relational.scope import Scope
from .relational.series import project_set
from .scalar.value import LIMITS, Bounds
from .spill.sorting import in_order

FEW_ROWS = 48
"""Up to here, the Python definitions are done before DataFusion has planned."""
_LOCKED_SINGLY = 1000


def run(
    plan: plans.Plan, runtime: Runtime, profile: Profile | None = None
) -> Generator[pa.RecordBatch]:
    """The plan's rows, with its output columns by position. Closing the stream stops the work."""
    if profile is None and (spelled := _spelled_out(plan)):
        yield from spelled
        return
    engine = Engine(runtime.environment, runtime.budget)
    scope = Scope(runtime, engine, profile, operators.lower, _compute)
    try:
        for data in scope.stream(plan):
            if data.length:
                yield from data.batches()
    finally:
        engine.stop()


@memoized
def _spelled_out(plan: plans.Plan) -> Sequence[pa.RecordBatch]:
    """The one row of a plan that has nothing but literals, if it is such."""
    if not isinstance(plan, plans.Project) or plan.input != plans.ONE_ROW:
        return ()
    row = [each.value for each in plan.expressions if isinstance(each, Literal)]
    types = [column.type for column in plan.output]
    return Data.of_rows(types, [row]).batches() if len(row) == len(types) else ()


def _compute(plan: plans.Plan, scope: Scope) -> Generator[Data]:
    if operators.is_lowered(plan) and not _streams(plan, scope):
        return in_order(scope.rows(plan), plan.output, scope.engine)
    stream = _STAGES[type(plan)](plan, scope)
    return _observed(stream, plan, scope.profile) if scope.profile else stream


def _observed(stream: Generator[Data], plan: plans.Plan, profile: Profile) -> Generator[Data]:
    observe = profile.start(plan)
    for data in stream:
        observe(data.length)
        yield data
    observe(0)


def _streams(plan: plans.Plan, scope: Scope, *, filtered: bool = False) -> bool:
    match plan:
        case plans.Project() | plans.Limit():
            return _streams(plan.input, scope, filtered=filtered)
        case plans.Filter():
            return bool(key_lookup(plan)) or _streams(plan.input, scope, filtered=True)
        case plans.Scan() if filtered:
            # DataFusion filters a large table on every core, and we can skip pieces of it.
            pieces = scope.runtime.pieces(plan.relation)
            return sum(piece.statistics.row_count for piece in pieces) <= FEW_ROWS
        case plans.Scan() | plans.With() | plans.Union():
            return True
        case _:
            return not operators.is_lowered(plan)


def _scan(node: plans.Scan, scope: Scope) -> Generator[Data]:
    pieces = scope.runtime.pieces(node.relation)
    for position, piece in enumerate(pieces):
        scope.engine.check_running()
        # The first piece serves every `LIMIT 10`. An export must not push hot columns out.
        yield read_piece(node, piece, keep=position == 0)


def _look_up(lookup: KeyLookup, scope: Scope) -> Generator[Data]:
    values = [scope.evaluate(each) for each in lookup.values]
    types = [lookup.table.column(each).type for each in lookup.key.columns]
    possible = all(map(_can_hold, types, values))
    found = scope.runtime.lookup(lookup.table, lookup.key.columns, values) if possible else ()
    stream = (read_piece(lookup.scan, piece) for piece in found)
    return _observed(stream, lookup.scan, scope.profile) if scope.profile else stream


def _can_hold(type: Type, value: Datum) -> bool:
    if isinstance(value, int) and type.is_a(*INTEGERS):
        return Bounds(value, value).within(LIMITS[codec(type).arrow_type])
    return value is not None


def _values(node: plans.Values, scope: Scope) -> Generator[Data]:
    rows = [[scope.evaluate(each) for each in row] for row in node.rows]
    yield Data.of_rows([column.type for column in node.columns], rows)


def _project(node: plans.Project, scope: Scope) -> Generator[Data]:
    columns, (types, passed), compiled = node.input.output, _layout(node), None
    for data in scope.stream(node.input):
        if len(passed) == len(types):
            yield data.select(passed).relabelled(types)
        elif data.length <= FEW_ROWS:
            scalars = scope.scalars()
            compiled = compiled or [scalars.compile(each, columns) for each in node.expressions]
            yield Data.of_rows(types, [[each(row) for each in compiled] for row in data.rows()])
        else:
            rows = operators.projected(
                node, rows_of(data, columns, scope.engine, in_order=True), scope
            )
            yield from rows.stream(scope.engine, node.output)


@memoized
def _layout(node: plans.Project) -> tuple[Sequence[Type], Sequence[int]]:
    """The types of its columns, and where those that it only passes on are in its input."""
    passed = (each.column for each in node.expressions if isinstance(each, Ref))
    return [column.type for column in node.output], [*map(node.input.output.index, passed)]


def _filter(node: plans.Filter, scope: Scope) -> Generator[Data]:
    lookup = key_lookup(node)
    for data in _look_up(lookup, scope) if lookup else scope.stream(node.input):
        if lookup and lookup.is_whole:
            yield data
        elif data.length <= FEW_ROWS:
            holds = scope.scalars().compile(node.condition, node.output)
            yield data.take([position for position, row in enumerate(data.rows()) if holds(row)])
        else:
            rows = operators.filtered(
                node, rows_of(data, node.output, scope.engine, in_order=True), scope
            )
            yield from rows.stream(scope.engine, node.output)


def _limit(node: plans.Limit, scope: Scope) -> Generator[Data]:
    offset, count = operators.limits_of(node, scope)
    yield from operators.limited(scope.stream(node.input), offset, count)


def _union(node: plans.Union, scope: Scope) -> Generator[Data]:
    types = [column.type for column in node.columns]
    for branch in node.branches:
        for data in scope.stream(branch):
            yield data.relabelled(types)


def _with(node: plans.With, scope: Scope) -> Generator[Data]:
    yield from entered(node, scope).stream(node.input)


def _lock_rows(node: plans.LockRows, scope: Scope) -> Generator[Data]:
    done = 0
    for data in scope.stream(node.input):
        while data.length:
            # One by one at first, so that a LIMIT above locks no row that it does not return.
            some = data.slice(0, 1 if done < _LOCKED_SINGLY else data.length)
            data, done = data.slice(some.length, data.length), done + some.length
            row_ids = some.column(node.output.index(node.row_id.column))
            wanted = [each for each in row_ids if each is not None]
            locked = iter(scope.runtime.lock(node, pa.array(wanted, pa.int64())))
            yield some.take([at for at, each in enumerate(row_ids) if each is None or next(locked)])


def _write(node: plans.Write, scope: Scope) -> Generator[Data]:
    types = [column.type for column in node.output]
    # Other writes must see all their rows at once, to find one that is changed twice.
    piecewise = node.operation is plans.Operation.INSERT and node.on_conflict is None
    for data in scope.stream(node.input) if piecewise else [scope.collect(node.input)]:
        if data.length:
            written = scope.runtime.write(node, data.table())
            yield Data(types, written.columns, written.num_rows)


_STAGES: dict[type[plans.Plan], Callable[[Any, Scope], Generator[Data]]] = {
    plans.Scan: _scan,
    plans.Values: _values,
    plans.Project: _project,
    plans.Filter: _filter,
    plans.Limit: _limit,
    plans.ProjectSet: project_set,
    plans.Union: _union,
    plans.With: _with,
    plans.CteScan: scan_cte,
    plans.RecursiveUnion: recurse,
    plans.LockRows: _lock_rows,
    plans.Write: _write,
}
