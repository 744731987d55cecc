"""WITH. Each named query is validated once, on demand, so that they may stand in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from ...plan.expressions import Column, Ref, new_id
from ...plan.operators import CteScan, Filter, Plan, With
from ..context import Use
from ..dispatch import validate_rows
from ..names.namespaces import QueryNamespace, ScopeField, aliased
from ..names.scopes import CatalogScope, Scope, WithScope
from ..rows import OpenQuery, Target
from ..types.coercion import resolved
from .recursion import (
    Traversal,
    check_step,
    fitted_step,
    invalid_reference,
    recursive_union,
    refers_to,
    seed_and_step,
)


def with_common_tables(
    node: s.With | None, outer: Scope, body: Callable[[Scope], OpenQuery]
) -> OpenQuery:
    """The rows that `body` gives in the scope of a WITH clause."""
    if node is None:
        return body(outer)
    _check_clause(node, outer)
    scope = WithScope(outer)
    finished: list[WithQuery] = []
    tables = [WithQuery(each, scope, finished, node.recursive) for each in node.ctes]
    if node.recursive:
        scope.tables.update((each.node.name, each) for each in tables)
    for each in tables:
        each.validate()
        scope.tables[each.node.name] = each
    rows = body(scope).computed()
    plan = rows.source
    for each in reversed(finished):
        plan = each.around(plan)
    return replace(rows, source=plan)


def _check_clause(node: s.With, outer: Scope) -> None:
    names: set[str] = set()
    for each in node.ctes:
        if each.name in names:
            message = f'WITH query name "{each.name}" specified more than once'
            raise SqlError(SqlState.DUPLICATE_ALIAS, message, each.position)
        names.add(each.name)
        if not isinstance(each.query, s.Query) and not isinstance(outer, CatalogScope):
            message = "WITH clause containing a data-modifying statement must be at the top level"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, each.position)


class WithQuery:
    def __init__(
        self, node: s.Cte, scope: WithScope, finished: list[WithQuery], recursive: bool
    ) -> None:
        self.node = node
        self._scope = scope
        self._finished = finished
        self._may_recur = recursive
        self._id = new_id()
        self._started = False
        self._plan: Plan | None = None
        self._targets: Sequence[Target] = ()
        self._work_id: int | None = None
        """Set while the recursive term is read: there the name means the last round's rows."""
        self._traversal: Traversal | None = None
        self._references = 0
        self._uses: list[Use] = []
        """They count only if it is run."""

    def validate(self) -> None:
        if self._started:
            return
        self._started = True
        uses = self._scope.context.findings.uses
        earlier = len(uses)
        self._scope.open_tables.append(self.node.name)
        rows = self._recursive_rows() or self._plain_rows()
        self._scope.open_tables.pop()
        rows = self._named(rows)
        self._targets, self._plan = rows.targets, rows.plan(self._scope.context)
        self._uses, uses[earlier:] = uses[earlier:], []
        self._references = 0
        self._finished.append(self)

    def reference(self, node: s.TableRef) -> QueryNamespace:
        self.validate()
        if self._plan is None:
            self._check_self_reference(node)
        elif not isinstance(self.node.query, s.Query) and not self.node.query.returning:
            message = f'WITH query "{self.node.name}" does not have a RETURNING clause'
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, node.position)
        self._references += 1
        alias = node.alias.name if node.alias else self.node.name
        names = aliased([each.name for each in self._targets], node.alias)
        fields: list[ScopeField] = []
        columns: list[Column] = []
        for name, target in zip(names, self._targets, strict=True):
            columns.append(Column.new(name, target.expression.type, alias, target.collation))
            fields.append(ScopeField(name, Ref(columns[-1]), target.origin))
        positions = tuple(range(len(columns)))
        scan = CteScan(tuple(columns), self._work_id or self._id, self.node.name, positions, alias)
        if self._traversal is None:
            return QueryNamespace(alias, fields, scan)
        for each in fields[-len(self._traversal.added) :]:
            each.hidden = True
        goes_on = self._traversal.goes_on([each.expression for each in fields])
        return QueryNamespace(alias, fields, Filter(scan, goes_on) if goes_on else scan)

    def around(self, plan: Plan) -> Plan:
        assert self._plan
        if not self._references and isinstance(self.node.query, s.Query):
            return plan
        self._scope.context.findings.uses.extend(self._uses)
        return With(plan, self._id, self.node.name, self._plan, self.node.materialized is True)

    def _named(self, rows: OpenQuery) -> OpenQuery:
        """The CTE's columns, with the names and types that a reference to it sees."""
        given = self.node.columns
        if len(given) > len(rows.targets):
            raise SqlError(
                SqlState.INVALID_COLUMN_REFERENCE,
                f'WITH query "{self.node.name}" has {len(rows.targets)} columns available '
                f"but {len(given)} columns specified",
                self.node.position,
            )
        names = [*given, *(each.name for each in rows.targets[len(given) :])]
        targets = (
            Target(name, resolved(each.expression, self._scope.context), each.origin, each.original)
            for name, each in zip(names, rows.targets, strict=True)
        )
        return OpenQuery(rows.source, tuple(targets))

    def _plain_rows(self) -> OpenQuery:
        if self.node.search or self.node.cycle:
            raise SqlError(SqlState.SYNTAX_ERROR, "WITH query is not recursive", self.node.position)
        return validate_rows(self.node.query, self._scope)

    def _recursive_rows(self) -> OpenQuery | None:
        query = self.node.query
        if not (self._may_recur and isinstance(query, s.Query) and seed_and_step(query)):
            return None
        if not refers_to(query, self.node.name):
            return None
        return with_common_tables(query.with_, self._scope, lambda inner: self._union(query, inner))

    def _union(self, query: s.Query, scope: Scope) -> OpenQuery:
        terms = seed_and_step(query)
        assert terms
        context, seed = scope.context, self._named(validate_rows(terms[0], scope))
        if self.node.search or self.node.cycle:
            seed = seed.computed()
            self._traversal = Traversal(self.node, [each.name for each in seed.targets], scope)
        traversal = self._traversal
        whole_seed = traversal.seed(seed) if traversal else seed
        self._targets = whole_seed.targets
        work_id = self._work_id = new_id()
        step = validate_rows(traversal.carrying(terms[1]) if traversal else terms[1], scope)
        self._work_id = self._traversal = None
        step = step.computed()
        check_step(step.source, work_id, self.node)
        if traversal:
            own = len(step.targets) - len(traversal.added)
            fitted = fitted_step(
                self.node, seed, OpenQuery(step.source, step.targets[:own]), context
            )
            step = traversal.step(fitted, step.values[own:])
        else:
            step = fitted_step(self.node, seed, step, context)
        return recursive_union(self.node, work_id, whole_seed, step, context)

    def _check_self_reference(self, node: s.TableRef) -> None:
        name, query = self.node.name, self.node.query
        if self._scope.open_tables[-1] != name:
            raise unsupported("mutual recursion between WITH items", self.node.position)
        if not isinstance(query, s.Query):
            problem = "must not contain data-modifying statements"
        elif not seed_and_step(query):
            problem = "does not have the form non-recursive-term UNION [ALL] recursive-term"
        elif self._work_id is None:
            raise invalid_reference(name, "within its non-recursive term").at(node.position)
        elif self._references:
            raise invalid_reference(name, "more than once").at(node.position)
        else:
            return
        message = f'recursive query "{name}" {problem}'
        raise SqlError(SqlState.INVALID_RECURSION, message, self.node.position)
