"""CREATE, ALTER and DROP POLICY."""

from contextlib import suppress
from dataclasses import replace

from ....catalog.checks import require_owner
from ....catalog.objects import Policy, PolicyCommand, StoredSql, Table
from ....catalog.privileges import PUBLIC
from ....planner.parse import syntax as s
from ....planner.validate import bind_policy
from ....values.errors import Notice, SqlError, SqlState
from ..context import SessionContext
from .lookup import excuse, find_role, is_absence, own_relation, wrong_kind
from .members import find_policy, with_policy


def create_policy(command: s.CreatePolicy, context: SessionContext) -> str:
    clauses = command.clauses
    _check_clauses(clauses, command.command)
    table = _table(clauses.table, context)
    _require_free_name(table, clauses.name)
    oid = context.transaction.new_oid()
    policy = Policy(oid, clauses.name, command.command, command.permissive, (PUBLIC,))
    try:
        if command.unsupported:
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, command.unsupported)
        policy = _with_clauses(policy, clauses, table, context)
    except SqlError as error:
        # A dump turns this setting off, and psql goes on after an error.
        if command.permissive or context.settings.flag("check_function_bodies"):
            raise
        policy = _closed(policy, clauses, table, error, context)
    context.transaction.put(replace(table, policies=(*table.policies, policy)))
    return "CREATE POLICY"


def _closed(
    policy: Policy, clauses: s.AlterPolicy, table: Table, cause: SqlError, context: SessionContext
) -> Policy:
    """A restrictive policy that lets no row pass, as without it the permissive ones show more."""
    with suppress(SqlError):
        policy = replace(policy, roles=_roles(clauses.roles, context) or policy.roles)
    context.notify(
        Notice(
            f'policy "{policy.name}" on "{table.name}" lets no row pass: {cause.message}',
            cause.state,
            "WARNING",
            hint="Give it its roles and conditions with ALTER POLICY.",
        )
    )
    never = StoredSql("false")
    is_insert = policy.command is PolicyCommand.INSERT
    return replace(policy, check=never) if is_insert else replace(policy, using=never)


def alter_policy(command: s.AlterPolicy, context: SessionContext) -> str:
    table = _table(command.table, context)
    policy = find_policy(table, command.name)
    _check_clauses(command, policy.command)
    if command.new_name is not None:
        _require_free_name(table, command.new_name)
        policy = replace(policy, name=command.new_name)
    context.transaction.put(with_policy(table, _with_clauses(policy, command, table, context)))
    return "ALTER POLICY"


def drop_policy(command: s.DropPolicy, context: SessionContext) -> str:
    try:
        table = _table(command.table, context)
        policy = find_policy(table, command.name)
    except SqlError as error:
        excuse(error, command.if_exists and is_absence(error), context)
    else:
        others = tuple(each for each in table.policies if each is not policy)
        context.transaction.put(replace(table, policies=others))
    return "DROP POLICY"


def _table(name: s.ObjectName, context: SessionContext) -> Table:
    table = own_relation(name, context)
    require_owner(table, context)
    if not isinstance(table, Table) or table.query:
        raise wrong_kind(table, "a table")
    return table


def _require_free_name(table: Table, name: str) -> None:
    if any(each.name == name for each in table.policies):
        message = f'policy "{name}" for table "{table.name}" already exists'
        raise SqlError(SqlState.DUPLICATE_OBJECT, message)


def _check_clauses(clauses: s.AlterPolicy, command: PolicyCommand) -> None:
    if clauses.check and command in (PolicyCommand.SELECT, PolicyCommand.DELETE):
        raise SqlError(SqlState.SYNTAX_ERROR, "WITH CHECK cannot be applied to SELECT or DELETE")
    if clauses.using and command is PolicyCommand.INSERT:
        raise SqlError(SqlState.SYNTAX_ERROR, "only WITH CHECK expression allowed for INSERT")


def _with_clauses(
    policy: Policy, clauses: s.AlterPolicy, table: Table, context: SessionContext
) -> Policy:
    def bound(source: s.Spelled[s.Expression] | None) -> StoredSql | None:
        return source and bind_policy(source, table, context.catalog, context)

    return replace(
        policy,
        roles=_roles(clauses.roles, context) or policy.roles,
        using=bound(clauses.using) or policy.using,
        check=bound(clauses.check) or policy.check,
    )


def _roles(named: tuple[s.RoleSpec, ...], context: SessionContext) -> tuple[int, ...]:
    if all(each is not s.SessionRole.PUBLIC for each in named):
        return tuple(find_role(each, context).oid for each in named)
    if len(named) > 1:
        message = "ignoring specified roles other than PUBLIC"
        context.notify(Notice(message, SqlState.INVALID_PARAMETER_VALUE, "WARNING"))
    return (PUBLIC,)
