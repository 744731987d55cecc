"""CREATE TABLE, VIEW, MATERIALIZED VIEW and SEQUENCE."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from ....values.errors import unsupported
from ....values.quoting import quote_identifier
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import columns, constraints, cursors, options, partitions, queries, sequences, types

_ON_COMMITS = {action.lower(): action for action in s.OnCommit}
_COPIED = frozenset(("comments", "constraints", "defaults", "generated", "identity", "indexes"))
_LIKE_OPTIONS = ("all", "compression", "statistics", "storage", *_COPIED)
_INCREMENTAL = re.compile(r"\s*/\* howdah incremental: ([^*]*) \*/")
"""What `pg_get_viewdef` puts after the query of an incremental view, and so a dump has."""


def create_table(p: Parser, position: int, *, temporary: bool) -> s.CreateTable | s.CreateTableAs:
    if_not_exists = p.accept("if not exists")
    name = p.object_name()
    if p.key == "of":
        raise unsupported("a typed table", p.position)
    if p.begins("partition of"):
        parents = (p.object_name(),)
        elements = p.enclosed_list(_partition_element) if p.key == "(" else ()
        bound = partitions.bound(p)
    elif p.key != "(" or (p.peek(2) in (",", ")") and p.at_name(offset=1)):
        table = _filled_by_query(p, name, position, materialized=False)
        return replace(table, temporary=temporary, if_not_exists=if_not_exists)
    else:
        elements, bound = () if p.accept("( )") else p.enclosed_list(_element), None
        parents = p.enclosed_list(Parser.object_name) if p.accept("inherits") else ()
    partition_by = partitions.partition_by(p)
    storage, on_commit = _storage(p)
    command = s.CreateTable(
        name, elements, temporary, if_not_exists, on_commit, storage, position=position
    )
    return replace(command, parents=parents, bound=bound, partition_by=partition_by)


def create_external_table(p: Parser, position: int) -> s.CreateExternalTable:
    if_not_exists = p.accept("if not exists")
    name = p.object_name()
    declared = p.enclosed_list(lambda p: (p.name(), types.type_name(p))) if p.key == "(" else ()
    format = p.word_or_string() if p.begins("stored as") else None
    p.expect("location")
    locations = p.list_of(Parser.string)
    found = p.enclosed_list(_file_option) if p.accept("options") else ()
    return s.CreateExternalTable(
        name, declared, locations, format, found, if_not_exists, position=position
    )


def _file_option(p: Parser) -> s.Option:
    position, name = p.position, p.label()
    return s.Option(name, options.option_value(p), position=position)


def create_materialized_view(p: Parser, position: int) -> s.CreateTableAs:
    if_not_exists = p.accept("if not exists")
    view = _filled_by_query(p, p.object_name(), position, materialized=True)
    assert isinstance(view.query, s.Spelled)
    if mark := _INCREMENTAL.match(p.sql, view.query.position + len(view.query.text)):
        settings = tuple(parse_qsl(mark[1]))
        view = replace(view, incremental=True, with_data=True, fixed_settings=settings)
    return replace(view, if_not_exists=if_not_exists)


def create_incremental_view(p: Parser, position: int) -> s.CreateTableAs:
    return replace(create_materialized_view(p, position), incremental=True)


def _partition_element(p: Parser) -> s.ColumnDefinition | s.Constraint:
    if constraints.at_table_constraint(p):
        return constraints.table_constraint(p)
    return columns.column_options(p)


def _element(p: Parser) -> s.ColumnDefinition | s.Constraint | s.LikeTable:
    if p.key == "like":
        return _like(p)
    if constraints.at_table_constraint(p):
        return constraints.table_constraint(p)
    return columns.column_definition(p)


def _like(p: Parser) -> s.LikeTable:
    position = p.position
    p.advance()
    table = p.object_name()
    including = frozenset[str]()
    while verb := p.accept_any("including", "excluding"):
        option = p.expect_any(*_LIKE_OPTIONS)
        chosen = _COPIED if option == "all" else _COPIED & {option}
        including = including | chosen if verb == "including" else including - chosen
    return s.LikeTable(table, including, position=position)


def _storage(p: Parser) -> tuple[tuple[s.Option, ...], s.OnCommit | None]:
    if p.accept("using"):
        options.access_method(p)
    storage = () if p.begins("without oids") else options.with_storage_options(p)
    on_commit = p.choose(_ON_COMMITS) if p.begins("on commit") else None
    if p.accept("tablespace"):
        options.tablespace(p)
    return storage, on_commit


def _filled_by_query(
    p: Parser, name: s.ObjectName, position: int, *, materialized: bool
) -> s.CreateTableAs:
    names = p.optional_names()
    storage, on_commit = _storage(p)
    p.expect("as")
    executes = p.key == "execute" and not materialized
    query = cursors.execute(p) if executes else p.source(queries.query)
    return s.CreateTableAs(
        name,
        query,
        names,
        materialized,
        _with_data(p),
        on_commit=on_commit,
        options=storage,
        position=position,
    )


def _with_data(p: Parser) -> bool:
    return not p.accept("with") or p.choose({"data": True, "no data": False})


def refresh(p: Parser) -> s.RefreshMaterializedView:
    position = p.position
    p.expect("refresh materialized view")
    concurrently = p.accept("concurrently")
    name, with_data = p.object_name(), _with_data(p)
    if concurrently and not with_data:
        message = "REFRESH options CONCURRENTLY and WITH NO DATA cannot be used together"
        raise syntax_error(message, position)
    return s.RefreshMaterializedView(name, with_data, concurrently, position=position)


def create_view(p: Parser, position: int, *, temporary: bool, or_replace: bool) -> s.CreateView:
    recursive = p.accept("recursive")
    p.expect("view")
    name = p.object_name()
    names = p.names() if recursive else p.optional_names()
    storage = options.with_storage_options(p)
    p.expect("as")
    query = p.source(queries.query)
    if recursive:
        query = _recursive(name.last, names, query)
    if p.accept("with"):
        level = p.accept_any("cascaded", "local") or "cascaded"
        storage += (s.Option("check_option", level, position=p.position),)
        p.expect("check option")
    return s.CreateView(name, query, names, or_replace, temporary, storage, position=position)


def _recursive(name: str, names: tuple[str, ...], query: s.Spelled[s.Query]) -> s.Spelled[s.Query]:
    """`WITH RECURSIVE name (names) AS (query) SELECT names FROM name`."""
    select = s.Select(
        tuple(s.Target(s.ColumnRef((each,))) for each in names),
        (s.TableRef(s.ObjectName((name,))),),
    )
    wrapped = s.Query(select, s.With((s.Cte(name, query.node, names),), recursive=True))
    table, listed = quote_identifier(name), ", ".join(map(quote_identifier, names))
    text = f"WITH RECURSIVE {table} ({listed}) AS ({query.text}) SELECT {listed} FROM {table}"
    return s.Spelled(wrapped, text, position=query.position)


def create_sequence(p: Parser, position: int, *, temporary: bool) -> s.CreateSequence:
    if_not_exists = p.accept("if not exists")
    name, found = p.object_name(), sequences.sequence_options(p)
    return s.CreateSequence(name, found, temporary, if_not_exists, position=position)
