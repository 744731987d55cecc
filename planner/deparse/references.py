"""References to columns and whole rows."""

from ..parse import quote_identifier
from ..parse import syntax as s
from ..validate.expressions.references import referenced_field
from ..validate.names.lookup import find_namespace
from ..validate.names.namespaces import Namespace, ScopeField
from ..validate.names.scopes import ClauseScope
from .context import ColumnName, PrintContext


def column(field: ScopeField, at: PrintContext) -> str:
    found = name_of(field, at)
    qualifier = f"{quote_identifier(found.qualifier)}." if found.qualifier and at.qualify else ""
    return qualifier + quote_identifier(found.name)


def name_of(field: ScopeField, at: PrintContext) -> ColumnName:
    """The column that USING merges is called by the side that it is taken from, if there is one."""
    if field in at.columns:
        return at.columns[field]
    source = next((each for each in field.sources if each.expression is field.expression), None)
    return name_of(source, at) if source else ColumnName(None, field.name)


def plain_field(node: s.Expression, at: PrintContext) -> ScopeField | None:
    """The column that `node` is, if it is just that."""
    reading = at.transcript.reading(node)
    if not (reading and isinstance(node, s.ColumnRef)):
        return None
    field = referenced_field(node, reading.scope)
    return field if field in at.columns or field.sources else None


def reference(node: s.ColumnRef, scope: ClauseScope, at: PrintContext) -> str:
    if field := plain_field(node, at):
        return column(field, at)
    if row := len(node.parts) == 1 and find_namespace(node.parts, scope):
        return whole_row(row, at)
    *qualifier, name = node.parts
    owner = find_namespace(tuple(qualifier), scope) if qualifier else None
    alias = owner and at.aliases.get(owner, owner.name if at.qualify else None)
    return ".".join(map(quote_identifier, [alias, name] if alias else [name]))


def whole_row(namespace: Namespace, at: PrintContext) -> str:
    return f"{quote_identifier(at.aliases.get(namespace) or namespace.name or '')}.*"


def starred_fields(node: s.Star, scope: ClauseScope) -> list[ScopeField]:
    named = find_namespace(node.qualifier, scope) if node.qualifier else None
    return [
        each for namespace in ([named] if named else scope.visible) for each in namespace.fields
    ]
