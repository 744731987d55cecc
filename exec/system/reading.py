"""Reading a system table."""

from collections.abc import Sequence

from ...catalog.objects import VirtualTable
from ..context import StatementContext
from ..runtime import Piece
from .inventory import inventory_of
from .rows import FROM_CATALOG, FROM_SESSION, SystemPiece


def virtual_pieces(table: VirtualTable, context: StatementContext) -> Sequence[Piece]:
    inventory = inventory_of(context)
    if provider := FROM_SESSION.get(table.name):
        return [SystemPiece(table, provider(inventory, context))]
    if table.name not in FROM_CATALOG:
        return []
    if table.oid not in inventory.pieces:
        inventory.pieces[table.oid] = SystemPiece(table, FROM_CATALOG[table.name](inventory))
    return [inventory.pieces[table.oid]]
