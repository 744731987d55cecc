"""Finding the one column or namespace that a name means, or saying why there is none."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from ....catalog.columns import SYSTEM_COLUMNS
from ....catalog.objects import View
from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from .namespaces import Namespace, ScopeField
from .scopes import ClauseScope, Scope


def find_field(name: str, scope: Scope) -> ScopeField | None:
    """The column with this unqualified name, in the nearest query that has one."""
    for clause in scope.clauses():
        if found := find_local_field(name, clause):
            return found
    return None


def find_local_field(name: str, scope: ClauseScope) -> ScopeField | None:
    found: ScopeField | None = None
    for namespace in scope.visible:
        if not namespace.qualified_only and (field := field_in(namespace, name)):
            if found:
                raise _ambiguous(name)
            _check_allowed(namespace, scope)
            found = field
    return found


def field_in(namespace: Namespace, name: str) -> ScopeField | None:
    fields = namespace.by_name.get(name)
    if fields and len(fields) > 1:
        raise _ambiguous(name)
    return fields[0] if fields else None


def find_namespace(qualifier: s.Name, scope: Scope) -> Namespace | None:
    *schema, name = qualifier
    if len(schema) > 2:
        message = f"improper qualified name (too many dotted names): {'.'.join(qualifier)}"
        raise SqlError(SqlState.SYNTAX_ERROR, message)
    for clause in scope.clauses():
        found = [
            each
            for namespace in clause.visible
            for each in namespace.named()
            if each.name == name and _is_in_schema(each, qualifier, scope)
        ]
        if len(found) > 1:
            message = f'table reference "{name}" is ambiguous'
            raise SqlError(SqlState.AMBIGUOUS_ALIAS, message)
        if found:
            _check_allowed(found[0], clause)
            return found[0]
    return None


def require_namespace(qualifier: s.Name, scope: Scope) -> Namespace:
    if found := find_namespace(qualifier, scope):
        return found
    name = qualifier[-1]
    invalid = f'invalid reference to FROM-clause entry for table "{name}"'
    for each in _all_namespaces(scope):
        if each.name == name:
            detail = (
                f'There is an entry for table "{name}", '
                "but it cannot be referenced from this part of the query."
            )
            raise SqlError(SqlState.UNDEFINED_TABLE, invalid, detail=detail)
        if each.relation and each.relation.name == name:
            hint = f'Perhaps you meant to reference the table alias "{each.name}".'
            raise SqlError(SqlState.UNDEFINED_TABLE, invalid, hint=hint)
    raise SqlError(SqlState.UNDEFINED_TABLE, f'missing FROM-clause entry for table "{name}"')


def check_distinct_names(left: Iterable[Namespace], right: Namespace) -> None:
    added = {each.name: each for each in right.named()}
    for each in (each for namespace in left for each in namespace.named()):
        if each.name in added and not _are_namesakes(each, added[each.name]):
            message = f'table name "{each.name}" specified more than once'
            raise SqlError(SqlState.DUPLICATE_ALIAS, message)


def missing_column(parts: s.Name, scope: Scope) -> SqlError:
    name = parts[-1]
    namespaces = [each for each in _all_namespaces(scope) if each.name and not each.qualified_only]
    relations = (each.relation for each in namespaces if each.relation)
    if name in SYSTEM_COLUMNS and not all(isinstance(each, View) for each in relations):
        return unsupported(f'the system column "{name}"')
    shown = f'"{name}"' if len(parts) == 1 else ".".join(parts[-2:])
    error = SqlError(SqlState.UNDEFINED_COLUMN, f"column {shown} does not exist")
    holder = next((each for each in namespaces if name in each.by_name), None)
    if holder and len(parts) == 1:
        error.detail = (
            f'There is a column named "{name}" in table "{holder.name}", '
            "but it cannot be referenced from this part of the query."
        )
    else:
        error.hint = _suggestion(name, namespaces)
    return error


def _suggestion(name: str, namespaces: list[Namespace]) -> str | None:
    known = {
        field.name.lower(): f"{each.name}.{field.name}"
        for each in reversed(namespaces)
        for field in each.fields
    }
    close = get_close_matches(name.lower(), known, n=1, cutoff=0.7)
    return f'Perhaps you meant to reference the column "{known[close[0]]}".' if close else None


def _all_namespaces(scope: Scope) -> Iterator[Namespace]:
    return (each for clause in scope.clauses() for each in clause.select.namespaces)


def _is_in_schema(namespace: Namespace, qualifier: s.Name, scope: Scope) -> bool:
    if len(qualifier) == 1:
        return True
    found = scope.context.resolver.relation(qualifier)
    return (
        found is not None
        and namespace.relation is not None
        and namespace.relation.oid == found.relation.oid
    )


def _are_namesakes(a: Namespace, b: Namespace) -> bool:
    """Whether they are two relations of one name, in two schemas and without aliases."""
    return (
        a.relation is not None
        and b.relation is not None
        and a.relation.oid != b.relation.oid
        and a.name == a.relation.name == b.relation.name
    )


def _check_allowed(namespace: Namespace, scope: ClauseScope) -> None:
    if scope.forbids(namespace):
        name = namespace.name or "unnamed_join"
        raise SqlError(
            SqlState.INVALID_COLUMN_REFERENCE,
            f'invalid reference to FROM-clause entry for table "{name}"',
            detail="A LATERAL reference cannot read the left side of a RIGHT or FULL join, "
            "or the table that the statement changes.",
        )


def _ambiguous(name: str) -> SqlError:
    return SqlError(SqlState.AMBIGUOUS_COLUMN, f'column reference "{name}" is ambiguous')
