"""The keys that a write to one table must keep, worked out once for each state of the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ....catalog.inheritance import ancestry_of, ids_in, leaves_of, references_to
from ....catalog.objects import Attribute, ForeignKey, Index, Table
from ....catalog.reader import CatalogReader
from ....catalog.state import Catalog
from ....storage.keys import KeyDefinition
from ....values.casts import CastContext, cast_context
from ....values.types import INTEGERS, TEXT, VARCHAR, Type
from ...transactions.context import TransactionContext
from .expressions import index_definition, key_in_types, key_type


@dataclass(frozen=True, slots=True)
class Unique:
    table: Table
    index: Index
    definition: KeyDefinition


@dataclass(frozen=True, slots=True)
class Reference:
    """A foreign key, with the key of each side in a form that compares with the other's."""

    key: ForeignKey
    child: Table
    parent: Table
    child_key: KeyDefinition
    parent_key: KeyDefinition
    parents: tuple[tuple[Table, KeyDefinition], ...]
    """The tables that have the rows referred to: the target, or its partitions."""
    children: tuple[tuple[Table, KeyDefinition], ...]
    """Those that have the rows that refer."""

    @staticmethod
    def of(
        key: ForeignKey, child: Table, catalog: CatalogReader, parent: Table | None = None
    ) -> "Reference":
        """`parent` is the target, unless one of its partitions is given."""
        target = catalog.object(key.target_oid)
        assert isinstance(target, Table)
        ours = tuple(map(child.column, key.columns))
        theirs = map(target.column, key.target_columns)
        types = [_compared_as(a.type, b.type) for a, b in zip(ours, theirs, strict=True)]

        def key_in(member: Table, table: Table, named: Sequence[int]) -> KeyDefinition:
            ids = ids_in(member, table)
            return _key_as(tuple(member.column(ids[id]) for id in named), types, catalog)

        parents, children = (
            tuple((each, key_in(each, table, named)) for each in leaves_of(table, catalog))
            for table, named in ((target, key.target_columns), (child, key.columns))
        )
        parent = parent or target
        child_key = _key_as(ours, types, catalog)
        parent_key = key_in(parent, target, key.target_columns)
        return Reference(key, child, parent, child_key, parent_key, parents, children)


@dataclass(frozen=True, slots=True)
class Constraints:
    uniques: Sequence[Unique]
    outgoing: Sequence[Reference]
    incoming: Sequence[Reference]

    @property
    def key_columns(self) -> list[Attribute]:
        """The table's columns that are in a key. A column that is referenced is also unique."""
        keys = [*(it.definition for it in self.uniques), *(it.child_key for it in self.outgoing)]
        return list({each.id: each for key in keys for each in key.attributes}.values())


_known = WeakKeyDictionary[Catalog, dict[int, Constraints]]()


def constraints_of(table: Table, context: TransactionContext) -> Constraints:
    catalog = context.transaction.snapshot.catalog
    known = _known.setdefault(catalog, {})
    if table.oid not in known:
        indexes = (each for each in catalog.indexes(table.oid) if each.unique)
        incoming = [
            Reference.of(key, child, context.catalog, table)
            for child, key in references_to(table, context.catalog)
            if key.enforced and key.oid not in table.disabled_keys
            if not _is_handed_down(key, child, context.catalog)
        ]
        outgoing = (it for it in table.foreign_keys if it.oid not in table.disabled_keys)
        known[table.oid] = Constraints(
            [Unique(table, it, index_definition(it, table, context.catalog)) for it in indexes],
            [Reference.of(key, table, context.catalog) for key in outgoing if key.enforced],
            sorted(incoming, key=lambda each: each.key.oid),
        )
    return known[table.oid]


def _is_handed_down(key: ForeignKey, table: Table, catalog: CatalogReader) -> bool:
    """Whether it is a partition's copy of a key, whose original covers the partition's rows."""
    above = ancestry_of(table, catalog)[1:2]
    return any(each.name == key.name for parent in above for each in parent.foreign_keys)


def _compared_as(child: Type, parent: Type) -> Type | None:
    """The type in which two columns meet, or None if they compare as they are."""
    if child.is_a(parent) or any(
        child.is_a(*kin) and parent.is_a(*kin) for kin in (INTEGERS, (TEXT, VARCHAR))
    ):
        return None
    is_widened = cast_context(child.plain, parent.plain) is CastContext.IMPLICIT
    return parent.plain if is_widened else child.plain


def _key_as(
    attributes: tuple[Attribute, ...], types: Sequence[Type | None], catalog: CatalogReader
) -> KeyDefinition:
    targets = (
        key_type(
            it.type if common is None or common.is_a(it.type) else common, it.collation, catalog
        )
        for it, common in zip(attributes, types, strict=True)
    )
    return key_in_types(attributes, tuple(targets))
