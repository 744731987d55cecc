"""CREATE DOMAIN and ALTER DOMAIN."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ....catalog.checks import require_owner
from ....catalog.domains import lineage
from ....catalog.objects import Attribute, Check, Domain, Table
from ....catalog.privileges import Creatable
from ....catalog.references import objects_in
from ....planner.parse import syntax as s
from ....planner.plan.expressions import IsNull, Not, Ref
from ....planner.validate import bind_check, read_expression
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BOOL, Category
from ..context import QueryContext
from .defaults import initial_acl
from .lookup import excuse, find_object, require_kind
from .naming import require_free_type_name, schema_for
from .stored_rows import has_row
from .tables.columns import typed_column, with_default


def create_domain(command: s.CreateDomain, context: QueryContext) -> str:
    definition, name = command.definition, command.name.last
    schema = schema_for(command.name, context)
    require_free_type_name(schema.oid, name, context)
    if definition.generated or definition.identity:
        raise unsupported("GENERATED in a domain")
    base = context.catalog.type(definition.type.name)
    if base and base.category in (Category.PSEUDO, Category.UNKNOWN):
        message = f'"{base.sql_name}" is not a valid base type for a domain'
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    value = typed_column(1, "value", definition.type, definition.collation, context)
    beneath = lineage(value.type.domain, context.catalog)
    default = with_default(value, definition.default, context).default
    domain = Domain(
        oid=context.transaction.new_oid(),
        name=name,
        parent_oid=schema.oid,
        owner_oid=context.session.role.oid,
        acl=initial_acl(Creatable.TYPE, schema, context.session.role.oid, context),
        array_oid=context.transaction.new_oid(),
        base=value.type,
        collation=value.collation,
        default=default or (beneath[0].default if beneath else None),
    )
    if sum(isinstance(each, s.NotNullConstraint) for each in definition.constraints) > 1:
        raise SqlError(
            SqlState.INVALID_OBJECT_DEFINITION, "redundant NOT NULL constraint definition"
        )
    for constraint in definition.constraints:
        domain = _with_constraint(domain, constraint, context)
    if definition.not_null:
        domain = _with_constraint(domain, s.NotNullConstraint(None, "value"), context)
    context.transaction.put(domain)
    return "CREATE DOMAIN"


def alter_domain(command: s.AlterDomain, context: QueryContext) -> str:
    domain = find_object(s.ObjectKind.DOMAIN, command.name, context)
    require_kind(domain, s.ObjectKind.DOMAIN)
    require_owner(domain, context)
    assert isinstance(domain, Domain)
    match command.action:
        case s.SetDefault(_, default):
            value = domain.as_table.columns[0]
            domain = replace(domain, default=with_default(value, default, context).default)
        case s.SetNotNull(_, True):
            domain = _with_constraint(domain, s.NotNullConstraint(None, "value"), context)
        case s.SetNotNull():
            domain = replace(domain, not_null=None)
        case s.AddConstraint(constraint):
            domain = _with_constraint(domain, constraint, context)
        case s.DropConstraint(name, if_exists):
            if name not in _names(domain):
                excuse(_no_constraint(domain, name), if_exists, context)
            checks = tuple(each for each in domain.checks if each.name != name)
            not_null = None if domain.not_null == name else domain.not_null
            domain = replace(domain, checks=checks, not_null=not_null)
        case s.ValidateConstraint(name):
            if name not in _names(domain):
                raise _no_constraint(domain, name)
            checks = tuple(replace(it, valid=it.valid or it.name == name) for it in domain.checks)
            domain = replace(domain, checks=checks)
            for check in (each for each in checks if each.name == name):
                _verify(domain, check, context)
    context.transaction.put(domain)
    return "ALTER DOMAIN"


def rename_constraint(domain: Domain, old: str, new: str, context: QueryContext) -> None:
    if old not in _names(domain):
        raise _no_constraint(domain, old)
    _require_free(domain, new)
    checks = tuple(replace(it, name=new) if it.name == old else it for it in domain.checks)
    not_null = new if domain.not_null == old else domain.not_null
    context.transaction.put(replace(domain, checks=checks, not_null=not_null))


def with_comment(domain: Domain, name: str, text: str | None) -> Domain:
    if name not in _names(domain):
        raise _no_constraint(domain, name)
    if name == domain.not_null:
        raise unsupported("a comment on a domain's NOT NULL")
    checks = tuple(replace(it, comment=text) if it.name == name else it for it in domain.checks)
    return replace(domain, checks=checks)


def _require_free(domain: Domain, name: str | None) -> None:
    if name and name in _names(domain):
        message = f'constraint "{name}" for domain "{domain.name}" already exists'
        raise SqlError(SqlState.DUPLICATE_OBJECT, message)


def _names(domain: Domain) -> set[str | None]:
    return {domain.not_null, *(each.name for each in domain.checks)}


def _no_constraint(domain: Domain, name: str) -> SqlError:
    message = f'constraint "{name}" of domain "{domain.name}" does not exist'
    return SqlError(SqlState.UNDEFINED_OBJECT, message)


def _with_constraint(domain: Domain, constraint: s.Constraint, context: QueryContext) -> Domain:
    _require_free(domain, constraint.name)
    match constraint:
        case (
            s.NotNullConstraint(inheritable=False)
            | s.CheckConstraint(inheritable=False)
            | s.CheckConstraint(enforced=bool())
        ):
            message = "a domain's constraint cannot be marked NO INHERIT or [NOT] ENFORCED"
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message, constraint.position)
        case s.NotNullConstraint(name):
            _verify(domain, None, context)
            return replace(domain, not_null=domain.not_null or name or f"{domain.name}_not_null")
        case s.CheckConstraint(name, condition, valid):
            numbered = (f"{domain.name}_check{number or ''}" for number in count())
            check = Check(
                context.transaction.new_oid(),
                name or next(each for each in numbered if each not in _names(domain)),
                bind_check(condition, domain.as_table, context.catalog, context).stored,
                valid,
            )
            if valid:
                _verify(domain, check, context)
            return replace(domain, checks=(*domain.checks, check))
        case _:
            message = "only CHECK and NOT NULL constraints are possible for domains"
            raise SqlError(SqlState.SYNTAX_ERROR, message, constraint.position)


def _verify(domain: Domain, check: Check | None, context: QueryContext) -> None:
    """That every stored value passes `check`, or without one is not NULL."""
    for table, column in _columns_of(domain.oid, context):
        context.transaction.hold_still([table])
        at, subject = table.columns.index(column), f'column "{column.name}" of table "{table.name}"'
        if check is None:
            if has_row(table, lambda row, at=at: IsNull(Ref(row[at])), context):
                raise SqlError(SqlState.NOT_NULL_VIOLATION, f"{subject} contains null values")
        elif has_row(
            table,
            lambda row, at=at: Not(
                read_expression(
                    check.condition, domain.as_table, [row[at]], BOOL, context.catalog, context
                )
            ),
            context,
        ):
            message = f"{subject} contains values that violate the new constraint"
            raise SqlError(SqlState.CHECK_VIOLATION, message)


def _columns_of(oid: int, context: QueryContext) -> Iterator[tuple[Table, Attribute]]:
    for user in context.catalog.catalog.dependents(oid):
        if isinstance(user, Table) and not user.is_type:
            for column in (each for each in user.columns if oid in objects_in(each.type)):
                if column.type.domain != oid:
                    message = (
                        f'column "{column.name}" of "{user.name}" holds it inside another type'
                    )
                    raise unsupported(f"adding a constraint to a domain while {message}")
                yield user, column
        elif isinstance(user, Domain) and user.base.domain == oid:
            yield from _columns_of(user.oid, context)
        elif isinstance(user, Domain) and next(_columns_of(user.oid, context), None):
            raise unsupported(f'adding a constraint to a domain that is inside "{user.name}"')
