"""LIKE in CREATE TABLE: copying another relation's columns, and what goes with them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .....catalog.checks import require
from .....catalog.identities import identity_sequence
from .....catalog.inheritance import ids_in
from .....catalog.objects import (
    WHOLE_ROW,
    Attribute,
    BoundName,
    Check,
    Index,
    Sequence,
    StoredSql,
    Table,
    View,
    VirtualTable,
)
from .....catalog.privileges import Privilege
from .....planner.parse import parse_expression
from .....planner.parse import syntax as s
from .....values.errors import unsupported
from ...context import QueryContext
from .. import members, naming
from ..indexes import add_index, word_for_expression
from ..lookup import current, find_relation, not_for_kind
from .columns import with_sequence
from .constraints import attach_key, key_name


class LikeSource:
    """The relation or the composite type that a LIKE names."""

    def __init__(self, node: s.LikeTable, context: QueryContext) -> None:
        source = context.catalog.relation(node.table.parts) or find_relation(node.table, context)
        if not isinstance(source, Table | View | VirtualTable):
            raise not_for_kind(f'relation "{source.name}" is invalid in LIKE clause', source)
        is_type = isinstance(source, Table) and source.is_type
        require(source, context, Privilege.USAGE if is_type else Privilege.SELECT)
        self._source = source
        self._including = node.including
        self._context = context

    def columns(self, first_id: int) -> Iterator[Attribute]:
        for id, each in enumerate(self._source.columns, first_id):
            yield Attribute(
                id,
                each.name,
                each.type,
                comment=self._kept(each.comment),
                collation=each.collation,
            )

    def not_nulls(self) -> Iterator[s.NotNullConstraint]:
        for each in (each for each in self._source.columns if each.refuses_null):
            yield s.NotNullConstraint(
                each.not_null_name, each.name, inheritable=each.not_null_inheritable
            )

    def copy_to(self, table: Table) -> None:
        """Give the rest to `table`, which has the `columns`."""
        ids = ids_in(table, self._source)
        for original in self._source.columns:
            table = members.with_column(table, self._with_source(table, original, ids))
        self._context.transaction.put(self._with_checks(table, ids))
        if "indexes" in self._including:
            for index in self._context.catalog.indexes(self._source.oid):
                assert isinstance(self._source, Table)
                table, with_comments = current(table, self._context), "comments" in self._including
                copy_index(
                    index,
                    self._source,
                    ids,
                    table,
                    self._context,
                    with_comments=with_comments,
                )

    def _with_source(self, table: Table, original: Attribute, ids: Mapping[int, int]) -> Attribute:
        column = table.column(ids[original.id])
        if original.generated and "generated" in self._including:
            generated = moved(original.generated, ids, table)
            return replace(column, generated=generated, virtual=original.virtual)
        if original.identity and "identity" in self._including:
            assert isinstance(self._source, Table)
            options = _options_of(identity_sequence(original, self._context.catalog))
            return with_sequence(table, column, original.identity, options, self._context)
        if not original.identity and "defaults" in self._including:
            return replace(column, default=original.default or column.default)
        return column

    def _with_checks(self, table: Table, ids: Mapping[int, int]) -> Table:
        if isinstance(self._source, Table) and "constraints" in self._including:
            for check in self._source.checks:
                if inherited := _same_inherited(check, table):
                    table = members.with_constraint(table, replace(inherited, local=True))
                    continue
                members.require_free_constraint_name(table, check.name)
                copy = replace(
                    check,
                    oid=self._context.transaction.new_oid(),
                    condition=moved(check.condition, ids, table),
                    valid=check.enforced,
                    local=True,
                    comment=self._kept(check.comment),
                )
                table = members.with_constraint(table, copy)
        return table

    def _kept(self, comment: str | None) -> str | None:
        return comment if "comments" in self._including else None


def _same_inherited(check: Check, table: Table) -> Check | None:
    text = parse_expression(check.condition.text)
    named = (each for each in table.checks if each.name == check.name and not each.local)
    return next((each for each in named if parse_expression(each.condition.text) == text), None)


def copy_index(
    original: Index,
    source: Table,
    ids: Mapping[int, int],
    table: Table,
    context: QueryContext,
    *,
    with_comments: bool = False,
) -> Index:
    """Give `table` an index like one of `source`, with its key. `ids` maps the columns."""
    index = replace(
        moved_index(original, ids, table),
        oid=context.transaction.new_oid(),
        comment=original.comment if with_comments else None,
    )
    keys = (*(each.column for each in index.columns), *index.include)
    words = naming.numbered_apart(_word_for(each, table) for each in keys)
    if key := members.key_of_index(source, original.oid):
        index = replace(index, name=key_name(table, words, context, primary=key.primary))
        comment = key.comment if with_comments else None
        attach_key(table, index, context, primary=key.primary, comment=comment)
    else:
        index = replace(index, name=naming.relation_name(table, words, "idx", context))
        add_index(index, context)
    return index


def moved_index(index: Index, ids: Mapping[int, int], table: Table) -> Index:
    keys = (
        replace(
            it,
            column=ids[it.column] if isinstance(it.column, int) else moved(it.column, ids, table),
        )
        for it in index.columns
    )
    return replace(
        index,
        parent_oid=table.parent_oid,
        owner_oid=table.owner_oid,
        table_oid=table.oid,
        columns=tuple(keys),
        include=tuple(ids[id] for id in index.include),
        predicate=index.predicate and moved(index.predicate, ids, table),
        parent_index=0,
        clustered=False,
        is_replica_identity=False,
    )


def moved(stored: StoredSql, ids: Mapping[int, int], table: Table) -> StoredSql:
    """An expression over another table's row, as one over the row of `table`."""

    def rebound(name: BoundName) -> BoundName:
        columns = tuple((ids[id], text) for id, text in name.columns if id in ids)
        if WHOLE_ROW in name.used_columns:
            raise unsupported(f'copying to "{table.name}" an expression on a whole row')
        used = tuple(ids[id] for id in name.used_columns)
        return replace(name, oid=table.oid, columns=columns, used_columns=used)

    return replace(stored, names=tuple(it if it.written else rebound(it) for it in stored.names))


def _word_for(key: int | StoredSql, table: Table) -> str:
    if isinstance(key, int):
        return table.column(key).name
    return word_for_expression(parse_expression(key.text))


def _options_of(sequence: Sequence) -> list[s.SequenceOption]:
    return [
        s.SequenceOption("start", sequence.start),
        s.SequenceOption("increment", sequence.increment),
        s.SequenceOption("minvalue", sequence.minimum),
        s.SequenceOption("maxvalue", sequence.maximum),
        s.SequenceOption("cycle", sequence.cycle),
        s.SequenceOption("cache", sequence.cache),
    ]
