"""The incremental views that would answer some queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from ...catalog.objects import Attribute, Table
from ...values.errors import SqlError, SqlState
from ...values.types import TIMESTAMP, TIMESTAMPTZ
from ..deparse.names import relation_name
from ..explain.expressions import Printer
from ..facts import Facts
from ..parse import parse, quote_identifier
from ..parse import syntax as s
from ..plan.expressions import AggregateCall, Column, Compare, Expr, Parameter, Predicate, Ref
from ..plan.operators import Aggregate, Plan, Scan, new_scratch_oid
from ..plan.properties import free_columns, node_kinds
from ..plan.tree import descendants
from ..rules.declare import Rewritten
from ..rules.driver import Repeat, Whole, run_passes
from ..rules.inline_ctes import inline_ctes
from ..rules.prune_columns import prune_columns
from ..validate import validate
from .answer_from_views import answer_from_views
from .definition import Layer
from .eligibility import require_eligible, terms
from .matching import AggregateBlock, MismatchError, answer
from .states import GroupStates


@dataclass(frozen=True, slots=True)
class Candidate:
    query: str
    table_rows: int
    """Of its largest table."""
    answers: tuple[int, ...]
    """The positions of the queries."""


@dataclass(frozen=True, slots=True)
class _Draft:
    """The parts of a view's query, as SQL."""

    source: str
    keys: frozenset[str]
    calls: frozenset[str]

    @property
    def query(self) -> str:
        keys = [f"{each} AS key_{at}" for at, each in enumerate(sorted(self.keys), 1)]
        calls = [f"{each} AS value_{at}" for at, each in enumerate(sorted(self.calls), 1)]
        positions = ", ".join(str(at + 1) for at in range(len(keys)))
        columns = ",\n    ".join([*keys, *calls])
        return f"SELECT {columns}\n{self.source}" + (f"\nGROUP BY {positions}" if keys else "")


def candidates(plans: Sequence[Plan], facts: Facts) -> Iterator[Candidate]:
    """A view for each aggregate that none answers yet, and one for all on the same tables."""
    blocks = [(at, block) for at, plan in enumerate(plans) for block in _blocks(plan, facts)]
    by_source: defaultdict[str, list[_Draft]] = defaultdict(list)
    for _, block in blocks:
        if draft := _draft(block, facts):
            by_source[draft.source].append(draft)
    for source, drafts in by_source.items():
        keys = frozenset(key for each in drafts for key in each.keys)
        whole = _Draft(source, keys, frozenset(call for each in drafts for call in each.calls))
        for draft in dict.fromkeys([whole, *drafts]):
            facts.environment.check_cancelled()
            try:
                layer = _layer(draft.query, facts)
            except SqlError as error:
                if error.state is SqlState.QUERY_CANCELED:
                    raise
                continue
            if answered := {at for at, block in blocks if _answers(layer, block, facts)}:
                rows = max(facts.catalog.statistics(each).row_count for each in layer.reads)
                yield Candidate(draft.query, rows, tuple(sorted(answered)))


def _blocks(plan: Plan, facts: Facts) -> Iterator[AggregateBlock]:
    passes = Repeat((inline_ctes,)), Whole((prune_columns,))
    for each in terms(run_passes(passes, plan, facts, frozenset()).plan):
        is_free_standing = isinstance(each, Aggregate) and not free_columns(each)
        if is_free_standing and not isinstance(answer_from_views.apply(each, facts), Rewritten):
            yield AggregateBlock.of(cast(Aggregate, each), facts)


class _Names(Printer):
    def __init__(self, scans: Iterable[Scan]) -> None:
        self._names = {
            column: f"{quote_identifier(table.name)}.{quote_identifier(table.column(id).name)}"
            for scan in scans
            if isinstance(table := scan.relation, Table)
            for column, id in zip(scan.columns, scan.attribute_ids, strict=True)
        }

    def column(self, column: Column) -> str:
        return self._names.get(column, "NULL")


def _draft(block: AggregateBlock, facts: Facts) -> _Draft | None:
    """It has the joins of the block. What the other conditions test becomes a key."""
    scans = [it for it in block.inputs if isinstance(it, Scan) and isinstance(it.relation, Table)]
    if len(scans) < len(block.inputs) or block.outer:
        return None
    show = _Names(scans).show
    joins: list[str] = []
    tested: list[Expr] = []
    for each in block.conditions:
        read = sum(not free_columns(each).isdisjoint(scan.columns) for scan in scans)
        if read > 1 and isinstance(each, Compare) and Parameter not in node_kinds(each):
            is_turned = show(each.left) > show(each.right)
            joins.append(
                show(Compare(each.operator.mirrored, each.right, each.left) if is_turned else each)
            )
        else:
            tested += _operands(each)
    calls = {"count(*)"}
    for each in block.node.calls:
        call = cast(AggregateCall, each.expression)
        tested += _operands(call.filter) if call.filter else []
        calls.add(show(AggregateCall(call.function, call.arguments, call.type, call.distinct)))
    keys = {show(each.expression) for each in block.node.keys if free_columns(each.expression)}
    for each in tested:
        is_moment = isinstance(each, Ref) and each.type.is_a(TIMESTAMP, TIMESTAMPTZ)
        keys.add(f"date_trunc('day'::text, {show(each)})" if is_moment else show(each))
    tables = ", ".join(sorted(relation_name(each.relation, facts.catalog) for each in scans))
    where = f"\nWHERE {' AND '.join(sorted(joins))}" if joins else ""
    return _Draft(f"FROM {tables}{where}", frozenset(keys), frozenset(calls))


def _operands(condition: Expr) -> list[Expr]:
    """The values of a row that decide it, whatever they are compared with."""
    if not free_columns(condition):
        return []
    if isinstance(condition, Predicate) or Parameter in node_kinds(condition):
        return [operand for each in condition.parts(Expr) for operand in _operands(each)]
    return [condition]


def _layer(query: str, facts: Facts) -> Layer:
    """What would be kept for the query. Raises if it is not one that a view can have."""
    command = cast(s.Query, parse(query)[0].command)
    plan = validate(command, facts.catalog, facts.environment).plan
    plan = run_passes([Whole((prune_columns,))], plan, facts, frozenset()).plan
    require_eligible(plan)
    states = GroupStates.of(next(it for it in descendants(plan, Plan) if isinstance(it, Aggregate)))
    output = enumerate(states.node.output, 1)
    columns = tuple(Attribute(id, each.name, each.type) for id, each in output)
    table = Table(oid=new_scratch_oid(), name="", columns=columns, last_column_id=len(columns))
    return Layer(table, states.node, is_incremental=True, states=states)


def _answers(layer: Layer, block: AggregateBlock, facts: Facts) -> bool:
    with suppress(MismatchError):
        answer(block, layer, "", facts)
        return True
    return False
