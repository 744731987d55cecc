"""`pg_policy` and `pg_policies`."""

from ...catalog.objects import Policy, StoredSql, Table
from ...catalog.privileges import PUBLIC
from ...values.datum import Array
from ..context import SystemContext
from ..definitions import Definitions, NodeTree
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, from_session, rows


@from_catalog("pg_policy")
def policies(db: Inventory) -> SystemRows:
    return rows(
        db.policies,
        oid=lambda it: it[1].oid,
        polname=lambda it: it[1].name,
        polrelid=lambda it: it[0].oid,
        polcmd=lambda it: it[1].command.value,
        polpermissive=lambda it: it[1].permissive,
        polroles=lambda it: Array.of(it[1].roles),
        polqual=lambda it: it[1].using and NodeTree.USING.of(it[0].oid, it[1].oid),
        polwithcheck=lambda it: it[1].check and NodeTree.ALLOWING.of(it[0].oid, it[1].oid),
    )


@from_session("pg_policies")
def policies_by_name(db: Inventory, context: SystemContext) -> SystemRows:
    def roles(policy: Policy) -> Array:
        names = {"public" if oid == PUBLIC else db.name(oid) for oid in policy.roles}
        return Array.of(tuple(sorted(names)))

    def shown(table: Table, stored: StoredSql | None) -> str | None:
        return stored and Definitions(context).expression(stored, table)

    return rows(
        db.policies,
        schemaname=lambda it: db.schema_name(it[0]),
        tablename=lambda it: it[0].name,
        policyname=lambda it: it[1].name,
        permissive=lambda it: "PERMISSIVE" if it[1].permissive else "RESTRICTIVE",
        roles=lambda it: roles(it[1]),
        cmd=lambda it: it[1].command.name,
        qual=lambda it: shown(it[0], it[1].using),
        with_check=lambda it: shown(it[0], it[1].check),
    )
