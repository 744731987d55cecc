"""Brings the local objects from one layout of the source to another, inside one transaction.

A table is altered in place, so that local views and grants stay on it. `clear_way` takes off what
has changed and gives everything its new name. `fill` is an import that finds much of its work done.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, LiteralString, NamedTuple

import psycopg

from ..catalog import objects
from ..catalog.objects import CatalogObject, EnumType, Index, Routine, Table, View
from ..exec.commands.ddl.lookup import kind_of
from ..planner.parse import quote_identifier, quote_literal
from ..values.errors import SqlError, SqlState, unsupported
from . import introspection
from .changes import stored_columns
from .client import Connection, one_line
from .first_copy import DatabaseCopy, Progress, Report
from .introspection import SourceColumn, SourceView, Step
from .layout import Feed, Layout, PublishedEnum, PublishedTable
from .replica import Replica
from .source import ask

_NOTHING_TO_DO = ("42710", "42P07", "42P16", "55000", "42P01")
"""The object is there already, or belongs to a table that is not followed."""
_UNPUBLISHED = "it reads a table that is not followed"
_COLUMNS = """
SELECT quote_ident(attname), format_type(atttypid, atttypmod),
       CASE WHEN attcollation <> typcollation THEN ' COLLATE "C"' ELSE '' END,
       CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""


class _Column(NamedTuple):
    name: str
    type: str
    collation: str
    generated: str | None


class Mirror(DatabaseCopy):
    def __init__(
        self,
        source: Connection,
        replica: Replica,
        old: Layout,
        new: Layout,
        progress: Progress,
        *,
        with_rows: bool,
    ) -> None:
        super().__init__(source, replica.connection, (), progress, Report())
        self._replica, self._old, self._new, self._with_rows = replica, old, new, with_rows
        self._tables = {each.name: each for each in new.tables}
        self._is_same_source = old.identity == new.identity
        self._kept: set[str] = set()
        """The tables whose rows stay."""
        self._untouched: set[str] = set()
        """Those whose constraints stay too."""
        self._derived: dict[str, CatalogObject] = {}
        """The views and functions as they were, by name."""
        self._outdated: set[str] = set()
        """Those that local objects kept from being dropped, until they are replaced."""
        self._portability.relations |= dict.fromkeys(new.unpublished.values(), _UNPUBLISHED)

    def clear_way(self, distrusted: set[int]) -> list[PublishedTable]:
        """Gives the tables that the stream can bring up to date. `distrusted` ones are not."""
        replica = self._replica
        before = self._pair_tables()
        self._drop_derived()
        has_renamed_labels = self._alter_enums()
        for table in self._new.tables:
            old = before.get(table.name)
            is_same = old and self._is_same_source and old.oid == table.oid
            is_doubtful = table.oid in distrusted or (has_renamed_labels and table.has_user_types)
            if old and is_same and old.rows_version == table.rows_version and not is_doubtful:
                self._kept.add(table.name)
                if old.definition_version == table.definition_version:
                    self._untouched.add(table.name)
        wanted = {each.local_oid for each in self._new.tables}
        gone = {each.local_oid for each in self._old.tables} - wanted
        changed = [it for it in self._new.tables if it.local_oid and it.name not in self._untouched]
        for table in changed:
            # ALTER TABLE reads the rows, which it could not while the first copy is awaited.
            replica.put(replace(replica.table(table.local_oid), populated=True))
        self._strip({each.local_oid for each in changed} | gone)
        for oid in gone:
            replica.run(f"DROP TABLE {self._name(oid)}")
        for table in changed:
            if table.name not in self._kept:
                replica.run(f"TRUNCATE {self._name(table.local_oid)}")
            if (old := before.get(table.name)) and self._is_same_source and old.oid == table.oid:
                self._rename_columns(old, table)
        for each in replica.objects():
            if isinstance(each, objects.Sequence) and not self._is_in_use(each):
                replica.attempt(f"DROP SEQUENCE {replica.name(each)}")
        self._rename("TABLE", {it.local_oid: it.name for it in self._new.tables if it.local_oid})
        return [self._tables[name] for name in self._kept]

    def fill(self) -> None:
        replica = self._replica
        self.run()
        if self._outdated:
            message = f"{min(self._outdated)} is gone, or has changed too much to be replaced"
            raise SqlError(
                SqlState.DEPENDENT_OBJECTS_STILL_EXIST, f"{message}, and a local object needs it"
            )
        for name, old in self._derived.items():
            new = replica.find(name, "regprocedure" if isinstance(old, Routine) else "regclass")
            if new and new.oid != old.oid and replica.owns(new):
                replica.put(replace(new, owner_oid=old.owner_oid, acl=old.acl))
        for enum in self._new.enums:
            found = replica.find(enum.name, "regtype")
            enum.local_oid = found.oid if found else 0
        wanted = {each.local_oid for each in self._new.enums}
        for each in replica.objects():
            if isinstance(each, EnumType) and each.oid not in wanted:
                replica.attempt(f"DROP TYPE {replica.name(each)}")
        self._new.left_out += self._left_out

    # Clearing the way.

    def _pair_tables(self) -> dict[str, PublishedTable]:
        """Give each table its local one: that of its OID, or else one that has lost its own."""
        unpaired = {each.oid: each for each in self._old.tables}
        before: dict[str, PublishedTable] = {}
        for table in self._new.tables if self._is_same_source else ():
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
            or replica.catalog.get(local.subscription_oid)
            or not {quote_identifier(each.name) for each in local.columns} <= table.columns.keys()
            or (local.populated and replica.run(f"SELECT FROM {table.name} LIMIT 1"))
        ):
            message = f"the local {table.name} is in the way of the source's; drop or rename it"
            raise SqlError(SqlState.DUPLICATE_TABLE, message)
        replica.adopt(local)
        return local.oid

    def _drop_derived(self) -> None:
        replica, tables = self._replica, {each.local_oid for each in self._old.tables}
        tables |= {each.local_oid for each in self._new.tables}
        found = (it for it in replica.objects() if isinstance(it, View | Table | Routine))
        self._derived = {replica.name(it): it for it in found if it.oid not in tables}
        left = list(self._derived)
        while left != (left := [each for each in left if not self._try_dropping(each)]):
            pass
        self._outdated = set(left)

    def _try_dropping(self, name: str) -> bool:
        return self._replica.attempt(f"DROP {kind_of(self._derived[name])} {name}")

    def _alter_enums(self) -> bool:
        """Tells if a label was renamed. The stream then has both of its spellings."""
        replica, now = self._replica, {each.oid: each for each in self._new.enums}
        taken = {each.name for each in self._new.enums}
        names: dict[int, str] = {}
        has_renamed = False
        for old in self._old.enums:
            if not isinstance(local := replica.catalog.get(old.local_oid), EnumType):
                continue
            if self._is_same_source and (new := now.get(old.oid)):
                has_renamed |= self._alter_labels(local, old, new)
                names[local.oid] = new.name
            elif old.name in taken:
                replica.run(f"ALTER TYPE {replica.name(local)} RENAME TO replaced_{local.oid}")
        self._rename("TYPE", names)
        replica.allow_new_labels()
        return has_renamed

    def _alter_labels(self, local: EnumType, old: PublishedEnum, new: PublishedEnum) -> bool:
        alter = f"ALTER TYPE {self._replica.name(local)}"
        renamed = [oid for oid, label in old.labels.items() if new.labels[oid] != label]
        steps = [(old.labels[oid], f"renamed_{oid}") for oid in renamed]
        for was, now in steps + [(f"renamed_{oid}", new.labels[oid]) for oid in renamed]:
            self._replica.run(f"{alter} RENAME VALUE {quote_literal(was)} TO {quote_literal(now)}")
        place = ""
        for oid, label in reversed(new.labels.items()):
            if oid not in old.labels:
                self._replica.run(f"{alter} ADD VALUE IF NOT EXISTS {quote_literal(label)} {place}")
            place = f"BEFORE {quote_literal(label)}"
        return bool(renamed)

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
        oid, names = new.local_oid, {number: name for name, number in new.columns.items()}
        # The last go first, as a generated column usually follows what it is made of.
        dropped = [name for name, number in reversed(old.columns.items()) if number not in names]
        self._alter(oid, [f"DROP {name}" for name in dropped])
        moved = {number: it for it, number in old.columns.items() if names.get(number, it) != it}
        steps = [(name, f'"renamed {number}"') for number, name in moved.items()]
        for was, now in steps + [(f'"renamed {number}"', names[number]) for number in moved]:
            self._alter(oid, [f"RENAME {was} TO {now}"])

    def _rename(self, kind: str, names: dict[int, str]) -> None:
        """By way of spare names, because two may have swapped theirs."""
        moved = {oid: name for oid, name in names.items() if self._name(oid) != name}
        for oid in moved:
            self._replica.run(f"ALTER {kind} {self._name(oid)} RENAME TO renamed_{oid}")
        for oid, name in moved.items():
            [(parts,)] = ask(self._source, "SELECT parse_ident(%s)", name)
            schema, last = map(quote_identifier, parts)
            self._replica.run(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            if self._name(oid) != f"{schema}.renamed_{oid}":
                self._replica.run(f"ALTER {kind} {self._name(oid)} SET SCHEMA {schema}")
            self._replica.run(f"ALTER {kind} {self._name(oid)} RENAME TO {last}")

    def _alter(self, oid: int, actions: Sequence[str]) -> None:
        if actions:
            self._replica.run(f"ALTER TABLE {self._name(oid)} {', '.join(actions)}")

    def _name(self, oid: int) -> str:
        return self._replica.name(self._replica.catalog.require(oid, CatalogObject))

    # The import, where it differs.

    def _ask(self, query: LiteralString) -> list[Any]:
        rows = super()._ask(query)
        if query is introspection.TABLES:
            return [row for row in rows if row[1] in self._tables]
        if query is introspection.COLUMNS:
            tables = self._tables
            return [it for it in rows if it[0] not in tables or it[1] in tables[it[0]].columns]
        if query is introspection.FUNCTIONS:
            unfollowed = dict(self._ask(introspection.UNFOLLOWED_FUNCTIONS))
            self._left_out.extend(unfollowed.items())
            return [row for row in rows if row[0] not in unfollowed]
        if query is introspection.SEQUENCES:
            return [row for row in rows if self._wants_position(*row)]
        return rows

    def _wants_position(self, name: str, may_read: bool, last_given: int | None) -> bool:
        self._left_out.append((f"the value of {name}", "it is that of the last schema change"))
        local = self._replica.find(name)
        return (may_read or last_given is not None) and (not local or self._replica.owns(local))

    def _copy_table(self, name: str, estimated_rows: int, *, only: bool = True) -> None:
        replica, table, columns = self._replica, self._tables.get(name), self._columns[name]
        if name in self._kept:
            for column in columns:
                self._type(column)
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
        if table and name not in self._untouched:
            required = [f"ALTER {each.name} SET NOT NULL" for each in columns if each.not_null]
            self._alter(table.local_oid, required if self._with_rows else [])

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
        wanted = [_Column(*row) for row in ask(replica.connection, _COLUMNS, name)]
        replica.run(f"DROP TABLE {name}; ALTER TABLE {self._name(oid)} RENAME TO {last}")
        present = [_Column(*row) for row in ask(replica.connection, _COLUMNS, name)]
        kept: dict[str, _Column] = {}
        rest = iter(present)
        for column in wanted:
            found = next((each for each in rest if each.name == column.name), None)
            if found is None or found.generated != column.generated:
                break
            kept[found.name] = found
        self._alter(oid, [f"DROP {it.name}" for it in reversed(present) if it.name not in kept])
        for it in wanted:
            type = it.type + it.collation
            if it.name not in kept:
                generated = f"GENERATED ALWAYS AS ({it.generated}) STORED" if it.generated else ""
                self._alter(oid, [f"ADD {it.name} {type} {generated}"])
            elif kept[it.name] != it:
                self._alter(
                    oid, [f"ALTER {it.name} TYPE {type}{' USING NULL' * (not it.generated)}"]
                )

    def _domain_checks(self) -> Iterable[Step]:
        """They have no names by which to find that they are there."""
        done = tuple(f"ALTER TABLE {name} ADD " for name in self._untouched)
        return (each for each in super()._domain_checks() if not each.statement.startswith(done))

    def _before_views(self) -> None:
        """Functions come after the constraints, so that applying a row calls none of them."""
        names = self._local_functions()
        steps = self._portable_functions() if self._with_rows else []
        refused = {it: "a local one has its name" for it in steps if it.what in names}
        refused |= self._rounds([each for each in steps if each not in refused])
        self._left_out.extend([(step.what, why) for step, why in refused.items()])
        self._outdated -= {it.what.removeprefix("function ") for it in steps if it not in refused}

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

    def _try_each(self, steps: Iterable[Step]) -> None:
        for step in steps:
            why = self._portability.objection(step.tree)
            if not self._new.has_all_rows and " FOREIGN KEY (" in step.statement:
                why = "the publication leaves out rows"
            try:
                if not why and (self._with_rows or step.statement.startswith("CREATE TYPE")):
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
