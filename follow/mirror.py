"""Brings the local objects from one layout of the source to another, inside one transaction.

A table is altered in place, so that local views and grants stay on it. First, what has changed is
taken off, and everything gets its new name. Then comes an import that finds much of its work done.
Meanwhile no table has a parent, so that each can be altered and filled by itself.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any, LiteralString

import psycopg

from ..catalog import objects
from ..catalog.inheritance import ids_in
from ..catalog.objects import CatalogObject, Index, NameKind, Role, Routine, Schema, Table, View
from ..exec.commands.ddl.tables.like import moved
from ..planner.parse import quote_identifier, quote_literal
from ..values.errors import SqlError, SqlState, unsupported
from . import introspection
from .access import Addition, additions
from .changes import Diverged, stored_columns
from .client import Connection, one_line
from .first_copy import Progress, Report
from .importing import Import
from .introspection import SchemaStep, SourceColumn, SourceTable, SourceView
from .layout import Feed, PublishedSchema, PublishedTable
from .mirrored_types import MirroredTypes
from .replica import Replica
from .reshaping import alter_columns, columns_of
from .source import ask

_NOTHING_TO_DO = ("42710", "42P07", "42P16", "55000", "42P01")
"""The object is there already, or belongs to a table that is not followed."""
_UNPUBLISHED = "it reads a table that is not followed"
_COMPUTED_ON_WRITES = re.compile(
    r"""CREATE (TABLE|UNIQUE|DOMAIN) |ALTER DOMAIN |ALTER TABLE ([^ "]|"[^"]*")+ ADD """
)
_CALLED = re.compile(r":funcid (\d+)")
_LINKS = """
SELECT inhrelid::regclass::text, inhparent::regclass::text, pg_get_expr(relpartbound, inhrelid)
FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
WHERE relkind IN ('r', 'p', 'f') AND relpersistence <> 't' ORDER BY inhrelid, inhseqno
"""
_ROUTINES = """
SELECT p.oid::int8, 'function ' || p.oid::regprocedure,
       prosecdef AND pg_get_userbyid(proowner) ~ '^pg_'
FROM pg_proc p WHERE p.oid >= 16384 AND (p.tableoid, p.oid) NOT IN (TABLE extended)
"""
_HAS_CLOSED_PUBLIC = """
SELECT FROM pg_namespace
WHERE nspname = 'public' AND NOT has_schema_privilege('public', oid, 'USAGE')
"""
_ROLES = "SELECT rolname::text, rolinherit, rolbypassrls FROM pg_roles"


class Mirror(Import):
    def __init__(
        self,
        source: Connection,
        replica: Replica,
        old: PublishedSchema,
        new: PublishedSchema,
        progress: Progress,
        catch_up: Callable[[list[PublishedTable]], None] | None,
    ) -> None:
        """`catch_up` streams the tables whose rows stay. Without it, only empty tables are made."""
        super().__init__(source, replica.connection, (), progress, Report())
        self._replica, self._old, self._new, self._catch_up = replica, old, new, catch_up
        self._with_rows = catch_up is not None
        self._tables = {each.name: each for each in new.tables}
        self._types = MirroredTypes(source, replica, old, new)
        self._kept: dict[str, PublishedTable] = {}
        """The tables whose rows stay, as they were, by their new names."""
        self._untouched: set[str] = set()
        """Those whose constraints stay too."""
        self._derived: dict[str, CatalogObject] = {}
        """The views and functions as they were, by name."""
        self._outdated: set[str] = set()
        """Those that local objects kept from being dropped, until they are replaced."""
        self._has_tables = False
        self._links: list[tuple[str, str, str | None]] = ask(source, _LINKS)
        self._incomplete = self._incomplete_parents()
        self._routines: list[tuple[int, str, bool]] = self._ask(_ROUTINES)
        self._portability.relations |= dict.fromkeys(new.unpublished.values(), _UNPUBLISHED)

    def apply(self, distrusted: set[int]) -> int:
        """Gives the number of tables that it copied. The `distrusted` ones are among them."""
        self._clear_way(distrusted)
        self.run()
        if self._outdated:
            message = f"{min(self._outdated)} is gone, or has changed too much to be replaced"
            raise SqlError(
                SqlState.DEPENDENT_OBJECTS_STILL_EXIST, f"{message}, and a local object needs it"
            )
        self._new.left_out += self._left_out
        return sum(bool(it.feeds) and it.name not in self._kept for it in self._new.tables)

    # Clearing the way.

    def _clear_way(self, distrusted: set[int]) -> None:
        replica, before = self._replica, self._pair_tables()
        is_same_source = self._old.identity == self._new.identity
        for table in self._new.tables:
            old, types = before.get(table.name), {each.type_oid for each in table.columns}
            is_doubtful = table.oid in distrusted or types & self._types.respelled
            if old and is_same_source and table.continues(old) and not is_doubtful:
                self._kept[table.name] = old
                is_same = old.definition_version == table.definition_version
                if is_same and not types & self._types.restricted:
                    self._untouched.add(table.name)
        wanted = {each.local_oid for each in self._new.tables} - {0}
        gone = {each.local_oid for each in self._old.tables} - wanted
        changed = [it for it in self._new.tables if it.local_oid and it.name not in self._untouched]
        for table in changed:
            # ALTER TABLE reads the rows, which it could not while the first copy is awaited.
            replica.put(replace(replica.table(table.local_oid), populated=True))
        self._take_off(self._old.additions, shared=False)
        for oid in wanted | gone:
            self._loosen(replica.table(oid))
        self._drop_derived(wanted | gone)
        self._strip({each.local_oid for each in changed} | gone)
        if gone:
            replica.run(f"DROP TABLE {', '.join(map(self._name, gone))}")
        for table in changed:
            if table.name not in self._kept:
                replica.put(replace(replica.table(table.local_oid), partitioning=None))
                replica.run(f"TRUNCATE {self._name(table.local_oid)}")
            if (old := before.get(table.name)) and is_same_source and old.oid == table.oid:
                self._rename_columns(old, table)
        for each in replica.objects():
            is_unused = isinstance(each, objects.Sequence) and not self._is_in_use(each)
            if is_unused or isinstance(each, objects.InstalledExtension):
                replica.try_dropping(each)
        self._types.alter()
        replica.rename("TABLE", {it.local_oid: it.name for it in self._new.tables if it.local_oid})

    def _take_off(self, added: Iterable[Addition], *, shared: bool) -> None:
        """Schemas and roles are `shared`: local transactions would wait for a lock on them."""
        for each in added:
            catalog = self._replica.catalog
            if (it := catalog.get(each.oid)) and isinstance(it, Schema | Role) == shared:
                self._replica.put(each.undone(it, catalog))

    def _loosen(self, table: Table) -> None:
        """Take it from its parents, and take off the defaults that would hold on to functions."""
        for parent in map(self._name, table.parents):
            if table.is_partition:
                self._replica.run(f"ALTER TABLE {parent} DETACH PARTITION {self._name(table.oid)}")
            else:
                self._alter(table.oid, [f"NO INHERIT {parent}"])
        calling = [
            each
            for each in table.columns
            if each.default and any(it.kind is NameKind.ROUTINE for it in each.default.names)
        ]
        self._alter(
            table.oid, [f"ALTER {quote_identifier(it.name)} DROP DEFAULT" for it in calling]
        )

    def _incomplete_parents(self) -> set[str]:
        """Those that tables inherit from which are not followed."""
        found: set[str] = set()
        while more := {
            parent
            for child, parent, bound in self._links
            if not bound and parent not in found and (child in found or child not in self._tables)
        }:
            found |= more
        return found

    def _pair_tables(self) -> dict[str, PublishedTable]:
        """Give each table its local one: that of its OID, or else one that has lost its own."""
        unpaired = {each.oid: each for each in self._old.tables}
        before: dict[str, PublishedTable] = {}
        for table in self._new.tables if self._old.identity == self._new.identity else ():
            if table.oid in unpaired:
                before[table.name] = unpaired.pop(table.oid)
        before |= {each.name: each for each in unpaired.values() if each.name not in before}
        for table in self._new.tables:
            if old := before.get(table.name):
                table.local_oid = old.local_oid
            elif (local := self._replica.find(table.name)) and not self._replica.owns(local):
                table.local_oid = self._adopt(local, table)
        return before

    def _adopt(self, local: CatalogObject, table: PublishedTable) -> int:
        """An empty table, such as one from a dump of the schema."""
        replica = self._replica
        if (
            not isinstance(local, Table)
            or local.query
            or local.source
            or local.is_type
            or replica.catalog.get(local.subscription_oid)
            or not {quote_identifier(each.name) for each in local.columns}
            <= {it.name for it in table.columns}
            or (local.populated and replica.run(f"SELECT FROM {table.name} LIMIT 1"))
        ):
            message = f"the local {table.name} is in the way of the source's; drop or rename it"
            raise SqlError(SqlState.DUPLICATE_TABLE, message)
        replica.adopt(local)
        return local.oid

    def _drop_derived(self, tables: set[int]) -> None:
        replica = self._replica
        found = (
            each
            for each in replica.objects()
            if isinstance(each, View | Routine) or (isinstance(each, Table) and not each.is_type)
        )
        self._derived = {replica.name(it): it for it in found if it.oid not in tables}
        left, derived = list(self._derived), self._derived
        while left != (left := [it for it in left if not replica.try_dropping(derived[it], it)]):
            pass
        self._outdated = set(left)

    def _strip(self, oids: set[int]) -> None:
        """Take off what the stream's older rows might break, and what the import adds again."""
        replica = self._replica
        for table in (each for each in replica.objects() if isinstance(each, Table)):
            keys = [it for it in table.foreign_keys if {table.oid, it.target_oid} & oids]
            self._alter(table.oid, [f"DROP CONSTRAINT {quote_identifier(it.name)}" for it in keys])
        for oid in oids:
            table = replica.table(oid)
            # A local view may rely on a primary key. Then the key stays.
            for each in (*table.keys, *table.checks):
                name = quote_identifier(each.name)
                replica.attempt(f"ALTER TABLE {self._name(oid)} DROP CONSTRAINT {name}")
            table = replica.table(oid)
            for index in replica.catalog.indexes(oid):
                if self._is_plain_index(index, table):
                    replica.run(f"DROP INDEX {replica.name(index)}")
            actions: list[str] = []
            for column in table.columns:
                alter = f"ALTER {quote_identifier(column.name)} DROP"
                if column.identity:
                    actions.append(f"{alter} IDENTITY")
                elif column.default:
                    actions.append(f"{alter} DEFAULT")
                if column.not_null and all(column.id not in it.columns for it in table.keys):
                    actions.append(f"{alter} NOT NULL")
            self._alter(oid, actions)

    def _is_plain_index(self, index: Index, table: Table) -> bool:
        is_ours = self._replica.owns(index) or index.unique
        return is_ours and all(each.index_oid != index.oid for each in table.keys)

    def _is_in_use(self, sequence: objects.Sequence) -> bool:
        return bool(self._replica.catalog.dependents(sequence.oid))

    def _rename_columns(self, old: PublishedTable, new: PublishedTable) -> None:
        oid, names = new.local_oid, {each.number: each.name for each in new.columns}
        # The last go first, as a generated column usually follows what it is made of.
        self._alter(oid, [f"DROP {it.name}" for it in old.columns[::-1] if it.number not in names])
        renamed = [it for it in old.columns if names.get(it.number, it.name) != it.name]
        steps = [(it.name, f'"renamed {it.number}"') for it in renamed]
        for was, now in steps + [(f'"renamed {it.number}"', names[it.number]) for it in renamed]:
            self._alter(oid, [f"RENAME {was} TO {now}"])

    def _alter(self, oid: int, actions: Sequence[str]) -> None:
        if actions:
            self._replica.run(f"ALTER TABLE {self._name(oid)} {', '.join(actions)}")

    def _name(self, oid: int) -> str:
        return self._replica.name(self._replica.catalog.require(oid, CatalogObject))

    # The import, where it differs.

    def _ask(self, query: LiteralString) -> list[Any]:
        oids = [each.oid for each in self._new.tables]
        rows = introspection.ask(self._source, query, (), families=True, tables=oids)
        if query is introspection.TABLES:
            return [self._as_followed(each) for each in starmap(SourceTable, rows)]
        if query is introspection.COLUMNS:
            sent = {(it.name, column.name) for it in self._new.tables for column in it.columns}
            return [it for it in rows if it[0] not in self._tables or it[:2] in sent]
        if query is introspection.SEQUENCES:
            return [row for row in rows if self._wants_position(*row)]
        return rows

    def _as_followed(self, table: SourceTable) -> SourceTable:
        if self._tables[table.name].is_flat:
            why = "their rows are in that one table"
            self._left_out.append((f"the partitions of {table.name}", why))
        if table.name not in self._incomplete:
            return table
        [(parts,)] = ask(self._source, "SELECT parse_ident(%s)", table.name)
        return table._replace(name_without_children=quote_identifier(f"only_{parts[-1]}"))

    def _before_tables(self) -> None:
        super()._before_tables()
        self._types.lift_rules()
        # No constraint can be added to a domain while an array holds it, so none could come back.
        self._domains = {at: it for at, it in self._domains.items() if not it.endswith("[]")}

    def _partition_clause(self, table: str) -> str:
        """Until its partitions have come, it is a plain table that says that they have not."""
        is_whole = self._with_rows and table in self._tables and not self._tables[table].is_flat
        return super()._partition_clause(table) if is_whole else ""

    def _wants_position(self, name: str, may_read: bool, last_given: int | None) -> bool:
        self._left_out.append((f"the value of {name}", "it is that of the last schema change"))
        local = self._replica.find(name)
        return (may_read or last_given is not None) and (not local or self._replica.owns(local))

    def _copy_table(self, name: str, estimated_rows: int, *, only: bool = True) -> None:
        replica, table, columns = self._replica, self._tables.get(name), self._columns[name]
        if table and (old := self._kept.get(name)):
            for column, published in zip(columns, table.columns, strict=True):
                type = self._type(column)
                if published.number > old.last_number:
                    value = (
                        "NULL" if published.missing is None else quote_literal(published.missing)
                    )
                    self._alter(table.local_oid, [f"ADD {column.name} {type} DEFAULT {value}"])
                    self._alter(table.local_oid, [f"ALTER {column.name} DROP DEFAULT"])
        else:
            local = replica.find(name)
            if local and replica.owns(local):
                self._reshape(local.oid, name, columns)
                self._outdated.discard(name)
            else:
                self._create_table(name, columns)
            local = replica.find(name)
            assert isinstance(local, Table)
            replica.put(replace(local, populated=self._with_rows))
            stored = list(stored_columns(local))
            if table:
                table.local_oid = local.oid
            for feed in table.feeds if table else [Feed(0, name, False, stored, None)]:
                if unsent := [each for each in stored if each not in feed.columns]:
                    what = f"generated column {name}.{unsent[0]}"
                    raise unsupported(f"{what}, which is neither published nor computable here,")
                self._copy_rows(name, stored, estimated_rows, rows=published_rows(feed))

    def _copy_rows(
        self, table: str, columns: Sequence[str], estimate: int, *, rows: str, options: str = ""
    ) -> int:
        if not self._with_rows:
            return 0
        return super()._copy_rows(table, columns, estimate, rows=rows, options=options)

    def _reshape(self, oid: int, name: str, columns: Sequence[SourceColumn]) -> None:
        """Give a table the columns that a new one would have. It keeps as many as it can."""
        replica = self._replica
        last = quote_identifier(replica.table(oid).name)
        replica.run(f"TRUNCATE {name}; ALTER TABLE {name} RENAME TO reshaped_{oid}")
        self._create_table(name, columns)
        wanted = columns_of(replica.connection, name)
        model = replica.find(name)
        assert isinstance(model, Table)
        replica.run(f"DROP TABLE {name}; ALTER TABLE {self._name(oid)} RENAME TO {last}")
        alter_columns(replica.connection, name, wanted)
        if model.partitioning:
            table = replica.table(oid)
            ids = ids_in(table, model)
            keys = tuple(
                ids[each] if isinstance(each, int) else moved(each, ids, table)
                for each in model.partitioning.keys
            )
            replica.put(replace(table, partitioning=replace(model.partitioning, keys=keys)))

    def _domain_rules(self) -> Iterable[SchemaStep]:
        """The checks have no names by which to find that they are there."""
        done = tuple(f"ALTER TABLE {name} ADD " for name in self._untouched)
        return (each for each in super()._domain_rules() if not each.statement.startswith(done))

    def _before_rules(self) -> None:
        self._has_tables = True
        if not self._catch_up:
            return
        if streamed := [it for it in self._new.tables if it.name in self._kept and it.feeds]:
            self._catch_up(streamed)
        for table in (each for each in self._new.tables if each.name not in self._untouched):
            required = (each.name for each in self._columns[table.name] if each.not_null)
            self._alter(table.local_oid, [f"ALTER {each} SET NOT NULL" for each in required])
        self._try_each(self._types.rules())
        super()._before_rules()

    def _portable_functions(self) -> list[SchemaStep]:
        """A body that names a table which is not followed fails, and so misleads nobody."""
        relations = self._portability.relations
        self._portability.relations = {
            it: why for it, why in relations.items() if why != _UNPUBLISHED
        }
        steps = super()._portable_functions()
        self._portability.relations = relations
        refused = dict.fromkeys(self._local_functions(), "a local one has its name")
        refused |= {
            it: "here it would run as a superuser" for _, it, lends in self._routines if lends
        }
        self._left_out.extend((it.what, refused[it.what]) for it in steps if it.what in refused)
        return [
            it._replace(
                statement=re.sub("^CREATE (?=AGGREGATE)", "CREATE OR REPLACE ", it.statement)
            )
            for it in steps
            if it.what not in refused
        ]

    def _rounds(self, steps: Sequence[SchemaStep]) -> dict[SchemaStep, str]:
        refused = super()._rounds(steps)
        self._outdated -= {it.what.removeprefix("function ") for it in steps if it not in refused}
        return {step: why for step, why in refused.items() if not why.endswith("already exists")}

    def _before_views(self) -> None:
        for child, parent, bound in self._links if self._with_rows else ():
            if {child, parent} <= self._tables.keys() and parent not in self._incomplete:
                self._link(child, parent, bound)

    def _link(self, child: str, parent: str, bound: str | None) -> None:
        action = (
            f"{parent} ATTACH PARTITION {child} {bound}" if bound else f"{child} INHERIT {parent}"
        )
        try:
            self._replica.run(f"ALTER TABLE {action}")
        except psycopg.errors.DatatypeMismatch as error:
            # One was made when a type could be brought, and the other when it could not.
            if older := next((each for each in (child, parent) if each in self._kept), None):
                raise Diverged(self._tables[older], one_line(error)) from None
            raise

    def _rename_parent(self, table: SourceTable) -> None:
        """It comes later, because the policies and grants still need the name."""

    def _finish(self) -> None:
        replica = self._replica
        self._types.settle()
        if not self._with_rows:
            return
        self._functions = self._rounds([*self._functions])
        for name, old in self._derived.items():
            new = replica.find(name, "regprocedure" if isinstance(old, Routine) else "regclass")
            if new and new.oid != old.oid and replica.owns(new):
                replica.put(replace(new, owner_oid=old.owner_oid, acl=old.acl))
        self._take_off(self._old.additions, shared=True)
        self._update_shared()
        before = replica.catalog
        super()._finish()
        if ask(self._source, _HAS_CLOSED_PUBLIC):
            replica.run("REVOKE USAGE ON SCHEMA public FROM PUBLIC")
        for each in additions(before, after := replica.catalog):
            object = after.get(each.oid)
            if replica.owns(object) or isinstance(object, Schema | Role):
                self._new.additions.append(each)
            else:  # A local view or sequence has the name of one of the source's.
                self._take_off([each], shared=False)
        for each in self._ask(introspection.TABLES) if self._incomplete else ():
            super()._rename_parent(each)

    def _update_shared(self) -> None:
        """The roles and schemas that it has made go with the source's, if nothing needs them."""
        replica = self._replica
        roles = {name: facts for name, *facts in ask(self._source, _ROLES)}
        schemas = {name for (name,) in self._ask(introspection.SCHEMAS)}
        for each in replica.objects():
            if isinstance(each, Role):
                inherit, bypassrls = roles.get(each.name, (each.inherit, False))
                if (each.inherit, each.bypassrls) != (inherit, bypassrls):
                    replica.put(replace(each, inherit=inherit, bypassrls=bypassrls))
                if each.name not in roles:
                    replica.try_dropping(each)
            elif isinstance(each, Schema) and not (each.temporary or replica.name(each) in schemas):
                replica.try_dropping(each)

    def _local_roles(self) -> set[object]:
        own = {each.name for each in self._replica.objects() if isinstance(each, Role)}
        return super()._local_roles() - own

    def _local_functions(self) -> set[str]:
        replica = self._replica
        schemas = {each.oid for each in replica.catalog.children(replica.database_oid)}
        found = (it for it in replica.catalog.objects() if it.parent_oid in schemas)
        local = (it for it in found if isinstance(it, Routine) and not replica.owns(it))
        return {f"function {replica.name(each)}" for each in local}

    def _create_views(self, views: Sequence[SourceView]) -> None:
        wanted: list[SourceView] = []
        for view in views if self._with_rows else ():
            what = f"view {view.name}"
            if view.is_materialized and view.is_populated:
                if self._portability.objection(view.tree) == _UNPUBLISHED:
                    self._left_out.append((what, _UNPUBLISHED))
                    continue
                if not ask(
                    self._source, "SELECT WHERE has_table_privilege(%s, 'SELECT')", view.name
                ):
                    self._left_out.append((what, "this role cannot read it"))
                    continue
                why = "they follow REFRESH, but not REFRESH CONCURRENTLY"
                self._left_out.append((f"the rows of {view.name}", why))
            wanted.append(view)
        super()._create_views(wanted)

    def _create_view(self, view: SourceView) -> str | None:
        if view.name in self._outdated:
            statement = view.statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1)
            if view.is_materialized:
                statement = f"REFRESH MATERIALIZED VIEW {view.name} WITH NO DATA"
            view = view._replace(statement=statement)
        if (why := super()._create_view(view)) is None:
            self._outdated.discard(view.name)
        return why

    def _refusal(
        self, statement: str, tree: str | None = None, *, undo: bool = False
    ) -> str | None:
        return self._danger(statement, tree) or super()._refusal(statement, tree, undo=undo)

    def _danger(self, statement: str, tree: str | None) -> str | None:
        called = set(map(int, _CALLED.findall(tree or "")))
        if _COMPUTED_ON_WRITES.match(statement) and any(it in called for it, *_ in self._routines):
            return "the follower would run a function of the source, with a superuser's rights"
        return None

    def _try_each(self, steps: Iterable[SchemaStep]) -> None:
        for step in steps if self._with_rows or not self._has_tables else ():
            why = self._danger(step.statement, step.tree) or self._portability.objection(step.tree)
            if not self._new.has_all_rows and " FOREIGN KEY (" in step.statement:
                why = "the publication leaves out rows"
            try:
                if not why:
                    with self._target.transaction():
                        self._target.execute(step.statement.encode())
            except psycopg.Error as error:
                if error.sqlstate in _NOTHING_TO_DO:
                    continue
                if isinstance(error, psycopg.OperationalError):
                    raise
                why = one_line(error)
            if why:
                self._left_out.append((step.what, why))


def published_rows(feed: Feed) -> str:
    """What follows FROM in a query of them."""
    return f"{'ONLY ' * (not feed.is_partitioned)}{feed.name} WHERE {feed.filter or 'true'}"
