"""Runs a plan: each physical operator's way to open, and the errors of the layer below as SQL's."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...catalog.objects import Table
from ...native.arenas import TooLongError
from ...native.memory import Account, Limits, OutOfMemoryError, SpillFileError, SpillLimitError
from ...native.programs import TooComplexError
from ...planner import physical
from ...planner.plan import operators as plans
from ...planner.plan.evaluate import bind
from ...planner.plan.expressions import Call, Column, Expr, Literal, Ref, Subquery, SubqueryKind
from ...planner.plan.lookup import key_lookup
from ...planner.plan.properties import can_fail, children, free_columns, is_volatile
from ...planner.plan.tree import memoized
from ...planner.templates import templated
from ...storage.disk import reporting
from ...storage.piece import Piece
from ...storage.table_view import StoredPiece
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from ...values.functions import builtin
from ...values.functions.conditionals import check_single
from ...values.sizes import out_of_memory, too_long
from . import ctes, interpreter
from . import execution as limits
from .aggregate import aggregate
from .compute import Compute, Keep
from .execution import WHOLE, Demand, Part, PlanExecution, Rows, Stream
from .hash_join import hash_join
from .lateral_join import lateral_join
from .limit import limit
from .measure import Counting, measured
from .pipeline import Pipeline
from .profile import Profile
from .project_set import project_set
from .runtime import Runtime
from .scan import ScanSource
from .set_operation import set_operation, union
from .short_paths import found_by, short_path
from .sort import sort
from .streams import as_pipelines, batches_of, from_rows, is_at_hand, rows_of
from .window import window
from .write import lock_rows, write

_LAZY = Demand(is_lazy=True)


def run(
    plan: plans.Plan, runtime: Runtime, profile: Profile | None = None
) -> Generator[pa.RecordBatch]:
    """The plan's rows, with its output columns by position. Closing the stream stops the work."""
    if profile is None and (path := short_path(plan)):
        yield from path(runtime)
        return
    root, parameters, budget = physical.physical(plan), runtime.parameters, runtime.budget
    if profile is None and _reads_much(root, runtime):
        template, constants = templated(plan)
        root, parameters = physical.physical(template), (*parameters, *constants)
    if _sets_the_seed(plan):
        runtime.environment.random.share()
    spill, check = partial(_temp_file_limit, runtime), runtime.environment.check_cancelled
    account = Account(Limits(budget.statement, budget.statements, budget.folder, spill, check))
    execution = _Executor(runtime, parameters, account, profile, _programs(root))
    try:
        with closing(batches_of(execution.open(root, _LAZY), root.output, execution)) as batches:
            for data in batches:
                yield from data.batches()
    except OutOfMemoryError as error:
        raise out_of_memory(error.args[0]) from None
    except TooLongError:
        raise too_long() from None
    except TooComplexError:
        message = "the statement has too many expressions to compile"
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, message) from None
    except SpillLimitError as error:
        message = f'temporary file size exceeds "temp_file_limit" ({error.args[0] // 1024}kB)'
        raise SqlError(SqlState.CONFIGURATION_LIMIT_EXCEEDED, message) from None
    except SpillFileError as error:
        with reporting("write a temporary file in", budget.folder or Path(tempfile.gettempdir())):
            raise error.args[0] from None
    finally:
        execution.close()


def _temp_file_limit(runtime: Runtime) -> int | None:
    kilobytes = int(runtime.environment.settings.in_base_unit("temp_file_limit"))
    return None if kilobytes < 0 else kilobytes * 1024


@memoized
def _sets_the_seed(node: plans.Plan | Expr) -> bool:
    if isinstance(node, Call) and node.function is builtin("setseed"):
        return True
    return any(_sets_the_seed(each) for each in children(node) if is_volatile(each))


@memoized
def _programs(_: plans.Plan) -> dict[Hashable, Any]:
    return {}


@dataclass(frozen=True, slots=True)
class _Executor(PlanExecution):
    def open(self, plan: plans.Plan, demand: Demand = WHOLE) -> Stream:
        operator = _OPERATORS[type(plan)]
        if self.profile is None:
            return operator(plan, self, demand)
        return measured(plan, self.profile, partial(operator, plan, self, demand))

    def reads_much(self, plan: plans.Plan) -> bool:
        return _reads_much(plan, self.runtime)

    def run_subquery(self, subquery: Subquery) -> Datum:
        plan, kind = subquery.plan, subquery.kind
        wanted = {SubqueryKind.EXISTS: 1, SubqueryKind.SCALAR: 2}.get(kind)
        demand = Demand(is_lazy=True, rows=wanted)
        with closing(rows_of(self.open(plan, demand), plan.output, self, demand)) as found:
            rows = list(islice(found, wanted))
        if kind is SubqueryKind.EXISTS:
            return bool(rows)
        if kind is SubqueryKind.SCALAR:
            return check_single(len(rows), rows[0][0] if rows else None)
        types = [plan.output[0].type] * len(rows)
        return bind(builtin("$array"), types, subquery.type, self.environment)(
            *(it[0] for it in rows)
        )


def _reads_much(plan: plans.Plan, runtime: Runtime) -> bool:
    pieces = (piece for table in _scanned_tables(plan) for piece in runtime.pieces(table))
    return sum(each.statistics.row_count for each in pieces) > limits.FEW_ROWS


@memoized
def _scanned_tables(plan: plans.Plan) -> Sequence[Table]:
    if isinstance(plan, plans.Scan):
        return [each for each in plan.relations if isinstance(each, Table)]
    inputs = () if isinstance(plan, physical.IndexScan) else plan.inputs
    return [table for each in inputs for table in _scanned_tables(each)]


def _pieces(node: plans.Scan, runtime: Runtime) -> Sequence[Piece]:
    return [piece for each in node.relations for piece in runtime.pieces(each)]


def _scan(node: plans.Scan, execution: PlanExecution, demand: Demand) -> Stream:
    scan = ScanSource(node.columns, node.attribute_ids, _pieces(node, execution.runtime), execution)
    offered = demand.filters if scan.count > limits.FEW_ROWS else ()
    filters = [make(scan, it) for it, make in offered if it in node.columns]
    return [Pipeline(scan, tuple(filter(None, filters)))]


def _path_scan(node: plans.PathScan, execution: PlanExecution, demand: Demand) -> Stream:
    runtime = execution.runtime
    if (
        (scan := _as_scan(node))
        and _reads_much(scan, runtime)
        and all(isinstance(each, StoredPiece) for each in _pieces(scan, runtime))
    ):
        return _scan(scan, execution, demand)
    return _project(node, execution, demand)


@memoized
def _as_scan(node: plans.PathScan) -> plans.Scan | None:
    if not isinstance(scan := node.input, plans.Scan):
        return None
    ids = dict((*zip(scan.columns, scan.attribute_ids, strict=True), *node.paths))
    return replace(scan, columns=node.output, attribute_ids=tuple(ids[it] for it in node.output))


def _index_scan(node: physical.IndexScan, execution: PlanExecution, demand: Demand) -> Stream:
    lookup = key_lookup(node)
    assert lookup is not None
    if any(isinstance(execution.outcome(each), SqlError) for each in lookup.values):
        return _filter(node, execution, demand)  # That raises the error if a row gets so far.
    found = found_by(lookup, [execution.value_of(it) for it in lookup.values], execution.runtime)
    scan = Pipeline(ScanSource(lookup.scan.columns, lookup.scan.attribute_ids, found, execution))
    return [scan if lookup.is_whole else _filtered(node, scan, execution)]


def _values(node: plans.Values, execution: PlanExecution, demand: Demand) -> Stream:
    def value(cell: Any) -> Datum:
        return cell.value if isinstance(cell, Literal) else execution.evaluator(cell)(())

    rows = ([value(each) for each in row] for row in node.rows)
    if demand.is_row_by_row:
        return from_rows(rows, node.output, execution, demand)
    return [Rows(rows, len(node.rows))]


def _filter(node: plans.Filter, execution: PlanExecution, demand: Demand) -> Stream:
    if not _is_decided_once(node):
        return (_filtered(node, part, execution) for part in execution.open(node.input, demand))
    return execution.open(node.input, demand) if execution.value_of(node.condition) else ()


@memoized
def _is_decided_once(node: plans.Filter) -> bool:
    condition = node.condition
    reads_no_row = free_columns(condition).isdisjoint(node.output)
    return reads_no_row and not is_volatile(condition) and not can_fail(condition)


def _filtered(node: plans.Filter, part: Part, execution: PlanExecution) -> Part:
    if is_at_hand(part):
        holds = execution.evaluator(node.condition, node.output)
        return Rows(filter(holds, rows_of([part], node.output, execution)), int(part.most))
    [pipeline] = (
        [part] if isinstance(part, Pipeline) else as_pipelines([part], node.output, execution)
    )
    is_on_scan = isinstance(node.input, plans.Scan | plans.PathScan)
    if (
        not is_on_scan
        or not isinstance(pipeline.source, ScanSource)
        or pipeline.source.columns != node.output
    ):
        return pipeline.then(Keep.of(node.condition))
    tested = pipeline.source.restrict(node.condition, execution)
    # A scan's own conditions go before the filters of joins.
    counts = [each for each in pipeline.links if isinstance(each, Counting)]
    filters = (each for each in pipeline.links if each not in counts)
    return Pipeline(pipeline.source).then(*counts, Keep.of(node.condition, tested), *filters)


def _project(node: plans.Project, execution: PlanExecution, demand: Demand) -> Stream:
    step, columns = _compute(node), node.input.output
    if demand.filters:
        passed = {
            it.column: it.expression.column
            for it in node.bindings
            if isinstance(it.expression, Ref)
        }
        demand = replace(
            demand, filters=[(passed[it], table) for it, table in demand.filters if it in passed]
        )
    if isinstance(node.input, plans.ProjectSet):
        demand = replace(demand, unread=_unread(node))
    for part in execution.open(node.input, demand):
        if isinstance(part, Pipeline) and step.sources is not None:
            yield part.then(step)
        elif is_at_hand(part):
            yield Rows(
                interpreter.project(node, rows_of([part], columns, execution), execution),
                int(part.most),
            )
        else:
            yield from (each.then(step) for each in as_pipelines([part], columns, execution))


@memoized
def _unread(node: plans.Project) -> frozenset[Column]:
    return frozenset(node.input.output).difference(*map(free_columns, node.expressions))


@memoized
def _compute(node: plans.Project) -> Compute:
    return Compute(node.bindings)


_OPERATORS: Mapping[type[plans.Plan], Callable[[Any, PlanExecution, Demand], Stream]] = {
    plans.Scan: _scan,
    physical.IndexScan: _index_scan,
    plans.Values: _values,
    plans.Filter: _filter,
    plans.Project: _project,
    plans.PathScan: _path_scan,
    plans.ProjectSet: project_set,
    physical.HashJoin: hash_join,
    physical.NestedLoop: hash_join,
    physical.LateralJoin: lateral_join,
    physical.HashAggregate: aggregate,
    physical.GroupAggregate: aggregate,
    plans.Window: window,
    plans.Sort: sort,
    physical.TopN: sort,
    plans.Limit: limit,
    plans.Union: union,
    plans.SetOperation: set_operation,
    plans.With: ctes.with_cte,
    plans.CteScan: ctes.cte_scan,
    plans.RecursiveUnion: ctes.recursive_union,
    plans.LockRows: lock_rows,
    plans.Write: write,
}
