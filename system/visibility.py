"""The standard's views show a role only the objects that it has some right to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..catalog.objects import Relation, Table, View, VirtualTable
from ..catalog.privileges import Privilege
from ..catalog.reader import TableStatistics
from ..storage.arrays import as_chunk
from ..storage.piece import Piece
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.kernels import compute
from ..values.types import BOOL
from .builtins import builtin_catalog
from .context import SystemContext


@dataclass(frozen=True, slots=True)
class _Some:
    piece: Piece
    shown: Chunk
    statistics: TableStatistics

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [compute("filter", each, self.shown) for each in self.piece.read(attribute_ids)]


def visible(table: VirtualTable, piece: Piece, context: SystemContext) -> Piece:
    """The names of the table's columns say what its rows are about."""
    columns = {each.name: each for each in table.columns}
    for names, is_shown in _TESTS:
        if all(name in columns for name in names):
            vectors = piece.read([columns[name].id for name in names])
            rows = zip(*(as_chunk(each).to_pylist() for each in vectors), strict=True)
            shown = [is_shown(context, *row) for row in rows]
            return _Some(piece, codec(BOOL).to_column(shown), TableStatistics(sum(shown), {}))
    return piece


def _has_part(context: SystemContext, grantor: str, grantee: str) -> bool:
    roles = filter(None, map(context.catalog.catalog.role, (grantor, grantee)))
    authority = context.authority
    return grantee == "PUBLIC" or any(authority.has_privileges_of(each.oid) for each in roles)


def _sees_schema(context: SystemContext, name: str) -> bool:
    schema, authority = context.catalog.schema(name), context.authority
    return schema is not None and (authority.owns(schema) or bool(authority.held(schema)))


def _sees(context: SystemContext, schema: str, name: str, column: str | None = None) -> bool:
    relation, authority = _relation(context, schema, name), context.authority
    if relation is None or authority.owns(relation):
        return relation is not None
    if column is None or not isinstance(relation, Table | View | VirtualTable):
        return bool(authority.held_on_any_column(relation) - {Privilege.MAINTAIN})
    ids = (each.id for each in relation.columns if each.name == column)
    return bool(authority.held_on_column(relation, next(ids, 0)))


def _relation(context: SystemContext, schema_name: str, name: str) -> Relation | None:
    schema = context.catalog.schema(schema_name)
    if schema is None:
        return None
    source = context.catalog.catalog if schema.parent_oid else builtin_catalog()
    return source.relation(schema.oid, name)


_TESTS: Sequence[tuple[tuple[str, ...], Callable[..., bool]]] = (
    (("grantor", "grantee"), _has_part),
    (("table_schema", "table_name", "column_name"), _sees),
    (("table_schema", "table_name"), _sees),
    (("sequence_schema", "sequence_name"), _sees),
    (("schema_name",), _sees_schema),
)
