"""Has scans read the values in jsonb documents that a query asks for, and not the documents."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial, reduce

from ...catalog.objects import Table
from ...values.datum import Array
from ...values.functions import builtin, overloads
from ...values.json.key_paths import KeyPath, Keys, is_scalar, is_short, leaves
from ...values.json.parts import JsonType, as_text, index_in, shape_of
from ...values.types import JSONB, NUMERIC, TEXT, array_of
from ..facts import Facts
from ..plan import operators as plans
from ..plan.expressions import Call, Cast, Column, Compare, Comparison, Expr, Literal, Ref, Subquery
from ..plan.lookup import key_lookup
from ..plan.operators import Binding, Plan
from ..plan.properties import (
    children,
    conjunction,
    conjuncts,
    free_columns,
    map_children,
    substitute,
)
from ..plan.tree import memoized
from .build import definitions, restored
from .declare import rule

_MOST_TESTS = 8
_PASSING = (plans.Filter, plans.Join, plans.Sort, plans.Limit, plans.Window, plans.ProjectSet)


@dataclass(frozen=True, slots=True)
class _Path:
    document: Column
    keys: Keys
    shape: JsonType | None = None


@rule(Plan)
def read_json_paths(plan: Plan, facts: Facts) -> Plan | None:
    """Read `document ->> 'key'` and its kin as columns of the scan, which segments may have stored.

    With constant keys they cannot fail and are NULL for NULL, so they can move below any filter and
    outer join. A filter `document @> '{"a": "x"}'` holds just if the value at `a` is that string.
    """
    new = _Rewriter().exactly(plan)
    return None if new == plan else new


@memoized
def _scans_documents(node: Expr | Plan) -> bool:
    if isinstance(node, plans.Scan):
        return bool(_documents(node))
    return any(map(_scans_documents, children(node)))


@memoized
def _documents(plan: Plan) -> frozenset[Column]:
    """The columns that are a stored jsonb column, or a part of one by constant keys."""
    match plan:
        case plans.Scan(columns, Table(source=None)):
            return frozenset(each for each in columns if each.type.is_a(JSONB))
        case plans.Filter() if key_lookup(plan):
            return frozenset()
        case plans.Project(input, bindings):
            parts = (
                (it.column, _part_of(it.expression))
                for it in bindings
                if it.column.type.is_a(JSONB)
            )
            return frozenset(
                it for it, part in parts if part and part.document in _documents(input)
            )
        case plans.Union(columns, branches):
            pairs = ((it, zip(columns, it.output, strict=True)) for it in branches)
            return frozenset(
                column for it, own in pairs for column, source in own if source in _documents(it)
            )
        case _ if isinstance(plan, _PASSING):
            return frozenset[Column]().union(*map(_documents, plan.inputs)) & set(plan.output)
        case _:
            return frozenset()


@dataclass(frozen=True, slots=True)
class _Rewriter:
    _subqueries: dict[int, Expr] = field(default_factory=dict[int, Expr])

    def exactly(self, plan: Plan) -> Plan:
        new = self._giving(plan, frozenset(plan.output), {})
        return new if new.output == plan.output else restored(new, plan.output, {})

    def _giving(self, plan: Plan, needed: frozenset[Column], asked: Mapping[_Path, Column]) -> Plan:
        """`plan` with the paths that are `asked`, and without the documents that only gave them."""
        if not _scans_documents(plan) or _is_rechecked(plan):
            return plan
        if isinstance(plan, plans.Scan):
            return _scan(plan, needed, asked) if asked else plan
        if isinstance(plan, plans.Filter) and key_lookup(plan):
            return plan
        if isinstance(plan, plans.Union) and asked:
            plan = _union(plan, needed, asked)
        if not isinstance(plan, (*_PASSING, plans.Project, plans.Aggregate)):
            return plan.map_parts(Plan, self.exactly)
        documents, paths = frozenset[Column]().union(*map(_documents, plan.inputs)), dict(asked)
        if isinstance(plan, plans.Project):
            plan, paths = _project(plan, needed, asked), {}
        elif isinstance(plan, plans.Filter):
            old = conjuncts(plan.condition)
            new = [_as_equalities(each, documents) for each in old]
            plan = plan if new == old else replace(plan, condition=conjunction(new))
        plan = plan.map_parts(Expr, partial(self._reading, documents, paths))
        needed = needed if isinstance(plan, _PASSING) else frozenset()
        needed = needed.union(*map(free_columns, children(plan)))

        def rewritten(input: Plan) -> Plan:
            own = {path: it for path, it in paths.items() if path.document in _documents(input)}
            return self._giving(input, needed, own)

        return plan.map_parts(Plan, rewritten)

    def _reading(
        self, documents: frozenset[Column], paths: dict[_Path, Column], node: Expr
    ) -> Expr:
        """`node` with a column for each path into `documents`, which is added to `paths`."""
        if isinstance(node, Subquery):
            if id(node) not in self._subqueries:  # One that stands in two places must stay one.
                self._subqueries[id(node)] = node.map_parts(Plan, self.exactly)
            return self._subqueries[id(node)]
        if (path := _path_of(node)) and path.document in documents and is_short(path.keys):
            return Ref(paths.setdefault(path, Column.new(path.keys[-1], TEXT)))
        return map_children(
            node, lambda it: self._reading(documents, paths, it) if isinstance(it, Expr) else it
        )


def _is_rechecked(plan: Plan) -> bool:
    return isinstance(plan, plans.Write | plans.LockRows) and plan.recheck is not None


def _project(
    plan: plans.Project, needed: frozenset[Column], asked: Mapping[_Path, Column]
) -> plans.Project:
    unneeded, defined = _documents(plan) - needed, definitions(plan)
    kept = (each for each in plan.bindings if each.column not in unneeded)
    added = (Binding(it, substitute(_spelled(path), defined)) for path, it in asked.items())
    return plans.Project(plan.input, (*kept, *added))


def _union(plan: plans.Union, needed: frozenset[Column], asked: Mapping[_Path, Column]) -> Plan:
    """Each branch computes the paths."""
    kept = [each for each in plan.columns if each in needed]

    def computing(branch: Plan) -> Plan:
        own = dict(zip(plan.columns, branch.output, strict=True))
        values: list[Expr] = [Ref(own[it]) for it in kept]
        values += (_spelled(replace(path, document=own[path.document])) for path in asked)
        columns = (each.renewed() for each in (*kept, *asked.values()))
        return plans.Project(branch, tuple(map(Binding, columns, values)))

    return plans.Union((*kept, *asked.values()), tuple(map(computing, plan.branches)))


def _scan(scan: plans.Scan, needed: frozenset[Column], asked: Mapping[_Path, Column]) -> Plan:
    ids = dict(zip(scan.columns, scan.attribute_ids, strict=True))
    passed = [each for each in scan.columns if each in needed]
    added = [Binding(it, _spelled(path)) for path, it in asked.items()]
    paths = ((it, KeyPath(ids[at.document], at.keys, at.shape).id) for at, it in asked.items())
    return plans.PathScan(scan, (*map(Binding.passing, passed), *added), tuple(paths))


def _path_of(node: Expr) -> _Path | None:
    """The path whose text `node` is."""
    match node:
        case Call(function, (operand, Literal(str(shape)))) if function is builtin("$text_if"):
            return (path := _part_of(operand)) and replace(path, shape=JsonType(shape))
        case Call() if node.type.is_a(TEXT):
            return _part_of(node)
        case _:
            return None


def _part_of(node: Expr) -> _Path | None:
    """The path that leads to the value that `node` is, as jsonb or as text."""
    if isinstance(node, Ref):
        return _Path(node.column, ())
    if not isinstance(node, Call) or (keys := _keys_of(node)) is None:
        return None
    return (path := _part_of(node.arguments[0])) and replace(path, keys=(*path.keys, *keys))


def _keys_of(call: Call) -> Keys | None:
    """The keys by which a call goes into its first argument, if constant and no array index."""
    name, rest = call.function.name, call.arguments[1:]
    values = [each.value if isinstance(each, Literal) else None for each in rest]
    if name in ("->", "->>") and call.function is builtin(name, JSONB, TEXT):
        return (values[0],) if isinstance(values[0], str) else None
    if name in ("#>", "#>>") and call.function is builtin(name, JSONB, array_of(TEXT)):
        values = list(values[0].elements) if isinstance(values[0], Array) else []
    elif not name.startswith("jsonb_extract_path") or call.function not in overloads(name):
        return None
    keys = tuple(each for each in values if isinstance(each, str) and index_in(each) is None)
    return keys if keys and len(keys) == len(values) else None


def _spelled(path: _Path) -> Expr:
    def step(operand: Expr, key: str, name: str = "->") -> Expr:
        function = builtin(name, JSONB, TEXT)
        return Call(function, (operand, Literal(key, TEXT)), function.result)

    parent: Expr = reduce(step, path.keys[:-1], Ref(path.document))
    if path.shape is None:
        return step(parent, path.keys[-1], "->>")
    arguments = step(parent, path.keys[-1]), Literal(path.shape.value, TEXT)
    return Call(builtin("$text_if"), arguments, TEXT)


def _as_equalities(condition: Expr, documents: frozenset[Column]) -> Expr:
    """A condition that is true for the same rows, but may be NULL where this one is false."""
    match condition:
        case Call(function, (operand, Literal(str(sought)))) if function is builtin(
            "@>", JSONB, JSONB
        ):
            start, found = _part_of(operand), list(leaves(sought))
        case _:
            return condition
    if not start or start.document not in documents or len(found) > _MOST_TESTS:
        return condition
    tests: list[Expr] = []
    for keys, value in found:
        path = _Path(start.document, (*start.keys, *keys), shape_of(value))
        if not (keys and is_scalar(value) and is_short(path.keys)):
            return condition
        if path.shape is JsonType.NUMBER:
            operands = Cast(_spelled(path), NUMERIC), Literal(Decimal(value), NUMERIC)
        else:
            operands = _spelled(path), Literal(as_text(value), TEXT)
        tests.append(Compare(Comparison.EQ, *operands))
    return conjunction(tests)
