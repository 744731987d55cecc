"""CREATE, ALTER and DROP ROLE.

No privilege is checked anywhere, so every role is a superuser that can log in. Asking for a lesser
one is refused: it would be able to do more than its maker thinks.
"""

from dataclasses import replace

from ...catalog.objects import BOOTSTRAP_ROLE_OID, CatalogObject, Role
from ...planner.parse import syntax as s
from ...values.errors import Notice, SqlError, SqlState, unsupported
from ..context import StatementContext
from ..passwords import make_verifier
from .lookup import find_role, kind_of

_POWERS = frozenset(
    {"superuser", "login", "createdb", "createrole", "inherit", "replication", "bypassrls"}
)


def create_role(command: s.CreateRole, context: StatementContext) -> str:
    require_free_role_name(command.name, context)
    if not {"superuser", "login"} <= {each.name for each in command.options}:
        raise unsupported("a role without SUPERUSER and LOGIN")
    role = Role(oid=context.transaction.new_oid(), name=command.name, superuser=True)
    context.transaction.put(_with_options(role, command.options, context))
    return "CREATE ROLE"


def alter_role(command: s.AlterRole, context: StatementContext) -> str:
    role = find_role(command.role, context)
    context.transaction.put(_with_options(role, command.options, context))
    return "ALTER ROLE"


def drop_role(role: Role, context: StatementContext) -> None:
    if role.oid == context.session.role.oid:
        raise SqlError(SqlState.OBJECT_IN_USE, "current user cannot be dropped")
    if role.oid == BOOTSTRAP_ROLE_OID:
        message = f"cannot drop role {role.name} because it is required by the database system"
        raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
    if dependents := context.catalog.catalog.dependents(role.oid):
        raise SqlError(
            SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
            f'role "{role.name}" cannot be dropped because some objects depend on it',
            detail="\n".join(_tie(role, each) for each in dependents),
        )
    context.transaction.drop(role.oid)


def _tie(role: Role, object: CatalogObject) -> str:
    tie = "owner of" if object.owner_oid == role.oid else "privileges for"
    return f"{tie} {kind_of(object).lower()} {object.name}"


def require_free_role_name(name: str, context: StatementContext) -> None:
    if name.startswith("pg_") or name in ("public", "none"):
        raise SqlError(SqlState.RESERVED_NAME, f'role name "{name}" is reserved')
    if context.catalog.catalog.role(name):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'role "{name}" already exists')


def _with_options(role: Role, options: tuple[s.Option, ...], context: StatementContext) -> Role:
    for option in options:
        if option.name == "password":
            if option.value == "":
                context.notify(Notice("empty string is not a valid password, clearing password"))
            role = replace(
                role, verifier=make_verifier(str(option.value)) if option.value else None
            )
        elif option.name not in _POWERS or option.value != "true":
            spelled = ("NO" if option.value == "false" else "") + option.name.replace("_", " ")
            raise unsupported(f"a role with {spelled.upper()}", option.position)
    return role
