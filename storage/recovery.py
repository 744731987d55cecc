"""Rebuilding every table's rows from the journal, and finding their key files again."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..catalog.objects import Table
from ..catalog.state import Catalog
from .arrays import Integers, joined
from .files import FileSegment, SegmentFolder
from .journal import Journal
from .key_files import KeyFolder
from .keys import IndexName
from .segment import MemorySegment
from .table_data import EMPTY, LiveSegment, TableData


def recover_tables(
    journal: Journal, catalog: Catalog, folder: SegmentFolder
) -> dict[int, TableData]:
    """By table OID. No segment file is opened, so a damaged one fails only those who read it."""
    deletes: defaultdict[str, list[Integers]] = defaultdict(list)
    for file, positions in journal.deletes():
        deletes[file].append(positions)

    settled: defaultdict[int, list[LiveSegment]] = defaultdict(list)
    for oid, manifest in journal.segments():
        deleted = np.sort(joined(deletes[manifest.file]))
        settled[oid].append(LiveSegment(FileSegment(manifest, folder), deleted))

    logged: dict[int, TableData] = {}
    for entry in journal.log():
        data = logged.get(entry.table_oid, EMPTY)
        data = data.without(data.locate(entry.deleted))
        if entry.inserted:
            table = catalog.require(entry.table_oid, Table)
            data = data.appended(MemorySegment(entry.inserted), table)
        logged[entry.table_oid] = data

    tables = (each.oid for each in catalog.objects() if isinstance(each, Table))
    return {oid: TableData(tuple(settled[oid]), logged.get(oid, EMPTY).recent) for oid in tables}


def recover_key_files(folder: KeyFolder, catalog: Catalog, tables: Mapping[int, TableData]) -> None:
    """Give each segment the key files that an earlier run made for it. Those that none takes go."""
    owners = {it.segment.name: (oid, it.segment) for oid in tables for it in tables[oid].settled}
    for file in sorted(folder.reopen(), key=lambda each: -len(each.members)):
        for oid, segment in (owners[each] for each in file.members if each in owners):
            if _may_be_used(file.name, catalog.require(oid, Table), catalog):
                segment.key_files.setdefault(file.name, file)


def _may_be_used(name: IndexName, table: Table, catalog: Catalog) -> bool:
    """Whether the table still has an index or a foreign key on these columns."""
    indexes = catalog.indexes(table.oid)
    lists = [[each.column for each in index.columns] for index in indexes]
    is_computed = any(it.predicate for it in indexes) or any(
        not isinstance(it, int) for own in lists for it in own
    )
    covers = (
        set(name.columns) <= set(own)
        for own in (*lists, *(it.columns for it in table.foreign_keys))
    )
    return name.spelling is not None and (is_computed or any(covers))
