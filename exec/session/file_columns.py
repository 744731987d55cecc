"""Keeps the columns of a served or external table in step with its files.

The change is a transaction of its own, before the statement that reads the table. So it also
happens for a read-only transaction, and for a role that does not own the table.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...catalog.objects import Attribute, CatalogObject, Routine, Table, View
from ...catalog.privileges import Privilege
from ...catalog.state import Catalog
from ...planner.parse import syntax as s
from ...values.errors import Notice, SqlError
from ...values.types import Field
from ..transactions.locks import LockMode, WaitPolicy
from ..transactions.transaction import separate_transaction
from .execution import Execution

_LOCK_SECONDS = 1
_INTERRUPTED = "57"
"""The class of the SQLSTATEs of a cancel, a timeout and a shutdown."""


def follow_files(command: s.Command, context: Execution) -> None:
    """Call it before the statement has done anything."""
    transaction = context.transaction
    if transaction.isolation.keeps_snapshot and not transaction.statement.is_first:
        return
    is_changed = False
    for table in list(_tables_read(command, context)):
        try:
            is_changed |= _follow(table, context)
        except SqlError as error:
            # If the statement does read the files, the scan says what is wrong with them.
            if error.state.startswith(_INTERRUPTED):
                raise
    if is_changed:
        transaction.restart_statement()


def with_fields(table: Table, fields: Sequence[Field], catalog: Catalog) -> Table:
    """The table with these columns, except that one which a view or a policy uses stays as it is.

    Its old columns keep their order. A column's id is its position, so none can go from in
    front of one that is used.
    """
    from ..commands.ddl.dependencies import ObjectAddress, ObjectPart, dependencies_on

    if any(_holds_rows_of(table, each) for each in catalog.dependents(table.oid)):
        return table
    used = [
        each
        for each in table.columns
        if any(dependencies_on(ObjectAddress(table.oid, ObjectPart.COLUMN, each.id), catalog))
    ]
    types = {each.name: each.type for each in (*fields, *used)}
    old = {each.name: each for each in table.columns if each.name in types}
    columns = tuple(
        replace(old.get(name) or Attribute(id, name, types[name]), id=id, type=types[name])
        for id, name in enumerate({**old, **types}, 1)
    )
    if not all(each in columns for each in used):
        return table
    return replace(table, columns=columns, last_column_id=len(columns))


def _follow(seen: Table, context: Execution) -> bool:
    """Whether the table's columns are now others than those `seen`."""
    fields = context.session.external.current_fields(seen, context)
    if {(it.name, it.type) for it in fields} == {(it.name, it.type) for it in seen.columns}:
        return False
    backend = context.transaction.backend
    if backend.store.catalog.get(seen.oid) != seen:
        return True
    if with_fields(seen, fields, backend.store.catalog) == seen:
        return False
    with separate_transaction(backend.store, backend.database_oid, backend.builtins) as own:
        own.wait_policy = WaitPolicy(context.check_cancelled, _LOCK_SECONDS)
        own.lock(seen.oid, LockMode.ACCESS_EXCLUSIVE)
        if own.snapshot.catalog.get(seen.oid) != seen:
            return True
        table = with_fields(seen, fields, own.snapshot.catalog)
        own.put(table)
    before = {each.name: each.type for each in seen.columns}
    for each in (it for it in table.columns if before.get(it.name) != it.type):
        said = f'column "{each.name}" of "{table.name}" is now {each.type.sql_name}'
        context.notify(Notice(f"{said}, because its files have changed"))
    return True


def _tables_read(command: s.Command, context: Execution) -> Iterator[Table]:
    """The committed tables with inferred columns that it names, itself or through views."""
    catalog, changed = context.catalog, context.transaction.changes.objects
    pending: list[CatalogObject] = []
    for name in _names(command, context):
        relation = catalog.relation(name)
        if relation and Privilege.SELECT in context.authority.held_on_any_column(relation):
            pending.append(relation)
    visited: set[int] = set()
    while pending:
        if (relation := pending.pop()).oid in visited:
            continue
        visited.add(relation.oid)
        if isinstance(relation, View):
            pending += filter(None, (catalog.object(each.oid) for each in relation.query.names))
        elif isinstance(relation, Table) and relation.inferred and relation.oid not in changed:
            yield relation


def _names(command: s.Node, context: Execution) -> Iterator[s.Name]:
    for node in s.walk(command):
        match node:
            case s.TableRef(name=name) | s.CopyTo(source=s.ObjectName() as name):
                if len(name.parts) < 3 or name.parts[:-2] == (context.state.database.name,):
                    yield name.parts
            case s.Execute():
                prepared = context.state.prepared.find(node.name)
                inner = prepared and prepared.statement and prepared.statement.command
                if isinstance(inner, s.Query | s.Write):
                    yield from _names(inner, context)
            case _:
                pass


def _holds_rows_of(table: Table, user: CatalogObject) -> bool:
    """Whether it has a copy of the table's row type, which would be out of date."""
    columns: Iterable[Attribute] = user.columns if isinstance(user, Table | View) else ()
    types = (each.type.element or each.type for each in columns)
    return isinstance(user, Routine) or any(each.relation_oid == table.oid for each in types)
