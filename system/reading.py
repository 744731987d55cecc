"""Reading a system table."""

from collections.abc import Sequence

from ..catalog.objects import VirtualTable
from ..storage.piece import Piece
from .blocks import blocked_pieces
from .builtins import INFORMATION_SCHEMA_OID
from .context import SystemContext
from .inventory import Inventory, inventory_of
from .rows import FROM_CATALOG, FROM_RELATIONS, FROM_SESSION, SystemPiece
from .visibility import visible


def virtual_pieces(table: VirtualTable, context: SystemContext) -> Sequence[Piece]:
    inventory = inventory_of(context)
    fixed = _fixed_pieces(table, inventory)
    if provider := FROM_SESSION.get(table.name):
        fixed = [SystemPiece(table, provider(inventory, context), *fixed)]
    if table.parent_oid == INFORMATION_SCHEMA_OID and not context.authority.superuser:
        return [visible(table, each, context) for each in fixed]
    return fixed


def _fixed_pieces(table: VirtualTable, inventory: Inventory) -> Sequence[Piece]:
    if table.oid not in inventory.pieces:
        if of_all := FROM_CATALOG.get(table.name):
            inventory.pieces[table.oid] = [SystemPiece(table, of_all(inventory))]
        elif of_some := FROM_RELATIONS.get(table.name):
            inventory.pieces[table.oid] = blocked_pieces(table, of_some, inventory)
    return inventory.pieces.get(table.oid, [])
