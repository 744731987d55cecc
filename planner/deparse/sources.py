"""The items of FROM, and the names that they and their columns are printed under."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from ..parse import quote_identifier, quote_literal
from ..parse import syntax as s
from ..validate.names.namespaces import JoinNamespace, Namespace, ScopeField
from ..validate.queries.files import file_call
from ..validate.resolver import attributes_of
from ..validate.types.names import type_or_row
from . import expressions, json_queries, queries
from .context import STEP, ColumnName, PrintContext
from .names import qualified_name, relation_name, type_name

_ITEM_INDENT = 4 - STEP


def with_sources(
    items: Sequence[s.FromItem], sources: Sequence[Namespace], at: PrintContext
) -> PrintContext:
    """`at`, where each source has an alias that no query around it has."""
    aliases, columns, added = dict(at.aliases), dict(at.columns), dict(at.added_columns)
    pairs = [pair for each in zip(items, sources, strict=True) for pair in _flattened(*each)]
    taken = {field.name for _, source in pairs for field in source.fields}
    for item, source in pairs:
        if isinstance(item, s.Join) and not item.alias:
            continue
        alias = aliases[source] = _unused(_wanted_alias(item, source), set(aliases.values()))
        for field, name in zip(source.fields, _column_names(item, source, at), strict=True):
            if name:
                columns[field] = ColumnName(alias, name)
        if source.relation and at.keep_column_names:
            known = {field.origin[1] for field in source.fields}
            new = (each for each in attributes_of(source.relation) if each.id not in known)
            added[source] = [_taking(each.name, taken) for each in new]
    qualify = at.nested or len(pairs) != 1
    return replace(at, aliases=aliases, columns=columns, added_columns=added, qualify=qualify)


def _flattened(item: s.FromItem, source: Namespace) -> Iterator[tuple[s.FromItem, Namespace]]:
    if isinstance(item, s.Join) and isinstance(source, JoinNamespace):
        yield from _flattened(item.left, source.left)
        yield from _flattened(item.right, source.right)
    yield item, source


def _wanted_alias(item: s.FromItem, source: Namespace) -> str:
    if source.relation and not item.alias:
        return source.relation.name
    return source.name or "unnamed_subquery"


def _unused(name: str, used: set[str]) -> str:
    candidates = (f"{name}_{number}" if number else name for number in count())
    return next(each for each in candidates if each not in used)


def _taking(name: str, taken: set[str]) -> str:
    taken.add(free := _unused(name, taken))
    return free


def _columns_today(source: Namespace, at: PrintContext) -> list[ScopeField | str]:
    """Its fields that are left, with the name of each added column in its place."""
    if not isinstance(source, JoinNamespace):
        left = (each for each in source.fields if each in at.columns)
        return [*left, *at.added_columns.get(source, ())]
    sides = source.left, source.right
    merged = sum(len(each.fields) for each in sides) - len(source.fields)
    own = {it if source.name is None else it.sources[0]: it for it in source.fields[merged:]}
    inner = (it for each in sides for it in _columns_today(each, at))
    rest = (each if isinstance(each, str) else own.get(each) for each in inner)
    return [*source.fields[:merged], *filter(None, rest)]


def _printed_columns(source: Namespace, at: PrintContext) -> list[str]:
    return [it if isinstance(it, str) else at.columns[it].name for it in _columns_today(source, at)]


def _column_names(item: s.FromItem, source: Namespace, at: PrintContext) -> list[str | None]:
    """The name of each field, or None for one that has been dropped since."""
    if source.relation is None:
        taken = set[str]()
        return [_taking(each.name, taken) for each in source.fields]
    today = {each.id: each.name for each in attributes_of(source.relation)}
    aliased = len(item.alias.columns) if item.alias else 0
    return [
        today.get(each.origin[1])
        and (each.name if place < aliased or at.keep_column_names else today[each.origin[1]])
        for place, each in enumerate(source.fields)
    ]


def from_list(items: Sequence[s.FromItem], sources: Sequence[Namespace], at: PrintContext) -> str:
    texts = (_item(item, source, at) for item, source in zip(items, sources, strict=True))
    return f",{at.line(_ITEM_INDENT)}".join(texts)


def _item(item: s.FromItem, source: Namespace, at: PrintContext) -> str:
    match item:
        case s.TableRef():
            return _table(item, source, at)
        case s.SubqueryRef(query, alias, lateral):
            text = f"{'LATERAL ' * lateral}({queries.query(query, at, queries.Labels())})"
            return text + _alias(source, at, with_columns=bool(alias and alias.columns))
        case s.FunctionRef():
            return _functions(item, source, at)
        case s.JsonTable(alias=alias):
            text = "LATERAL " * _reads_columns(item) + json_queries.table(item, at)
            if alias or at.aliases[source] != "json_table":
                text += _alias(source, at, with_columns=bool(alias and alias.columns))
            return text
        case s.Join():
            assert isinstance(source, JoinNamespace)
            text = _join(item, source, at)
            if item.alias:
                return f"({text}){_alias(source, at, with_columns=bool(item.alias.columns))}"
            return text if at.pretty else f"({text})"


def _has_namesakes(source: Namespace) -> bool:
    return len({each.name for each in source.fields}) < len(source.fields)


def _alias(source: Namespace, at: PrintContext, *, with_columns: bool) -> str:
    names = map(quote_identifier, _printed_columns(source, at))
    columns = f"({', '.join(names)})" if with_columns or _has_namesakes(source) else ""
    return f" {quote_identifier(at.aliases[source])}{columns}"


def _table(item: s.TableRef, source: Namespace, at: PrintContext) -> str:
    with_columns = bool(item.alias and item.alias.columns)
    if relation := source.relation:
        name = relation.name
        text = (qualified_name if name in at.common_tables else relation_name)(relation, at.catalog)
        text = "ONLY " * item.name.only + text
        printed = _printed_columns(source, at)
        with_columns = printed != [each.name for each in attributes_of(relation)][: len(printed)]
    else:
        name = item.name.last
        text = quote_identifier(name)
    if item.alias or with_columns or _has_namesakes(source) or at.aliases[source] != name:
        text += _alias(source, at, with_columns=with_columns)
    if sample := item.sample:
        values = ", ".join(expressions.text(each, at) for each in sample.arguments)
        text += f" TABLESAMPLE {quote_identifier(sample.method.last)} ({values})"
        text += f" REPEATABLE ({expressions.text(sample.seed, at)})" if sample.seed else ""
    return text


def _functions(item: s.FunctionRef, source: Namespace, at: PrintContext) -> str:
    call = file_call(item)
    texts = [
        (_file_call(call) if call else expressions.text(each.call, at)) + _typed_columns(each, at)
        for each in item.functions
    ]
    is_single = len(texts) == 1 and not item.functions[0].columns
    text = texts[0] if is_single else f"ROWS FROM({', '.join(texts)})"
    text = "LATERAL " * _reads_columns(item) + text + " WITH ORDINALITY" * item.ordinality
    return text + _alias(source, at, with_columns=True)


def _reads_columns(item: s.FromItem) -> bool:
    return any(isinstance(each, s.ColumnRef) for each in s.walk(item))


def _file_call(call: s.Call) -> str:
    def constant(node: s.Expression) -> str:
        if isinstance(node, s.Array):
            return f"ARRAY[{', '.join(map(constant, node.elements))}]"
        assert isinstance(node, s.Literal)
        return quote_literal(node.text) if node.kind is s.LiteralKind.STRING else node.text

    paths, *values = map(constant, call.arguments)
    named = zip(map(quote_identifier, call.argument_names), values, strict=True)
    return f"{call.name[-1]}({', '.join([paths, *map(' => '.join, named)])})"


def _typed_columns(function: s.TableFunction, at: PrintContext) -> str:
    def column(each: s.TypedColumn) -> str:
        type = type_or_row(each.type, at.context.resolver)
        return f"{quote_identifier(each.name)} {type_name(type, at.catalog)}"

    return f" AS ({', '.join(map(column, function.columns))})" if function.columns else ""


def _join(item: s.Join, source: JoinNamespace, at: PrintContext) -> str:
    right = _item(item.right, source.right, at)
    if at.pretty and isinstance(item.right, s.Join) and not item.right.alias:
        right = f"({right})"
    using = item.using
    if item.natural:
        using = [each for each in source.left.by_name if each in source.right.by_name]
    words = "JOIN" if item.kind is s.JoinKind.INNER else f"{item.kind} JOIN"
    if item.on:
        on = expressions.text(item.on, at)
        condition = f" ON {on}" if at.pretty else f" ON ({on})"
    elif using:
        condition = f" USING ({', '.join(map(quote_identifier, using))})"
        condition += f" AS {quote_identifier(item.using_alias)}" if item.using_alias else ""
    else:
        words, condition = ("CROSS JOIN", "") if words == "JOIN" else (words, " ON TRUE")
    left = _item(item.left, source.left, at)
    return f"{left}{at.line(_ITEM_INDENT)} {words} {right}{condition}"
