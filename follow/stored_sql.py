"""Finds the views and expressions of a PostgreSQL that would give other answers on Howdah.

Howdah would accept `max(position)` over a `pg_lsn` that it keeps as text, or ORDER BY on a column
whose collation it does not have exactly. The SQL does not show either, but the tree that
PostgreSQL stores (`pg_node_tree`) has the type and the collation of every operation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from .client import Connection
from .locales import Collations, LocaleUse

_TOKEN = re.compile(r"[{}()]|(?:\\.|[^\s{}()\\])+", re.DOTALL)
_SORTS = ("sortClause", "aggorder", "aggdistinct")


_USES = {
    **dict.fromkeys(("<", "<=", ">", ">=", "min", "max", "array_sort"), LocaleUse.ORDER),
    **dict.fromkeys(("lower", "upper", "initcap", "casefold"), LocaleUse.CASE),
    **dict.fromkeys(("~~*", "!~~*", "~*", "!~*"), LocaleUse.CASE),
    **dict.fromkeys(("~", "!~"), LocaleUse.CLASSES),
}
_CALLEES = """
SELECT oid::int8, oprname::text FROM pg_operator WHERE oprname = ANY (%(names)s)
UNION ALL
SELECT oid::int8, proname::text FROM pg_proc WHERE proname = ANY (%(names)s) OR proname ~ '^regexp_'
"""
_COLLATION = """
SELECT format('%%I.%%I', nspname, collname)
FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace WHERE c.oid = %s
"""


@dataclass(slots=True)
class _Node:
    kind: str = ""
    fields: dict[str, list["_Node | str"]] = field(default_factory=dict[str, list["_Node | str"]])

    def numbers(self, *names: str) -> list[int]:
        values = (it for name in names for it in self.fields.get(name, ()))
        return [int(it) for it in values if isinstance(it, str) and it.isdecimal()]

    def children(self, *names: str) -> list["_Node"]:
        return [it for name in names for it in self.fields.get(name, ()) if isinstance(it, _Node)]


class Portability:
    def __init__(self, source: Connection, target: Connection) -> None:
        self.collations = Collations(source, target)
        self.types: dict[int, str] = {}
        """By OID, each type whose values cannot be used, and the reason."""
        self.relations: dict[int, str] = {}
        """The same for relations."""
        self.absent: dict[int, str] = {}
        """The same for those that are left out, and so can mislead nobody."""
        self._source = source
        callees = source.execute(_CALLEES, {"names": list(_USES)})
        self._uses = {
            int(str(oid)): _USES.get(str(name), LocaleUse.CLASSES) for oid, name in callees
        }
        self._name_of = cache(self._ask_name)

    def objection(self, tree: str | None) -> str | None:
        """Why the SQL with this tree would not mean the same, if it would not."""
        for node in _nodes(tree or ""):
            reasons = (
                *map(self.types.get, node.numbers("vartype")),
                *map(self.relations.get, node.numbers("relid")),
                *map(self.absent.get, node.numbers("relid")),
                *(self._difference(oid, use) for oid, use in self._collated(node) if oid),
            )
            if reason := next(filter(None, reasons), None):
                return reason
        return None

    def _collated(self, node: _Node) -> Iterator[tuple[int, LocaleUse]]:
        """The collations that `node` itself relies on, and for what."""
        is_ordering = node.kind in ("MINMAXEXPR", "ROWCOMPAREEXPR")
        callees = node.numbers("opno", "funcid", "aggfnoid", "winfnoid")
        uses = [LocaleUse.ORDER] if is_ordering else [*filter(None, map(self._uses.get, callees))]
        for oid in node.numbers("inputcollid", "inputcollids"):
            yield from ((oid, use) for use in uses)
        yield from ((oid, LocaleUse.EQUALITY) for oid in node.numbers("varcollid"))
        windows = node.children("windowClause")
        keys = [*node.children(*_SORTS), *(it for w in windows for it in w.children("orderClause"))]
        sorted_by = {number for key in keys for number in key.numbers("tleSortGroupRef")}
        for target in node.children("targetList", "args"):
            if sorted_by.intersection(target.numbers("ressortgroupref")):
                yield from ((oid, LocaleUse.ORDER) for oid in _result_collations(target))

    def _difference(self, collation: int, use: LocaleUse) -> str | None:
        name = self._name_of(collation)
        if use not in self.collations.differences(name) or self.collations.has_substitute(name):
            return None
        return f"it {use} by the collation {name}, which cannot be had exactly"

    def _ask_name(self, collation: int) -> str:
        [(name,)] = self._source.execute(_COLLATION, [collation])
        return str(name)


def _result_collations(target: _Node) -> Iterator[int]:
    for value in target.children("expr"):
        names = [it for it in value.fields if it.endswith(("collid", "collOid"))]
        yield from value.numbers(*(it for it in names if it != "inputcollid"))
        for subquery in value.children("subselect"):
            for first in subquery.children("targetList")[:1]:
                yield from _result_collations(first)


def _nodes(tree: str) -> Iterator[_Node]:
    """Every `{KIND :field value ...}`, innermost first. A list's items become the field's."""
    stack: list[tuple[_Node, str]] = [(_Node(), "")]
    for token in _TOKEN.findall(tree):
        node, name = stack[-1]
        if token == "{":
            stack.append((child := _Node(), ""))
            node.fields.setdefault(name, []).append(child)
        elif token == "}":
            stack.pop()
            # A join lists all columns of its inputs, whether or not the query uses them.
            if all(inside != "joinaliasvars" for _, inside in stack):
                yield node
        elif not node.kind:
            node.kind = token
        elif token.startswith(":"):
            stack[-1] = (node, token[1:])
        else:
            node.fields.setdefault(name, []).append(token)
