"""Reading a system table."""

from collections.abc import Sequence

from ...catalog.objects import VirtualTable
from ..context import StatementContext
from ..runtime import Piece
from .blocks import BlockedPiece
from .inventory import Inventory, inventory_of
from .rows import FROM_CATALOG, FROM_RELATIONS, FROM_SESSION, SystemPiece


def virtual_pieces(table: VirtualTable, context: StatementContext) -> Sequence[Piece]:
    inventory = inventory_of(context)
    fixed = _fixed_piece(table, inventory)
    if provider := FROM_SESSION.get(table.name):
        return [SystemPiece(table, provider(inventory, context), fixed)]
    return [fixed] if fixed else []


def _fixed_piece(table: VirtualTable, inventory: Inventory) -> Piece | None:
    if table.oid not in inventory.pieces:
        if of_all := FROM_CATALOG.get(table.name):
            inventory.pieces[table.oid] = SystemPiece(table, of_all(inventory))
        elif of_some := FROM_RELATIONS.get(table.name):
            inventory.pieces[table.oid] = BlockedPiece(table, of_some, inventory)
    return inventory.pieces.get(table.oid)
