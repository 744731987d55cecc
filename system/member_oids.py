"""OIDs for the parts of objects that are stored without one."""

from collections.abc import Iterable

from ..catalog.objects import Attribute, CatalogObject

_FIRST_OID = 2**30
_BLOCK = 4096
_HALF = _BLOCK // 2


class MemberOids:
    """Each object has a block, far above the OIDs of objects, that follows from its own OID.

    So a part keeps its OID from one catalog version to the next. Column ids fit in half a block.
    """

    def __init__(self, objects: Iterable[CatalogObject]) -> None:
        owners: dict[int, int] = {}
        for each in objects:
            block = each.oid % (_FIRST_OID // _BLOCK)
            while block in owners:
                block += 1
            owners[block] = each.oid
        self._owners = owners
        self._starts = {oid: _FIRST_OID + block * _BLOCK for block, oid in owners.items()}

    def whole_of(self, member_oid: int) -> int:
        """The OID of the object that a part would belong to, or 0."""
        return self._owners.get((member_oid - _FIRST_OID) // _BLOCK, 0)

    def label(self, enum: CatalogObject, place: int) -> int:
        return self._starts[enum.oid] + place

    def rule(self, view: CatalogObject) -> int:
        return self._starts[view.oid]

    def default(self, table: CatalogObject, column: Attribute) -> int:
        return self._starts[table.oid] + column.id

    def not_null(self, table: CatalogObject, column: Attribute) -> int:
        return self._starts[table.oid] + _HALF + column.id

    def row_type(self, relation: CatalogObject) -> int:
        return self._starts[relation.oid] + _HALF

    def row_array_type(self, relation: CatalogObject) -> int:
        return self._starts[relation.oid] + _HALF - 1
