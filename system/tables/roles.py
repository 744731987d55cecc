"""Roles, their memberships, their presets and their default privileges."""

from collections.abc import Iterator

from ...catalog.objects import Role
from ...catalog.privileges import DefaultAcl
from ...catalog.roles import Predefined, Preset
from ...values.datum import Array
from ...values.settings import DEFINITIONS
from ..acls import acl_items
from ..context import SystemContext
from ..inventory import Inventory
from ..rows import Cell, SystemRows, array, from_catalog, from_session, rows
from .standard import yes_or_no

_HIDDEN_PASSWORD = "********"


def _assignments(presets: tuple[Preset, ...], database_oid: int = 0) -> Array | None:
    return array(
        f"{DEFINITIONS[it.name].name if it.name in DEFINITIONS else it.name}={it.value}"
        for it in presets
        if it.database_oid == database_oid
    )


def _roles(db: Inventory, **cells: Cell[Role]) -> SystemRows:
    return rows(
        db.roles,
        oid=lambda it: it.oid,
        rolname=lambda it: it.name,
        rolsuper=lambda it: it.superuser,
        rolinherit=lambda it: it.inherit,
        rolcreaterole=lambda it: it.createrole,
        rolcreatedb=lambda it: it.createdb,
        rolcanlogin=lambda it: it.login,
        rolreplication=lambda it: it.replication,
        rolbypassrls=lambda it: it.bypassrls,
        rolconnlimit=lambda it: it.connection_limit,
        rolvaliduntil=lambda it: it.valid_until,
        **cells,
    )


def _users(db: Inventory, password: Cell[Role]) -> SystemRows:
    return rows(
        (each for each in db.roles if each.login),
        usename=lambda it: it.name,
        usesysid=lambda it: it.oid,
        usecreatedb=lambda it: it.createdb,
        usesuper=lambda it: it.superuser,
        userepl=lambda it: it.replication,
        usebypassrls=lambda it: it.bypassrls,
        passwd=password,
        valuntil=lambda it: it.valid_until,
        useconfig=lambda it: _assignments(it.presets),
    )


@from_catalog("pg_roles")
def roles(db: Inventory) -> SystemRows:
    return _roles(db, rolpassword=_HIDDEN_PASSWORD, rolconfig=lambda it: _assignments(it.presets))


@from_catalog("pg_user")
def users(db: Inventory) -> SystemRows:
    return _users(db, _HIDDEN_PASSWORD)


@from_catalog("pg_authid")
def roles_with_verifiers(db: Inventory) -> SystemRows:
    return _roles(db, rolpassword=lambda it: it.verifier)


@from_catalog("pg_shadow")
def users_with_verifiers(db: Inventory) -> SystemRows:
    return _users(db, lambda it: it.verifier)


@from_catalog("pg_group")
def groups(db: Inventory) -> SystemRows:
    def members(group: Role) -> Array:
        found = (it.oid for it in db.roles for each in it.memberships if each.role_oid == group.oid)
        return array(found) or Array()

    return rows(
        (each for each in db.roles if not each.login),
        groname=lambda it: it.name,
        grosysid=lambda it: it.oid,
        grolist=members,
    )


@from_catalog("pg_auth_members")
def memberships(db: Inventory) -> SystemRows:
    return rows(
        ((role, each) for role in db.roles for each in role.memberships),
        oid=lambda it: it[1].oid,
        roleid=lambda it: it[1].role_oid,
        member=lambda it: it[0].oid,
        grantor=lambda it: it[1].grantor_oid,
        admin_option=lambda it: it[1].admin,
        inherit_option=lambda it: it[1].inherit,
        set_option=lambda it: it[1].set,
    )


@from_catalog("pg_db_role_setting")
def presets(db: Inventory) -> SystemRows:
    def found() -> Iterator[tuple[int, int, Array | None]]:
        yield from ((each.oid, 0, _assignments(each.presets)) for each in db.databases)
        for oid in (0, *(each.oid for each in db.databases)):
            yield from ((oid, role.oid, _assignments(role.presets, oid)) for role in db.roles)

    return rows(
        (each for each in found() if each[2]),
        setdatabase=lambda it: it[0],
        setrole=lambda it: it[1],
        setconfig=lambda it: it[2],
    )


@from_catalog("pg_default_acl")
def default_privileges(db: Inventory) -> SystemRows:
    found: list[tuple[int, DefaultAcl]] = [(0, each) for each in db.database.default_acls]
    found += [(schema.oid, each) for schema in db.schemas for each in schema.default_acls]
    return rows(
        found,
        oid=lambda it: it[1].oid,
        defaclrole=lambda it: it[1].role_oid,
        defaclnamespace=lambda it: it[0],
        defaclobjtype=lambda it: it[1].kind.value,
        defaclacl=lambda it: acl_items(it[1].acl, db),
    )


@from_session("enabled_roles")
def enabled_roles(db: Inventory, context: SystemContext) -> SystemRows:
    enabled = context.authority.has_privileges_of
    return rows((each for each in db.roles if enabled(each.oid)), role_name=lambda it: it.name)


def _applicable(db: Inventory, context: SystemContext, *, only_admin: bool) -> SystemRows:
    enabled = context.authority.has_privileges_of
    found = [(role.oid, it.role_oid, it.admin) for role in db.roles for it in role.memberships]
    found.append((db.database.owner_oid, Predefined.DATABASE_OWNER, False))
    return rows(
        (it for it in dict.fromkeys(found) if enabled(it[0]) and (it[2] or not only_admin)),
        grantee=lambda it: db.name(it[0]),
        role_name=lambda it: db.name(it[1]),
        is_grantable=lambda it: yes_or_no(it[2]),
    )


@from_session("applicable_roles")
def applicable_roles(db: Inventory, context: SystemContext) -> SystemRows:
    return _applicable(db, context, only_admin=False)


@from_session("administrable_role_authorizations")
def administrable_roles(db: Inventory, context: SystemContext) -> SystemRows:
    return _applicable(db, context, only_admin=True)
