"""Cuts the query of an incremental view into layers, whose rows are stored.

Each aggregate, window, limit and set operation becomes a layer, and what is above it reads the
layer's table. So no change needs their old rows computed again, which ties and rounding could
make differ. The last layer is the view itself.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TypeAlias, cast

from ...catalog.objects import Attribute, Table
from ...catalog.reader import CatalogReader, KeptView
from ...values.environment import DetachedEnvironment
from ...values.errors import SqlError, SqlState
from ...values.settings import Settings
from ...values.types import INT8
from ..facts import Facts
from ..plan.build import filtered
from ..plan.copy import renew
from ..plan.expressions import (
    AggregateCall,
    Column,
    Expr,
    Literal,
    Not,
    Ref,
    Subquery,
    SubqueryKind,
)
from ..plan.operators import (
    Aggregate,
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    RecursiveUnion,
    Scan,
    SetOperation,
    Sort,
    Union,
    Window,
    With,
)
from ..plan.properties import (
    can_fail,
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    ignores_order,
    map_children,
    node_kinds,
)
from ..rules.build import renamed
from ..rules.cte_scans import map_scans
from ..rules.driver import Repeat, Whole, run_passes
from ..rules.prune_columns import prune_columns
from ..rules.push_filters import push_filters
from ..validate import Access, read_query
from .eligibility import require_eligible, terms
from .states import EXTREMES, GroupStates, combines, from_finest_groups, is_plain

LayerTables: TypeAlias = Callable[[tuple[Attribute, ...]], Table]
"""Gives the table of the next layer, which has these columns."""

_STORED = (Aggregate, Window, Limit, SetOperation, With, RecursiveUnion)
_REMEMBERED = 256
_NO_OFFSET = Literal(0, INT8)


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    table: Table
    plan: Plan
    """Gives the table's rows, from tables and earlier layers."""
    is_incremental: bool
    """If not, any change of what it reads has it computed anew."""
    keys: tuple[tuple[Expr, ...], ...] = ()
    """If given, `plan` is a projection of an operator, and these are for each input of that.
    A row of the table starts with their values, and depends only on the input rows with those."""
    states: GroupStates | None = None
    plans: dict[Hashable, object] = field(default_factory=dict[Hashable, object])
    """Those that have been made to keep it."""

    @property
    def reads(self) -> set[int]:
        return {each.relation.oid for each in terms(self.plan) if isinstance(each, Scan)}


@dataclass(frozen=True, slots=True)
class ViewDefinition:
    layers: tuple[Layer, ...]
    settings: Settings
    accesses: tuple[Access, ...]


_definitions: dict[tuple[int, int], ViewDefinition] = {}


def definition_of(kept: KeptView, catalog: CatalogReader) -> ViewDefinition:
    key = kept.catalog_version, kept.view.oid
    if known := _definitions.get(key):
        return known
    tables = iter(kept.layers)

    def stored(columns: tuple[Attribute, ...]) -> Table:
        table = next(tables, None)
        if table is None or _layout(table.columns) != _layout(columns):
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'what is stored for "{kept.view.name}" does not fit its query',
                hint="Drop the view and create it again.",
            )
        return table

    definition = define(kept.view, catalog, stored)
    if len(_definitions) >= _REMEMBERED:
        _definitions.clear()
    return _definitions.setdefault(key, definition)


def _layout(columns: tuple[Attribute, ...]) -> list[int]:
    return [each.type.oid for each in columns]


def define(view: Table, catalog: CatalogReader, tables: LayerTables) -> ViewDefinition:
    assert view.query is not None
    settings = Settings(dict(view.fixed_settings or ()))
    facts = Facts(catalog, DetachedEnvironment(settings))
    validated = read_query(view.query, catalog, facts.environment, with_policies=False)
    plan = cast(Plan, _flattened(validated.plan))
    passes = Whole((prune_columns,)), Repeat((push_filters,)), Whole((prune_columns,))
    plan = run_passes(passes, plan, facts, frozenset()).plan
    require_eligible(plan)
    cutter = _Cutter(tables)
    top = cast(Plan, cutter.cut(_simplified(plan)))
    last = Layer(view, top, _is_repeatable(top))
    return ViewDefinition((*cutter.layers, last), settings, validated.accesses)


def _flattened(node: Expr | Plan) -> Expr | Plan:
    """Without barriers and CTEs, recursive ones aside, and with no constraint to rely on.

    The rows of a change, joined to those of another moment, keep none.
    """
    match node := map_children(node, _flattened):
        case Scan(relation=Table(query=None) as table):
            return replace(node, relation=replace(table, keys=(), checks=(), foreign_keys=()))
        case Limit(is_barrier=True):
            return node.input
        case Union() if scans_of(node):
            # This keeps filters out of it, so that it stays like that of a query.
            return Limit(node, None, _NO_OFFSET)
        case With(input, id, _, body) if not isinstance(body, RecursiveUnion):

            def copied(scan: CteScan) -> Plan:
                copy = renew(body)
                return renamed(copy, (copy.output[at] for at in scan.positions), scan.columns)

            return map_scans(id, input, copied)
        case _:
            return node


def _simplified(node: Expr | Plan) -> Expr | Plan:
    """Rewrites a plan into forms through which changes are cheaper to follow."""
    match node := map_children(node, _simplified):
        case Limit(input, None, offset) if offset is _NO_OFFSET:
            return input
        case Aggregate(grouping_sets=tuple()):
            return from_finest_groups(node) or node
        case Filter(input, condition) if has_subquery(condition) and not can_fail(condition):
            rest: list[Expr] = []
            for each in conjuncts(condition):
                if joined := _semi_join(input, each):
                    input = joined
                else:
                    rest.append(each)
            return filtered(input, rest)
        case _:
            return node


def _semi_join(rows: Plan, condition: Expr) -> Plan | None:
    """The rows that meet an IN, EXISTS or NOT EXISTS whose only correlation is in its WHERE."""
    match condition:
        case Subquery(SubqueryKind.ANY, plan, _, Expr() as test):
            kind, tests = JoinKind.SEMI, [test]
        case Subquery(SubqueryKind.EXISTS, plan) | Not(Subquery(SubqueryKind.EXISTS, plan)):
            kind = JoinKind.ANTI if isinstance(condition, Not) else JoinKind.SEMI
            while isinstance(plan, Project):
                plan = plan.input
            tests = conjuncts(plan.condition) if isinstance(plan, Filter) else []
            plan = plan.input if isinstance(plan, Filter) else plan
        case _:
            return None
    if free_columns(plan) or any(map(has_subquery, tests)):
        return None
    return Join(kind, rows, plan, conjunction(tests))


class _Cutter:
    def __init__(self, tables: LayerTables) -> None:
        self._tables = tables
        self.layers: list[Layer] = []

    def cut(self, node: Expr | Plan) -> Expr | Plan:
        if isinstance(node, Plan) and free_columns(node):
            return node
        if not isinstance(node, _STORED):
            return map_children(node, self.cut)
        if isinstance(node, With | RecursiveUnion) or _needs_input_order(node):
            return self._stored(node, None)
        node = map_children(node, self.cut)
        is_followed = not any(map(has_subquery, node.expressions)) and all(
            map(_is_repeatable, node.inputs)
        )
        if isinstance(node, Aggregate) and node.grouping_sets is None:
            states = GroupStates.of(node)
            keys = (tuple(each.expression for each in node.keys),)
            plan = Project(states.node, tuple(map(Binding.passing, states.node.output)))
            scan = self._scan(plan, is_followed, keys, states)
            return Project(scan, states.results)
        return self._stored(node, _partitioning(node) if is_followed else None)

    def _stored(
        self, node: Plan, by: tuple[tuple[Expr, ...], tuple[tuple[Expr, ...], ...]] | None
    ) -> Plan:
        leading, keys = by or ((), ())
        passed = tuple(map(Binding.passing, node.output))
        first = tuple(Binding(Column.new("key", each.type), each) for each in leading)
        return Project(self._scan(Project(node, first + passed), bool(leading), keys), passed)

    def _scan(
        self,
        plan: Plan,
        is_incremental: bool,
        keys: tuple[tuple[Expr, ...], ...],
        states: GroupStates | None = None,
    ) -> Scan:
        output = plan.output
        table = self._tables(
            tuple(Attribute(id, it.name, it.type) for id, it in enumerate(output, 1))
        )
        self.layers.append(Layer(table, plan, is_incremental, keys, states))
        return scan_of(table, output)


def scan_of(table: Table, columns: tuple[Column, ...] | None = None) -> Scan:
    columns = columns or tuple(Column.new(each.name, each.type) for each in table.columns)
    return Scan(columns, table, tuple(each.id for each in table.columns), table.name)


def scans_of(plan: Plan) -> tuple[Scan, ...]:
    """A table's scans: several if it has partitions or children, and none for other plans."""
    parts = plan.branches if isinstance(plan, Union) else (plan,)
    scans = tuple(each for each in parts if isinstance(each, Scan))
    return scans if len(scans) == len(parts) else ()


def _partitioning(node: Plan) -> tuple[tuple[Expr, ...], tuple[tuple[Expr, ...], ...]] | None:
    """What splits the operator's work into separate parts: over its output, and over each input."""
    match node:
        case Window(partition=keys):
            return keys, (keys,)
        case Aggregate(grouping_sets=tuple(sets)):
            common = [it for at, it in enumerate(node.keys) if all(at in each for each in sets)]
            return tuple(Ref(it.column) for it in common), (tuple(it.expression for it in common),)
        case SetOperation():
            output, *inputs = (tuple(map(Ref, each.output)) for each in (node, *node.inputs))
            return output, tuple(inputs)
        case _:
            return None


def _needs_input_order(node: Plan) -> bool:
    """Whether its rows may rest on a sort further down, which a stored layer would not keep."""
    match node:
        case Aggregate(calls=calls):
            needs = not all(
                ignores_order(it.expression) or cast(AggregateCall, it.expression).order
                for it in calls
            )
        case Window(order=order):
            needs = not order
        case Limit(input=below):
            while isinstance(below, Project | Filter):
                below = below.input
            needs = not isinstance(below, Sort)
        case _:
            needs = False
    return needs and Sort in node_kinds(node)


def _is_repeatable(plan: Plan) -> bool:
    """Whether computing it twice gives identical rows. Only correlated parts can prevent that."""
    for each in terms(plan):
        match each:
            case Aggregate(keys=keys):
                if not all(is_plain(it.column.type) for it in keys):
                    return False
            case AggregateCall(function, arguments):
                is_tied = function.name in EXTREMES and not is_plain(arguments[0].type)
                if is_tied or not (combines(each) or function.name == "count"):
                    return False
            case Subquery(SubqueryKind.ARRAY):
                return False
            case _:
                if isinstance(each, _STORED):
                    return False
    return True
