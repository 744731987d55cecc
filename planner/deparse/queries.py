"""Queries, in the layout of `pg_get_viewdef`: a clause and a column to a line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..parse import quote_identifier
from ..parse import syntax as s
from ..validate.names.namespaces import ScopeField
from ..validate.queries.select_list import GroupByScope, OrderByScope, SelectList
from . import calls, expressions, references, sources
from .context import STEP, PrintContext
from .names import type_name

_UNNAMED = "?column?"


@dataclass(frozen=True, slots=True)
class Labels:
    """What the columns of a query are called outside it."""

    names: Sequence[str] = ()
    """Instead of their own."""
    matter: bool = True
    """If not, `?column?` is left unsaid."""


def query(node: s.Query, at: PrintContext, labels: Labels) -> str:
    ctes = node.with_.ctes if node.with_ else ()
    at = replace(at, common_tables=at.common_tables | {each.name for each in ctes})
    match node.body:
        case s.Select(from_=items) as body:
            select = at.transcript.select_list(node)
            at = sources.with_sources(items, select.scope.visible, at)
            text = _Select(body, select, replace(at, nested=True).deeper(), labels).text(node)
        case s.Values(rows):
            shown = (",".join(expressions.text(each, at) for each in row) for row in rows)
            text = f" VALUES {', '.join(f'({row})' for row in shown)}{_order_by_number(node, at)}"
        case s.SetOperation() as body:
            text = _set_operation(body, replace(at, nested=True), labels)
            text += _order_by_number(node, at)
    at = replace(at, nested=True)
    return with_clause(node.with_, at) + text + _limits(node, at)


def subquery(node: s.Query, at: PrintContext) -> str:
    return query(node, replace(at, nested=True), Labels(matter=False))


def with_clause(node: s.With | None, at: PrintContext) -> str:
    if node is None:
        return ""
    ctes = ", ".join(_cte(each, at.deeper()) for each in node.ctes)
    return f" WITH {'RECURSIVE ' * node.recursive}{ctes}{at.line()}"


def _cte(node: s.Cte, at: PrintContext) -> str:
    assert isinstance(node.query, s.Query)
    columns = f"({', '.join(map(quote_identifier, node.columns))})" if node.columns else ""
    hint = {True: "MATERIALIZED ", False: "NOT MATERIALIZED ", None: ""}[node.materialized]
    body = query(node.query, at, Labels())
    text = f"{quote_identifier(node.name)}{columns} AS {hint}({at.line()}{body}{at.line()})"
    return text + "".join(_traversal(node, at))


def _traversal(node: s.Cte, at: PrintContext) -> Iterator[str]:
    def listed(*names: str) -> str:
        return ", ".join(map(quote_identifier, names))

    if search := node.search:
        yield f" SEARCH {'BREADTH' if search.breadth_first else 'DEPTH'} FIRST"
        yield f" BY {listed(*search.columns)} SET {listed(search.sequence_column)}"
    if cycle := node.cycle:
        yield f" CYCLE {listed(*cycle.columns)} SET {listed(cycle.mark_column)}"
        marks = [expressions.text(each, at) for each in (cycle.mark_value, cycle.mark_default)]
        if marks != ["true", "false"]:
            yield " TO {} DEFAULT {}".format(*marks)
        yield f" USING {listed(cycle.path_column)}"


def _set_operation(node: s.SetOperation, at: PrintContext, labels: Labels) -> str:
    first, *others = node.operands
    word = f"{node.operator}{' ALL' * node.all}"
    if _is_bare_operation(first):
        text = f"{_indented(first, at, labels)} "
    else:
        text = _operand(first, at, labels) + at.line()
    later = replace(labels, matter=False)
    for place, each in enumerate(others):
        text += at.line() * bool(place) + word
        if _is_bare_operation(each):
            text += f" {_indented(each, at, later)}"
        else:
            text += at.line() + _operand(each, at, later)
    return text


def _has_clauses(node: s.Query) -> bool:
    return bool(node.with_ or node.order_by or node.limit or node.offset or node.locking)


def _is_bare_operation(node: s.Query) -> bool:
    return isinstance(node.body, s.SetOperation) and not _has_clauses(node)


def _indented(node: s.Query, at: PrintContext, labels: Labels) -> str:
    return f"({at.line(STEP)}{query(node, at.deeper(), labels)}{at.line()})"


def _operand(node: s.Query, at: PrintContext, labels: Labels) -> str:
    text = query(node, at, labels)
    return f"({text})" if _has_clauses(node) else text


def _order_by_number(node: s.Query, at: PrintContext) -> str:
    if not node.order_by:
        return ""
    select = at.transcript.select_list(node)

    def key(value: s.Expression) -> str:
        place = OrderByScope(select).place(value)
        return str(place + 1) if place < len(select.targets) else expressions.text(value, at)

    return f"{at.line(1)} ORDER BY {calls.sort_keys(node.order_by, key)}"


def _limits(node: s.Query, at: PrintContext) -> str:
    clauses = [f"OFFSET {expressions.text(node.offset, at)}"] if node.offset else []
    if node.limit == s.Literal(s.LiteralKind.NULL):
        clauses.append("LIMIT ALL")
    elif node.limit:
        limit = expressions.text(node.limit, at)
        clauses.append(
            f"FETCH FIRST ({limit}) ROWS WITH TIES" if node.with_ties else f"LIMIT {limit}"
        )
    for each in node.locking:
        aliases = {source.name: quote_identifier(alias) for source, alias in at.aliases.items()}
        tables = f" OF {', '.join(aliases[it.last] for it in each.tables)}" if each.tables else ""
        wait = "" if each.wait is s.LockWait.WAIT else f" {each.wait}"
        clauses.append(f"{each.strength}{tables}{wait}")
    return "".join(f"{at.line()} {each}" for each in clauses)


class _Select:
    """`at` is already one step deeper than the keywords stand."""

    def __init__(
        self, node: s.Select, select: SelectList, at: PrintContext, labels: Labels
    ) -> None:
        self._node = node
        self._select = select
        self._at = at
        self._unnamed = None if labels.matter else _UNNAMED
        self._names = labels.names or [each.name for each in select.targets]
        self._values = [value for each in node.targets for value in self._expanded(each.expression)]

    def _expanded(self, node: s.Expression) -> Sequence[ScopeField | s.Expression]:
        """The select list with each `*` spelled out, so that it has an item for each column."""
        match node:
            case s.Star():
                return references.starred_fields(node, self._select.scope)
            case s.FieldSelect(row, None):
                known = self._at.context.resolver.shown_fields(self._at.type_of(row))
                return [s.FieldSelect(row, name) for name, _ in known]
            case _:
                return [references.plain_field(node, self._at) or node]

    def text(self, query: s.Query) -> str:
        node, at = self._node, self._at
        text = " SELECT" + " DISTINCT" * node.distinct
        if node.distinct_on:
            text += f" DISTINCT ON ({', '.join(map(self._sort_value, node.distinct_on))})"
        for place, target in enumerate(self._targets()):
            separator = at.line(4 - STEP) if place else " "
            text += "," * bool(place) + ("" if target.startswith("\n") else separator) + target
        for indent, keyword, clause in self._clauses(query):
            text += f"{at.line(indent - STEP)} {keyword} {clause}"
        return text

    def _targets(self) -> Iterator[str]:
        for value, name in zip(self._values, self._names[: len(self._values)], strict=True):
            if isinstance(value, ScopeField):
                text, own = (
                    references.column(value, self._at),
                    references.name_of(value, self._at).name,
                )
            else:
                text, own = expressions.text(value, self._at), self._unnamed
                if text.endswith(".*"):
                    text = self._whole_row(value, text)
            yield text if name == own else f"{text} AS {quote_identifier(name)}"

    def _whole_row(self, node: s.Expression, text: str) -> str:
        """A bare `t.*` among the targets would stand for its columns."""
        reading = self._at.transcript.reading(node)
        if reading and reading.value.type.relation_oid:
            return f"{text}::{type_name(reading.value.type, self._at.catalog)}"
        return f"ROW({text})"

    def _clauses(self, query: s.Query) -> Iterator[tuple[int, str, str]]:
        node, at = self._node, self._at
        if node.from_:
            yield 2, "FROM", sources.from_list(node.from_, self._select.scope.visible, at)
        if node.where:
            yield 1, "WHERE", expressions.text(node.where, at)
        if node.group_by:
            items = ", ".join(map(self._grouping, node.group_by))
            yield 1, "GROUP BY", "DISTINCT " * node.group_distinct + items
        if node.having:
            yield 0, "HAVING", expressions.text(node.having, at)
        if node.windows:
            named = (
                f"{quote_identifier(it.name)} AS {calls.window(it.spec, at)}" for it in node.windows
            )
            yield 1, "WINDOW", ", ".join(named)
        if query.order_by:
            yield 1, "ORDER BY", calls.sort_keys(query.order_by, self._sort_value)

    def _grouping(self, node: s.Expression | s.GroupingSet) -> str:
        match node:
            case s.GroupingSet(kind, items):
                word = {s.GroupingKind.EMPTY: "", s.GroupingKind.SETS: f"{kind} "}.get(kind, kind)
                is_sets = kind is s.GroupingKind.SETS
                shown = (self._set(each) if is_sets else self._grouping(each) for each in items)
                return f"{word}({', '.join(shown)})"
            case s.Row(fields, explicit=False):
                return f"({', '.join(map(self._grouping, fields))})"
            case _:
                return self._value_at(GroupByScope(self._select).place(node), node)

    def _set(self, node: s.Expression | s.GroupingSet) -> str:
        text = self._grouping(node)
        return text if isinstance(node, s.GroupingSet | s.Row) else f"({text})"

    def _sort_value(self, node: s.Expression) -> str:
        return self._value_at(OrderByScope(self._select).place(node), node)

    def _value_at(self, place: int, node: s.Expression) -> str:
        at = self._at
        value = self._values[place] if place < len(self._values) else self._expanded(node)[0]
        if not isinstance(value, ScopeField):
            return calls.sort_value(value, at)
        # A bare name would mean the output column that has it.
        name = references.name_of(value, at).name
        pairs = zip(self._values, self._names, strict=True)
        hidden = any(label == name and other is not value for other, label in pairs)
        return references.column(value, replace(at, qualify=at.qualify or hidden))
