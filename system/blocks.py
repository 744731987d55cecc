"""The large system tables, kept in blocks of relations so that DDL leaves most rows as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import groupby

from ..catalog.objects import Attribute, Domain, Index, Relation, Table, VirtualTable
from ..catalog.reader import ColumnStatistics, TableStatistics
from ..storage.piece import Piece
from ..values.columns import Chunk, Vector
from ..values.kernels import concatenated
from .inventory import KEPT_INVENTORIES, Inventory
from .members import PG_TYPE_OID
from .rows import RelationRows, SystemPiece

_OIDS_PER_BLOCK = 256
_RELATION_COLUMNS = ("attrelid", "adrelid", "conrelid")
"""These hold the OID of the relation that a row was provided for."""


@dataclass(frozen=True, slots=True)
class _Made:
    """What has been computed of one system table, for one block."""

    row_count: int
    columns: dict[int, Chunk] = field(default_factory=dict[int, Chunk])


@dataclass(frozen=True, slots=True)
class _Block:
    relations: Sequence[Relation]
    basis: Sequence[object]
    """What else their rows follow from."""
    made: dict[int, _Made] = field(default_factory=dict[int, _Made], compare=False)
    """By the OID of the system table."""


def blocked_pieces(table: VirtualTable, provider: RelationRows, db: Inventory) -> list[Piece]:
    """Where a scan can skip by relation, a piece for each block: only those read are computed."""
    key = next((each for each in table.columns if each.name in _RELATION_COLUMNS), None)
    if key is None:
        return [_BlockedPiece(table, provider, db, _blocks(db))]
    return [_BlockedPiece(table, provider, db, [block], key) for block in _blocks(db)]


class _BlockedPiece:
    def __init__(
        self,
        table: VirtualTable,
        provider: RelationRows,
        db: Inventory,
        blocks: Sequence[_Block],
        key: Attribute | None = None,
    ) -> None:
        def piece_of(block: _Block) -> SystemPiece:
            return SystemPiece(table, provider(db, block.relations))

        self._parts: list[tuple[_Made, Callable[[], SystemPiece]]] = []
        for block in blocks:
            piece = cache(partial(piece_of, block))
            if table.oid not in block.made:
                block.made[table.oid] = _Made(piece().statistics.row_count)
            self._parts.append((block.made[table.oid], piece))
        count = sum(made.row_count for made, _ in self._parts)
        first, last = blocks[0].relations[0].oid, blocks[-1].relations[-1].oid
        first = (
            0 if first <= PG_TYPE_OID <= last else first
        )  # A domain's constraint has no relation.
        bounds = ColumnStatistics(first, last, 0, min(count, last - first + 1))
        self.statistics = TableStatistics(count, {key.id: bounds} if key else {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._column(id) for id in attribute_ids]

    def _column(self, id: int) -> Chunk:
        for made, piece in self._parts:
            if id not in made.columns:
                made.columns[id] = piece().column(id)
        return concatenated([made.columns[id] for made, _ in self._parts])


@lru_cache(maxsize=KEPT_INVENTORIES)
def _blocks(db: Inventory) -> Sequence[_Block]:
    """A block is taken over from the catalog version that was read last, if it is the same."""
    latest = _latest_blocks(db.database.oid)
    blocks: dict[int, _Block] = {}
    for number, group in groupby(db.relations, lambda it: it.oid // _OIDS_PER_BLOCK):
        relations = list(group)
        new = _Block(relations, [db.roles, *(_basis(each, db) for each in relations)])
        old = latest.get(number)
        blocks[number] = old if old and old == new else new
    latest.clear()
    latest.update(blocks)
    return list(blocks.values())


@lru_cache(maxsize=KEPT_INVENTORIES)
def _latest_blocks(database_oid: int) -> dict[int, _Block]:
    return {}


def _basis(relation: Relation, db: Inventory) -> object:
    """What the rows of a relation and its parts show of other objects."""
    if isinstance(relation, Index):
        table = db.catalog.get(relation.table_oid)
        return table, db.is_complete(relation), relation.oid in db.index_parts
    if relation.oid == PG_TYPE_OID:
        return db.all_of(Domain)
    keys = relation.foreign_keys if isinstance(relation, Table) else ()
    return (
        db.member_oids.row_type(relation),
        db.parents(relation),
        relation.oid in db.indexed,
        relation.oid in db.in_foreign_keys,
        *map(db.referenced_index, keys),
    )
