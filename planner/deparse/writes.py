"""INSERT, UPDATE, DELETE and MERGE, as they stand in the body of a routine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..parse import quote_identifier
from ..parse import syntax as s
from ..validate.names.namespaces import Namespace, RowNamespace
from . import expressions, queries, sources
from .context import ColumnName, PrintContext
from .names import relation_name

_MATCHES = {s.MergeMatch.NOT_MATCHED_BY_TARGET: "NOT MATCHED"}


def write(node: s.Write, at: PrintContext) -> str:
    ctes = node.with_.ctes if node.with_ else ()
    at = outer = replace(at, common_tables=at.common_tables | {each.name for each in ctes})
    target, *others = at.transcript.sources(node)
    items = _from_items(node)
    at = sources.with_sources([node.table, *items], [target, *others], at)
    at = _with_row_versions(node, target, at)
    assert target.relation
    table = "ONLY " * node.table.name.only + relation_name(target.relation, at.catalog)
    if (alias := at.aliases[target]) != target.relation.name:
        table += f"{' AS' * isinstance(node, s.Insert)} {quote_identifier(alias)}"
    listed = sources.from_list(items, others, at.deeper())
    match node:
        case s.Insert():
            text = f"INSERT INTO {table}{_inserted(node, target, outer)}{_on_conflict(node, at)}"
        case s.Update(assignments=assignments, where=where):
            text = f"UPDATE {table} SET {_set_list(assignments, at)}"
            text += (listed and f"{at.line(2)}FROM {listed}") + _where(where, at)
        case s.Delete(where=where):
            text = f"DELETE FROM {table}" + (listed and f"{at.line(2)}USING {listed}")
            text += _where(where, at)
        case s.Merge(on=on, whens=whens):
            text = f"MERGE INTO {table}{at.line(2)}USING {listed}"
            text += f"{at.line(2)}ON {expressions.text(on, at)}"
            text += "".join(_when(each, at) for each in whens)
    return f"{queries.with_clause(node.with_, outer)} {text}{_returning(node.returning, at)}"


def _from_items(node: s.Write) -> Sequence[s.FromItem]:
    match node:
        case s.Update(from_=items) | s.Delete(using=items):
            return items
        case s.Merge(source=source):
            return [source]
        case s.Insert():
            return ()


def _with_row_versions(node: s.Write, target: Namespace, at: PrintContext) -> PrintContext:
    """EXCLUDED, OLD, NEW and the row that is returned are named as they were written."""
    readings = (at.transcript.reading(it) for it in s.walk(node) if isinstance(it, s.ColumnRef))
    visible = (it for each in readings if each for of in each.scope.clauses() for it in of.visible)
    aliases, columns = dict(at.aliases), dict(at.columns)
    for row in (each for each in visible if isinstance(each, RowNamespace)):
        alias = aliases[row] = at.aliases[target] if row.name == target.name else str(row.name)
        columns.update((each, ColumnName(alias, each.name)) for each in row.fields)
    return replace(at, aliases=aliases, columns=columns, qualify=True)


def _inserted(node: s.Insert, target: Namespace, at: PrintContext) -> str:
    if node.source is None:
        return " DEFAULT VALUES"
    body, names = node.source.body, _targets(node.columns, at)
    if isinstance(body, s.Values) and node.source == s.Query(body):
        rows = ", ".join(f"({_values(each, at)})" for each in body.rows)
        text, first = f"{at.line(2)}VALUES {rows}", body.rows[0]
        if not (names or any(isinstance(each, s.Star | s.FieldSelect) for each in first)):
            names = ", ".join(quote_identifier(it.name) for it in target.fields[: len(first)])
    else:
        text = f" {queries.query(node.source, at.deeper(), queries.Labels(matter=False))}"
    return (names and f" ({names})") + _overriding(node.overriding) + text


def _overriding(kind: s.Overriding | None) -> str:
    return f" OVERRIDING {kind} VALUE" if kind else ""


def _on_conflict(node: s.Insert, at: PrintContext) -> str:
    if (clause := node.on_conflict) is None:
        return ""
    text, bare = " ON CONFLICT", replace(at, qualify=False)
    if clause.constraint:
        text += f" ON CONSTRAINT {quote_identifier(clause.constraint)}"
    if clause.keys:
        keys = (each.expression for each in clause.keys)
        shown = ((it, expressions.text(it, bare)) for it in keys)
        listed = (key if isinstance(it, s.ColumnRef) else f"({key})" for it, key in shown)
        text += f"({', '.join(listed)}){_where(clause.key_predicate, bare)}"
    if not clause.assignments:
        return f"{text} DO NOTHING"
    return f"{text} DO UPDATE SET {_set_list(clause.assignments, at)}{_where(clause.where, at)}"


def _when(node: s.MergeWhen, at: PrintContext) -> str:
    text = f"{at.line(2)}WHEN {_MATCHES.get(node.match, node.match)}"
    text += f"{at.line(3)}AND {expressions.text(node.condition, at)}" if node.condition else ""
    match node.action:
        case s.MergeInsert(columns, values, overriding):
            names = _targets(columns, at)
            action = "INSERT" + (names and f" ({names})") + _overriding(overriding)
            action += f"{at.line(4)}VALUES ({_values(values, at)})" if values else " DEFAULT VALUES"
        case s.MergeUpdate(assignments):
            action = f"UPDATE SET {_set_list(assignments, at)}"
        case s.MergeDelete():
            action = "DELETE"
        case None:
            action = "DO NOTHING"
    return f"{text}{at.line(3)}THEN {action}"


def _set_list(nodes: Iterable[s.Assignment | s.RowAssignment], at: PrintContext) -> str:
    def shown() -> Iterator[str]:
        for each in nodes:
            if isinstance(each, s.Assignment):
                yield f"{_targets([each.target], at)} = {_values([each.value], at)}"
            elif isinstance(each.value, s.Row):
                yield f"({_targets(each.targets, at)}) = ROW({_values(each.value.fields, at)})"
            else:
                yield f"({_targets(each.targets, at)}) = {expressions.text(each.value, at)}"

    return ", ".join(shown())


def _targets(nodes: Iterable[s.ColumnTarget], at: PrintContext) -> str:
    def step(part: str | s.Bounds) -> str:
        is_field = isinstance(part, str)
        return f".{quote_identifier(part)}" if is_field else expressions.bounds(part, at)

    return ", ".join(quote_identifier(it.name) + "".join(map(step, it.path)) for it in nodes)


def _values(nodes: Iterable[s.Expression], at: PrintContext) -> str:
    return ", ".join(
        "DEFAULT" if isinstance(it, s.Default) else expressions.text(it, at) for it in nodes
    )


def _where(node: s.Expression | None, at: PrintContext) -> str:
    return f"{at.line(2)}WHERE {expressions.text(node, at)}" if node else ""


def _returning(node: s.Returning | None, at: PrintContext) -> str:
    if node is None:
        return ""

    def shown(target: s.Target) -> str:
        text = "*" if target.expression == s.Star() else expressions.text(target.expression, at)
        return f"{text} AS {quote_identifier(target.alias)}" if target.alias else text

    named = (("OLD", node.old_alias), ("NEW", node.new_alias))
    aliases = ", ".join(f"{word} AS {quote_identifier(name)}" for word, name in named if name)
    targets = f",{at.line(4)}".join(map(shown, node.targets))
    return f"{at.line(2)}RETURNING {aliases and f'WITH ({aliases}) '}{targets}"
