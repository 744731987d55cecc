"""Turns a physical plan into the steps that EXPLAIN shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from ...catalog.objects import Index, Key, Table
from ...catalog.reader import CatalogReader
from .. import physical
from ..joins.estimates import Estimator
from ..parse import quote_identifier
from ..plan import operators as plans
from ..plan.alternatives import alternative_keys
from ..plan.expressions import TRUE, Expr, Ref, SortKey, Subquery, WindowCall
from ..plan.lookup import key_lookup
from ..plan.operators import JoinKind, Plan
from ..plan.properties import (
    children,
    conjunction,
    disjunction,
    free_columns,
    is_volatile,
    node_kinds,
    split_join_condition,
)
from ..plan.ranges import range_search
from .forecast import LOOKUP_COST, forecast
from .naming import PlanPrinter
from .options import ExplainOptions
from .steps import ExplainNode, Measurement, Value

Measure: TypeAlias = Callable[[Plan], Measurement]

_SHOW_FILTERS = ("Scan", "Join", "Loop", "Aggregate", "WindowAgg")
"""How the names end of the steps that can show the filter above them as their own."""


def describe(
    plan: Plan,
    catalog: CatalogReader,
    options: ExplainOptions,
    measure: Measure = lambda _: Measurement(),
) -> ExplainNode:
    root = physical.physical(plan)
    return Describer([root], catalog, options, measure).step(root)


class Describer:
    def __init__(
        self,
        roots: Sequence[Plan],
        catalog: CatalogReader,
        options: ExplainOptions,
        measure: Measure,
    ) -> None:
        self._catalog = catalog
        self._options = options
        self._measure = measure
        self._estimator = Estimator(roots[0], catalog)
        qualifies = options.verbose or sum(map(_count_relations, roots)) > 1
        self._printer = PlanPrinter(self._name_subplan, qualifies=qualifies)
        self._subplan_names: dict[int, str] = {}
        self._subplans: list[ExplainNode] = []
        """Those first seen in the expressions of the operator at hand."""
        self._recursions: set[int] = set()

    def step(self, plan: Plan) -> ExplainNode:
        around, self._subplans = self._subplans, []
        step = self._operator(plan).with_subplans(self._subplans)
        self._subplans = around
        return step

    def _operator(self, plan: Plan) -> ExplainNode:
        match plan:
            case plans.Scan():
                return self._scan(plan)
            case plans.Values():
                return self._values(plan)
            case plans.CteScan():
                return self._cte_scan(plan)
            case plans.Filter():
                return self._filter(plan)
            case plans.Project(input, bindings):
                below = self.step(input)
                return replace(self._absorbed(plan, below), output=self._printer.bind(bindings))
            case plans.ProjectSet():
                return self._project_set(plan)
            case plans.Join():
                return self._join(plan)
            case plans.Aggregate():
                return self._aggregate(plan)
            case plans.Window():
                return self._window(plan)
            case plans.Sort(input):
                return self._sort(plan, self.step(input))
            case plans.Limit():
                return self._limit(plan)
            case plans.Union() | plans.SetOperation() | plans.RecursiveUnion():
                return self._set_operation(plan)
            case plans.With(input, _, name, body):
                cte = self.step(body).serving_as("InitPlan", f"CTE {name}")
                return self.step(input).with_subplans([cte])
            case plans.Write():
                return self._write(plan)
            case plans.LockRows(input):
                return self._new("LockRows", plan, [self.step(input)])
            case _:
                raise AssertionError(f"no step for {type(plan).__name__}")

    def _new(self, node_type: str, plan: Plan, inputs: Sequence[ExplainNode] = ()) -> ExplainNode:
        sides = ["Member"] * len(inputs) if node_type == "Append" else ["Outer", "Inner"]
        return ExplainNode(
            node_type,
            forecast(plan, [each.forecast for each in inputs], self._estimator),
            self._measure(plan),
            tuple(map(self._printer.column, plan.output)),
            children=tuple(map(ExplainNode.serving_as, inputs, sides)),
        )

    def _absorbed(self, plan: Plan, below: ExplainNode) -> ExplainNode:
        """`below` doing the work of `plan` too, which has no step of its own."""
        ahead = forecast(plan, [below.forecast], self._estimator)
        measured = self._measure(plan)
        return replace(
            below, forecast=ahead, measurement=measured if measured.loops else below.measurement
        )

    def _name_subplan(self, subquery: Subquery) -> str:
        if id(subquery) not in self._subplan_names:
            is_repeated = bool(free_columns(subquery.plan)) or subquery.test is not None
            kind = "SubPlan" if is_repeated else "InitPlan"
            name = self._subplan_names[id(subquery)] = f"{kind} {len(self._subplan_names) + 1}"
            step = self.step(subquery.plan).serving_as(kind, name)
            self._subplans.append(step)
        return self._subplan_names[id(subquery)]

    def _on_relation(
        self, step: ExplainNode, verb: str, name: str, alias: str, schema_oid: int
    ) -> ExplainNode:
        schema = self._catalog.object(schema_oid) if self._options.verbose else None
        identity: dict[str, Value] = {**step.identity, "Relation Name": name}
        if schema:
            identity["Schema"] = schema.name
        title = _titled(verb, name, alias, schema and schema.name)
        return replace(step, title=title, identity={**identity, "Alias": alias})

    def _scan(self, scan: plans.Scan) -> ExplainNode:
        alias, relation = self._printer.relation(scan.alias, scan.columns), scan.relation
        source = relation.source if isinstance(relation, Table) else None
        step = self._new(node_type := "Foreign Scan" if source else "Seq Scan", scan)
        if source:
            read = tuple(it.name for it in relation.columns if it.id in scan.attribute_ids)
            details = {"Source": source.description, "Columns": ", ".join(read) or "none"}
            step = replace(step, details={**step.details, **details})
        if scan.others:
            names = tuple(each.name for each in scan.others)
            step = replace(step, details={**step.details, "Also Scans": names})
        if isinstance(view := self._catalog.object(relation.parent_oid), Table):
            relation = view  # It reads what is kept for an incremental view.
        return self._on_relation(step, node_type, relation.name, alias, relation.parent_oid)

    def _values(self, values: plans.Values) -> ExplainNode:
        if len(values.rows) > 1:
            alias = self._printer.relation("*VALUES*", values.columns)
            for cell in values.expressions if Subquery in node_kinds(values) else ():
                self._printer.show(cell)
            title = _titled("Values Scan", alias, alias)
            return replace(self._new("Values Scan", values), title=title, identity={"Alias": alias})
        if not values.rows:
            step = self._new("Result", values)
            empty = replace(step.forecast, rows=0, total_cost=0)
            return replace(step, forecast=empty, details={"One-Time Filter": "false"})
        self._printer.bind(map(plans.Binding, values.columns, values.rows[0]))
        return self._new("Result", values)

    def _cte_scan(self, scan: plans.CteScan) -> ExplainNode:
        alias = self._printer.relation(scan.alias, scan.columns)
        node_type = "WorkTable Scan" if scan.cte_id in self._recursions else "CTE Scan"
        return replace(
            self._new(node_type, scan),
            title=_titled(node_type, scan.name, alias),
            identity={"CTE Name": scan.name, "Alias": alias},
        )

    def _filter(self, plan: plans.Filter) -> ExplainNode:
        below = self.step(plan.input)
        condition = self._printer.show(plan.condition)
        if lookup := key_lookup(plan):
            return self._index_scan(self._absorbed(plan, below), lookup.key, condition)
        if free_columns(plan.condition).isdisjoint(plan.output) and not is_volatile(plan.condition):
            inputs = [] if plan.input == plans.ONE_ROW else [below]
            step = self._new("Result", plan, inputs)
            return replace(step, details={"One-Time Filter": condition})
        if below.node_type.endswith(_SHOW_FILTERS) and "Filter" not in below.details:
            step = self._absorbed(plan, below)
        else:
            alias = self._printer.relation("subquery", ())
            step = self._new("Subquery Scan", plan, [below])
            step = replace(
                step,
                title=_titled("Subquery Scan", alias, alias),
                identity={"Alias": alias},
                children=(below.serving_as("Subquery"),),
            )
        details = {**step.details, "Filter": condition}
        if self._options.analyze:
            removed = max(0, below.measurement.rows - step.measurement.rows)
            details["Rows Removed by Filter"] = round(removed)
        return replace(step, details=details)

    def _index_scan(self, scan: ExplainNode, key: Key, condition: str) -> ExplainNode:
        index = self._catalog.object(key.index_oid) or key
        verb = f"Index Scan using {quote_identifier(index.name)}"
        return replace(
            scan,
            node_type="Index Scan",
            title=(scan.title or "").replace("Seq Scan", verb, 1),
            forecast=replace(scan.forecast, total_cost=LOOKUP_COST),
            identity={"Scan Direction": "Forward", "Index Name": index.name, **scan.identity},
            details={"Index Cond": condition},
        )

    def _project_set(self, plan: plans.ProjectSet) -> ExplainNode:
        inputs = [] if plan.input == plans.ONE_ROW else [self.step(plan.input)]
        calls = [self._printer.show(each.call) for each in plan.calls]
        if inputs:
            for each, text in zip(plan.calls, calls, strict=True):
                if len(each.columns) == 1:
                    self._printer.define(each.columns[0], text)
            return self._new("ProjectSet", plan, inputs)
        name = plan.calls[0].call.function.name
        qualifier = next((each.qualifier for each in plan.output if each.qualifier), name)
        alias = self._printer.relation(qualifier, plan.output)
        return replace(
            self._new("Function Scan", plan),
            title=_titled("Function Scan", name, alias),
            identity={"Function Name": name, "Alias": alias},
            details={"Function Call": ", ".join(calls)} if self._options.verbose else {},
        )

    def _join(self, join: plans.Join) -> ExplainNode:
        streamed, held = self.step(join.left), self.step(join.right)
        keys, rest = split_join_condition(join)
        if isinstance(join, physical.LateralJoin):
            keys, rest = [], [join.condition]
        search = range_search(join) if join.searches else None
        alternatives = [disjunction(alternative_keys(join))] if join.has_alternatives else []
        conditions = {
            "Hash Cond": conjunction([*keys, *alternatives]),
            "Range Cond": conjunction(filter(None, [search.start, search.stop] if search else [])),
            "Join Filter": conjunction(rest),
        }
        details: dict[str, Value] = {
            key: self._printer.show(each) for key, each in conditions.items() if each != TRUE
        }
        if join.nearest:
            details["Nearest By"] = tuple(map(self._printer.sort_key, join.nearest))
        if keys:
            built = replace(held.forecast, startup_cost=held.forecast.total_cost)
            waited = replace(held.measurement, startup_time=held.measurement.total_time)
            held = ExplainNode(
                "Hash", built, waited, held.output, children=(held.serving_as("Outer"),)
            )
            held = replace(held, details=self._memory(join))
        else:
            details |= self._memory(join)
        node_type, method = ("Hash Join", "Hash") if keys else ("Nested Loop", "Nested Loop")
        return replace(
            self._new(node_type, join, [streamed, held]),
            title=node_type if join.kind is JoinKind.INNER else f"{method} {join.kind} Join",
            identity={"Join Type": join.kind.value},
            details=details,
        )

    def _aggregate(self, plan: plans.Aggregate) -> ExplainNode:
        below = self.step(plan.input)
        keys = self._printer.bind(plan.keys)
        self._printer.bind(plan.calls)
        details: dict[str, Value] = {}
        if plan.grouping_sets is not None:
            details["Grouping Sets"] = [
                {"Hash Keys" if each else "Group Keys": [[keys[at] for at in each]]}
                for each in plan.grouping_sets
            ]
        elif keys:
            details["Group Key"] = keys
        strategy, title = ("Hashed", "HashAggregate") if keys else ("Plain", "Aggregate")
        if keys and () in (plan.grouping_sets or ()):
            strategy, title = "Mixed", "MixedAggregate"
        if keys and isinstance(plan, physical.GroupAggregate):
            strategy, title = "Sorted", "GroupAggregate"
        details |= self._memory(plan)
        identity = {"Strategy": strategy, "Partial Mode": "Simple"}
        step = self._new("Aggregate", plan, [below])
        return replace(step, title=title, identity=identity, details=details)

    def _window(self, plan: plans.Window) -> ExplainNode:
        below = self.step(plan.input)
        keys = (*map(SortKey, plan.partition), *plan.order)
        if keys and not plan.reuses_sort:
            below = self._sort(plans.Sort(plan.input, keys), below)
        name = self._printer.window()
        for each, call in zip(plan.calls, plan.parts(WindowCall), strict=True):
            self._printer.define(each.column, self._printer.window_call(call, name))
        clauses = {
            "PARTITION BY": self._printer.listed(plan.partition),
            "ORDER BY": ", ".join(map(self._printer.sort_key, plan.order)),
        }
        definition = " ".join(f"{words} {text}" for words, text in clauses.items() if text)
        step = self._new("WindowAgg", plan, [below])
        if not step.measurement.loops:  # It ran in one pass with the window above.
            step = replace(step, measurement=below.measurement)
        details: dict[str, Value] = {"Window": f"{name} AS ({definition})"}
        if plan.limit is not None:
            rank = self._printer.column(plan.calls[0].column)
            details["Run Condition"] = f"({rank} <= {plan.limit})"
        return replace(step, details=details | self._memory(plan))

    def _sort(self, sort: plans.Sort, below: ExplainNode) -> ExplainNode:
        step = self._new("Sort", sort, [below])
        details: dict[str, Value] = {"Sort Key": tuple(map(self._printer.sort_key, sort.keys))}
        if not step.measurement.loops:  # It is a part of a window.
            return replace(step, details=details, measurement=below.measurement)
        method = "external radix sort" if step.measurement.spilled else "radix sort"
        if isinstance(sort, physical.TopN):
            details["Sort Method"] = "top-N heapsort"
        elif step.measurement.memory:
            details["Sort Method"] = method
        return replace(step, details=details | self._memory(sort))

    def _memory(self, plan: Plan) -> dict[str, Value]:
        """In kilobytes. Rows that were interpreted hold too little to count."""
        held = self._measure(plan)
        sizes = {"Peak Memory Usage": held.memory - held.spilled, "Disk Usage": held.spilled}
        return {name: -(-size // 1024) for name, size in sizes.items() if size}

    def _limit(self, limit: plans.Limit) -> ExplainNode:
        below = self.step(limit.input)
        for each in limit.expressions:
            self._printer.show(each)
        return self._new("Limit", limit, [below])

    def _set_operation(
        self, plan: plans.Union | plans.SetOperation | plans.RecursiveUnion
    ) -> ExplainNode:
        if isinstance(plan, plans.RecursiveUnion):
            self._recursions.add(plan.cte_id)
        inputs = [self.step(each) for each in plan.inputs]
        self._printer.bind(map(plans.Binding, plan.columns, map(Ref, plan.inputs[0].output)))
        match plan:
            case plans.Union():
                return self._new("Append", plan, inputs)
            case plans.RecursiveUnion():
                self._recursions.discard(plan.cte_id)
                return self._new("Recursive Union", plan, inputs)
            case plans.SetOperation():
                command = f"{plan.operator} All" if plan.keeps_duplicates else plan.operator.value
                identity = {"Strategy": "Hashed", "Command": command}
                step = self._new("SetOp", plan, inputs)
                return replace(step, title=f"HashSetOp {command}", identity=identity)

    def _write(self, write: plans.Write) -> ExplainNode:
        operation, table = write.operation.capitalize(), write.table
        step = self._new("ModifyTable", write, [self.step(write.input)])
        details: dict[str, Value] = {}
        if conflict := write.on_conflict:
            details["Conflict Resolution"] = "UPDATE" if conflict.updates else "NOTHING"
            indexes = map(self._catalog.object, conflict.arbiter_oids)
            if names := [each.name for each in indexes if isinstance(each, Index)]:
                details["Conflict Arbiter Indexes"] = names
        step = replace(step, identity={"Operation": operation}, details=details)
        return self._on_relation(step, operation, table.name, write.alias, table.parent_oid)


def _titled(verb: str, name: str, alias: str, schema: str | None = None) -> str:
    target = ".".join(map(quote_identifier, filter(None, [schema, name])))
    return f"{verb} on {target}" + ("" if alias == name else f" {quote_identifier(alias)}")


def _count_relations(node: Expr | Plan) -> int:
    is_relation = isinstance(node, plans.Scan | plans.CteScan | plans.ProjectSet)
    if isinstance(node, plans.Scan) and isinstance(getattr(node.relation, "origin", None), int):
        return 0  # It is a stage's output.
    return is_relation + sum(map(_count_relations, children(node)))
