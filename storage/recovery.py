"""Rebuilding every table's rows from the journal."""

from collections import defaultdict

import numpy as np

from ..catalog.objects import Table
from ..catalog.state import Catalog
from .arrays import Integers, joined
from .files import FileSegment, SegmentFolder
from .journal import Journal
from .segment import MemorySegment
from .table_data import EMPTY, Part, TableData


def recover_tables(
    journal: Journal, catalog: Catalog, folder: SegmentFolder
) -> dict[int, TableData]:
    """By table OID. No segment file is opened, so a damaged one fails only those who read it."""
    deletes: defaultdict[str, list[Integers]] = defaultdict(list)
    for file, positions in journal.deletes():
        deletes[file].append(positions)

    settled: defaultdict[int, list[Part]] = defaultdict(list)
    for oid, manifest in journal.segments():
        deleted = np.sort(joined(deletes[manifest.file]))
        settled[oid].append(Part(FileSegment(manifest, folder), deleted))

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
