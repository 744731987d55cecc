"""FROM: its items, what each can see of those before it, and joins."""

from collections.abc import Sequence
from dataclasses import replace

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import TRUE, Cast, Coalesce, Comparison, Expr
from ...plan.operators import ONE_ROW, Join, JoinKind, Plan
from ...plan.properties import conjunction
from ..context import Context
from ..dispatch import validate_rows
from ..expressions.operators import compare
from ..expressions.predicates import condition
from ..names.clauses import Clause
from ..names.lookup import check_distinct_names
from ..names.namespaces import (
    NO_ORIGIN,
    JoinNamespace,
    Namespace,
    ScopeField,
    SourceNamespace,
    aliased,
)
from ..names.scopes import LateralScope, SelectScope
from ..types.common import unify
from .files import file_call, file_namespace
from .functions import function_namespace
from .json_tables import json_table_namespace
from .locking import locking_of
from .relations import query_namespace, relation_namespace


def from_clause(
    items: Sequence[s.FromItem], select: SelectScope, target: Namespace | None = None
) -> list[SourceNamespace]:
    """`target` is the table that the statement changes."""
    scope = LateralScope(select).after(target, barred=True) if target else LateralScope(select)
    sources: list[SourceNamespace] = []
    for item in items:
        source = _item(item, scope)
        check_distinct_names(scope.visible, source)
        sources.append(source)
        scope = scope.after(source)
    return sources


def cross_product(sources: Sequence[SourceNamespace]) -> Plan:
    plan = sources[0].plan() if sources else ONE_ROW
    for each in sources[1:]:
        plan = Join(JoinKind.INNER, plan, each.plan())
    return plan


def _item(node: s.FromItem, scope: LateralScope) -> SourceNamespace:
    select = scope.select
    match node:
        case s.TableRef():
            try:
                return select.add(relation_namespace(node, select))
            except SqlError as error:
                raise error.at(node.position) from None
        case s.SubqueryRef(query, alias, lateral):
            if locking := locking_of(alias and alias.name, select):
                query = replace(query, locking=query.locking + locking)
            rows = validate_rows(query, scope if lateral else LateralScope(select))
            return select.add(query_namespace(rows, alias, select.context))
        case s.FunctionRef() if call := file_call(node):
            return select.add(file_namespace(node, call, select.context))
        case s.FunctionRef():
            return select.add(function_namespace(node, scope.within(Clause.FROM_FUNCTION)))
        case s.JsonTable():
            return select.add(json_table_namespace(node, scope.within(Clause.FROM_FUNCTION)))
        case s.Join():
            return select.add(_join(node, scope))


def _join(node: s.Join, scope: LateralScope) -> JoinNamespace:
    kind = JoinKind[node.kind.name]
    left = _item(node.left, scope)
    right = _item(node.right, scope.after(left, barred=kind in (JoinKind.RIGHT, JoinKind.FULL)))
    check_distinct_names([left], right)
    pairs = _common_columns(node, left, right)
    merged = [_merged(kind, *pair, scope.context) for pair in pairs]
    taken = {each for pair in pairs for each in pair}
    fields = [*merged, *(each for each in (*left.fields, *right.fields) if each not in taken)]
    if node.on:
        on = condition(node.on, scope.select.clause(Clause.JOIN, [left, right]), "JOIN/ON")
    else:
        equal = (compare(Comparison.EQ, a.read(), b.read(), scope.context) for a, b in pairs)
        on = conjunction(equal) if pairs else TRUE
    using = Namespace(node.using_alias, merged) if node.using_alias else None
    if using:
        check_distinct_names([left, right], using)
    if node.alias:
        names = aliased([each.name for each in fields], node.alias)
        fields = [each.renamed(name) for each, name in zip(fields, names, strict=True)]
    return JoinNamespace(kind, left, right, fields, on, node.alias and node.alias.name, using)


def _common_columns(
    node: s.Join, left: Namespace, right: Namespace
) -> list[tuple[ScopeField, ScopeField]]:
    names = [each for each in left.by_name if each in right.by_name] if node.natural else node.using
    for each in names:
        if names.count(each) > 1:
            message = f'column name "{each}" appears more than once in USING clause'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message)
    return [(_using(each, left, "left"), _using(each, right, "right")) for each in names]


def _using(name: str, namespace: Namespace, side: str) -> ScopeField:
    match namespace.by_name.get(name):
        case [field]:
            return field
        case None:
            message = f'column "{name}" specified in USING clause does not exist in {side} table'
            raise SqlError(SqlState.UNDEFINED_COLUMN, message)
        case _:
            message = f'common column name "{name}" appears more than once in {side} table'
            raise SqlError(SqlState.AMBIGUOUS_COLUMN, message)


def _merged(kind: JoinKind, left: ScopeField, right: ScopeField, context: Context) -> ScopeField:
    """The one column that USING makes of two: that of the side which is never padded."""
    (a, b), type = unify([left.expression, right.expression], "JOIN/USING", context)
    value: Expr
    if kind is JoinKind.FULL:
        value = Coalesce((a, b), type)
    elif kind is JoinKind.INNER:
        value = b if left.expression.type != type and right.expression.type == type else a
    else:
        value = a if kind is JoinKind.LEFT else b
    if (value.type, value.type.domains) != (type, type.domains):
        value = Cast(value, type)
    origin = next((f.origin for f in (left, right) if f.expression is value), NO_ORIGIN)
    return ScopeField(left.name, value, origin, (left, right))
