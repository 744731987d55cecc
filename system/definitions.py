"""The SQL that defines a constraint, an index or a column's expression, as PostgreSQL prints it."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from urllib.parse import urlencode

from ..catalog.collations import collation_name
from ..catalog.objects import (
    Attribute,
    Check,
    Domain,
    Event,
    ForeignKey,
    HashBound,
    Index,
    IndexColumn,
    Key,
    ListBound,
    RangeBound,
    RangeEnd,
    ReferentialAction,
    RoutineParameter,
    StoredSql,
    Table,
    Trigger,
    View,
)
from ..catalog.operator_classes import key_class
from ..catalog.routines import trigger_function
from ..planner.deparse import show_expression, show_query, show_when
from ..planner.deparse.names import qualified_name, relation_name, routine_name
from ..planner.parse import parse_expression, quote_identifier, quote_literal
from ..planner.parse import syntax as s
from ..planner.validate import is_polymorphic, partition_key_types
from ..values.codecs import codec
from ..values.datum import Datum
from ..values.types import BOOL, INT4, NUMERIC, Type
from .context import SystemContext
from .inventory import Inventory, inventory_of
from .members import TableConstraint, index_expressions

_NO_TABLE = Table(oid=0, name="", columns=(), last_column_id=0)


class NodeTree(StrEnum):
    """A `pg_node_tree` here does not hold an expression, but says where that is stored."""

    DEFAULT = "DEFAULT"
    CHECK = "CHECK"
    USING = "USING"
    ALLOWING = "ALLOWING"
    """A policy's WITH CHECK."""
    KEYS = "KEYS"
    PREDICATE = "PREDICATE"
    QUERY = "QUERY"
    WHEN = "WHEN"
    BOUND = "BOUND"

    def of(self, oid: int, member: int = 0) -> str:
        return f"{{{self} {oid} {member}}}"


_OUTPUT_SETTINGS = ("datestyle", "intervalstyle", "timezone", "extra_float_digits", "bytea_output")
_VALUE = re.compile(r"""'[^']*'|"[^"]*"|(?<![.:])\b(value)\b""")
_SIDES = {-1: "MINVALUE", 1: "MAXVALUE"}
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
_TREE = re.compile(r"\{([A-Z]+) ([0-9]{1,10}) ([0-9]{1,10})\}")


def action_text(action: ReferentialAction) -> str:
    return action.name.replace("_", " ")


@dataclass(frozen=True)
class Definitions:
    """Prints names as the session's search path needs them. `pretty` spares parentheses."""

    context: SystemContext
    pretty: bool = False

    @cached_property
    def _inventory(self) -> Inventory:
        return inventory_of(self.context)

    @cached_property
    def _style(self) -> Hashable:
        """Everything besides the catalog that the text depends on."""
        path = (schema.oid for schema in self.context.catalog.path)
        return (self.pretty, *path, *(self.context.settings[name] for name in _OUTPUT_SETTINGS))

    def query(self, oid: int) -> str | None:
        view = self._inventory.relation(oid)
        if not (isinstance(view, Table | View) and view.query):
            return None
        text = show_query(view, self.context.catalog, self.context, pretty=self.pretty)
        if isinstance(view, Table) and view.fixed_settings:
            # It is a comment so that PostgreSQL can restore a dump too, with an ordinary view.
            text += f"\n  /* howdah incremental: {urlencode(view.fixed_settings, safe='/,')} */"
        return f"{text};"

    def expression(self, stored: StoredSql, table: Table, column: Attribute | None = None) -> str:
        type = column and column.type
        catalog = self.context.catalog
        return show_expression(stored, table, type, catalog, self.context, pretty=self.pretty)

    def tree(self, text: str) -> str | None:
        """What a `pg_node_tree` refers to, if that still exists."""
        found = _TREE.fullmatch(text)
        if not found:
            return None
        kind, member = found[1], int(found[3])
        domain = self._inventory.get(int(found[2]), Domain)
        match domain.as_table if domain else self._inventory.relation(int(found[2])):
            case Table() | View() as table if kind == NodeTree.DEFAULT:
                columns = (each for each in table.columns if each.id == member)
                return next((self.column_expression(table, each) for each in columns), None)
            case Table() as table if kind == NodeTree.CHECK:
                checks = (each.condition for each in table.checks if each.oid == member)
                return next((self.expression(each, table) for each in checks), None)
            case Table() as table if kind in (NodeTree.USING, NodeTree.ALLOWING):
                policies = (each for each in table.policies if each.oid == member)
                parts = (each.using if kind == NodeTree.USING else each.check for each in policies)
                return next((self.expression(each, table) for each in parts if each), None)
            case Table() as table if kind == NodeTree.BOUND and table.is_partition:
                return self._bound(table)
            case Index() as index:
                table = self._inventory.require(index.table_oid, Table)
                parts = index_expressions(index) if kind == NodeTree.KEYS else [index.predicate]
                return ", ".join(self.expression(each, table) for each in parts if each)
            case _:
                return None

    def partition_key(self, table: Table) -> str | None:
        if table.partitioning is None:
            return None
        keys = ", ".join(self.key_text(table, each) for each in table.partitioning.keys)
        return f"{table.partitioning.strategy.name} ({keys})"

    def _bound(self, table: Table) -> str:
        types = partition_key_types(self._inventory.parents(table)[0], self.context.catalog)

        def shown(value: Datum, type: Type) -> str:
            if value is None or type.is_a(BOOL):
                return "NULL" if value is None else str(value).lower()
            text = codec(type, self.context).render(value)
            is_bare = (
                text.isdigit()
                if type.is_a(INT4)
                else type.is_a(NUMERIC) and _DECIMAL.fullmatch(text)
            )
            return text if is_bare else quote_literal(text)

        def ends(bound: Iterable[RangeEnd]) -> str:
            pairs = zip(bound, types, strict=True)
            return ", ".join(_SIDES.get(side) or shown(it, type) for (side, it), type in pairs)

        match table.bound:
            case RangeBound(lower, upper):
                return f"FOR VALUES FROM ({ends(lower)}) TO ({ends(upper)})"
            case ListBound(values):
                return f"FOR VALUES IN ({', '.join(shown(each, types[0]) for each in values)})"
            case HashBound(modulus, remainder):
                return f"FOR VALUES WITH (modulus {modulus}, remainder {remainder})"
            case None:
                return "DEFAULT"

    def column_expression(self, table: Table | View, column: Attribute) -> str | None:
        table = table.as_table if isinstance(table, View) else table
        if column.generated or column.default is None:
            return column.generated and self.expression(column.generated, table, column)
        # A query about one table's columns reads the defaults of all, so they are kept.
        known, key = self._inventory.defaults, (column.default, column.type, self._style)
        if key not in known:
            known[key] = self.expression(column.default, table, column)
        return known[key]

    def parameter_default(self, parameter: RoutineParameter) -> str | None:
        typed = None if is_polymorphic(parameter.type) else Attribute(0, "", parameter.type)
        return parameter.default and self.expression(parameter.default, _NO_TABLE, typed)

    def condition(self, constraint: TableConstraint) -> str:
        """That of a check, or of NOT NULL."""
        own, table = constraint.definition, constraint.table
        text = (
            self.expression(own.condition, table)
            if isinstance(own, Check)
            else f"{own.name} IS NOT NULL"
        )
        if self._inventory.get(table.oid, Domain):
            return _VALUE.sub(lambda it: "VALUE" if it[1] else it[0], text)
        return text

    def constraint(self, constraint: TableConstraint) -> str:
        table = constraint.table
        match constraint.definition:
            case Key() as key:
                text = self._key(key, table)
            case Check(inheritable=inheritable):
                text = f"CHECK ({self.condition(constraint)}){'' if inheritable else ' NO INHERIT'}"
            case ForeignKey() as key:
                text = f"FOREIGN KEY ({_names(table, key.columns)}) {self._references(key, table)}"
            case Attribute() if self._inventory.get(table.oid, Domain):
                text = "NOT NULL"
            case Attribute(name=name, not_null_inheritable=inheritable):
                text = f"NOT NULL {quote_identifier(name)}{'' if inheritable else ' NO INHERIT'}"
        if not constraint.enforced:
            return f"{text} NOT ENFORCED"
        return text if constraint.valid else f"{text} NOT VALID"

    def _key(self, key: Key, table: Table) -> str:
        kind = "PRIMARY KEY" if key.primary else "UNIQUE"
        nulls = "" if key.nulls_distinct else " NULLS NOT DISTINCT"
        text = f"{kind}{nulls} ({_names(table, key.columns)})"
        index = self._inventory.require(key.index_oid, Index)
        text += f" INCLUDE ({_names(table, index.include)})" if index.include else ""
        text += " DEFERRABLE" * index.deferrable
        return text + " INITIALLY DEFERRED" * index.initially_deferred

    def _references(self, key: ForeignKey, table: Table) -> str:
        target = self._inventory.require(key.target_oid, Table)
        name = relation_name(target, self.context.catalog)
        clauses = [f"REFERENCES {name}({_names(target, key.target_columns)})"]
        if key.match_full:
            clauses.append("MATCH FULL")
        for event, action in (("UPDATE", key.on_update), ("DELETE", key.on_delete)):
            if action is not ReferentialAction.NO_ACTION:
                clauses.append(f"ON {event} {action_text(action)}")
        if key.on_delete_columns:
            clauses.append(f"({_names(table, key.on_delete_columns)})")
        if key.deferrable:
            clauses.append(
                "DEFERRABLE INITIALLY DEFERRED" if key.initially_deferred else "DEFERRABLE"
            )
        return " ".join(clauses)

    def trigger(self, table: Table | View, trigger: Trigger) -> str:
        names = {each.id: quote_identifier(each.name) for each in table.columns}
        of = ", ".join(names[each] for each in trigger.columns)
        events = (
            f"UPDATE OF {of}" if each is Event.UPDATE and of else each
            for each in Event
            if each in trigger.events
        )
        name = (relation_name if self.pretty else qualified_name)(table, self.context.catalog)
        clauses = [
            "CREATE CONSTRAINT TRIGGER" if trigger.is_constraint else "CREATE TRIGGER",
            quote_identifier(trigger.name),
            f"{trigger.timing} {' OR '.join(events)} ON {name}",
        ]
        if trigger.is_constraint:
            clauses.append("DEFERRABLE" if trigger.deferrable else "NOT DEFERRABLE")
            clauses.append(f"INITIALLY {'DEFERRED' if trigger.initially_deferred else 'IMMEDIATE'}")
        tables = {"OLD": trigger.old_table, "NEW": trigger.new_table}
        if named := [f"{k} TABLE AS {quote_identifier(v)}" for k, v in tables.items() if v]:
            clauses += ["REFERENCING", *named]
        clauses.append(f"FOR EACH {'ROW' if trigger.for_each_row else 'STATEMENT'}")
        if condition := self.trigger_condition(table, trigger):
            clauses.append(f"WHEN ({condition})")
        return " ".join([*clauses, self.trigger_action(trigger)])

    def trigger_condition(self, table: Table | View, trigger: Trigger) -> str | None:
        context = self.context
        return trigger.when and show_when(
            trigger.when, table, context.catalog, context, pretty=self.pretty
        )

    def trigger_action(self, trigger: Trigger) -> str:
        function = trigger_function(trigger, self.context.catalog.object)
        arguments = ", ".join("'" + each.replace("'", "''") + "'" for each in trigger.arguments)
        return f"EXECUTE FUNCTION {routine_name(function, self.context.catalog)}({arguments})"

    def index(self, index: Index) -> str:
        table = self._inventory.require(index.table_oid, Table)
        name = (relation_name if self.pretty else qualified_name)(table, self.context.catalog)
        keys = ", ".join(
            self.index_key(index, each) + self._key_options(each, index.method)
            for each in index.columns
        )
        clauses = [
            f"CREATE {'UNIQUE ' if index.unique else ''}INDEX {quote_identifier(index.name)}",
            f"ON {'ONLY ' * bool(table.partitioning)}{name} USING {index.method} ({keys})",
        ]
        if index.include:
            clauses.append(f"INCLUDE ({_names(table, index.include)})")
        if not index.nulls_distinct:
            clauses.append("NULLS NOT DISTINCT")
        if index.options:
            options = (each.partition("=") for each in index.options)
            clauses.append(
                f"WITH ({', '.join(f'{it[0]}={quote_literal(it[2])}' for it in options)})"
            )
        if index.predicate:
            clauses.append(f"WHERE {self.expression(index.predicate, table)}")
        return " ".join(clauses)

    def _key_options(self, key: IndexColumn, method: str) -> str:
        text = f" {quote_identifier(key.operator_class)}" if key.operator_class else ""
        known = key_class(method, key.operator_class, None)
        catalog = self.context.catalog
        installed = known and known.extension and catalog.installed(known.extension)
        if known and installed and all(it.oid != installed.parent_oid for it in catalog.path):
            text = f" {qualified_name(replace(installed, name=known.name), catalog)}"
        if key.collation:
            text = f" COLLATE {collation_name(key.collation, self.context.catalog)}{text}"
        text += " DESC" if key.descending else ""
        if key.nulls_first == key.descending:
            return text
        return f"{text} NULLS {'FIRST' if key.nulls_first else 'LAST'}"

    def index_key(self, index: Index, key: IndexColumn) -> str:
        return self.key_text(self._inventory.require(index.table_oid, Table), key.column)

    def key_text(self, table: Table, key: int | StoredSql) -> str:
        if isinstance(key, int):
            return _names(table, [key])
        text = self.expression(key, table)
        is_call = isinstance(parse_expression(key.text), s.Call | s.SpecialForm)
        return text if is_call else f"({text})"


def _names(table: Table, columns: Iterable[int]) -> str:
    return ", ".join(quote_identifier(table.column(id).name) for id in columns)
