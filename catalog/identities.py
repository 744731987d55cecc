"""Identity columns and their sequences. Such a column may own others, left from a serial."""

from .objects import Attribute, Sequence, Table
from .reader import CatalogReader


def identity_sequence(column: Attribute, catalog: CatalogReader) -> Sequence:
    """The sequence that an identity column's default calls."""
    sequence = column.default and catalog.object(column.default.names[0].oid)
    assert isinstance(sequence, Sequence)
    return sequence


def identity_column(sequence: Sequence, catalog: CatalogReader) -> Attribute | None:
    """The identity column that cannot do without `sequence`, if there is one."""
    table = sequence.owned_by and catalog.object(sequence.owned_by[0])
    if not (isinstance(table, Table) and sequence.owned_by):
        return None
    column = table.column(sequence.owned_by[1])
    is_its_own = column.identity and identity_sequence(column, catalog).oid == sequence.oid
    return column if is_its_own else None
