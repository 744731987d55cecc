"""Verifying a data directory without changing it, while its server runs or not."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..catalog.objects import FIRST_USER_OID, ROW_ID_ATTRIBUTE, Sequence, Table
from ..catalog.references import references
from ..catalog.state import Catalog
from ..values.errors import SqlError, SqlState
from . import parquet
from .arrays import Integers, as_integers, distinct, joined
from .cache import Cache
from .directory import read_journal
from .files import FileSegment, SegmentFolder
from .journal import Journal
from .recovery import recover_tables
from .relocation import segments_of
from .table_data import LiveSegment, TableData


def check(path: Path) -> list[str]:
    """What is wrong, a line for each thing. It raises if `path` is no data directory of ours."""
    try:
        with closing(read_journal(path)) as journal:
            return list(_problems(journal, SegmentFolder(segments_of(path), Cache(0), 0)))
    except SqlError as error:
        if error.state is not SqlState.DATA_CORRUPTED:
            raise
        return [error.message]


def _problems(journal: Journal, folder: SegmentFolder) -> Iterator[str]:
    with journal.one_moment():
        if faults := journal.structural_faults():
            yield from (f'file "{journal.path}" is damaged: {each}' for each in faults)
            return
        catalog = Catalog.of(journal.objects())
        if problems := list(_catalog_problems(catalog, journal)):
            yield from problems
            return
        tables = recover_tables(journal, catalog, folder)
    for oid, data in tables.items():
        yield from _table_problems(catalog.require(oid, Table), data, journal, folder)


def _catalog_problems(catalog: Catalog, journal: Journal) -> Iterator[str]:
    positioned = {oid for oid, _, _ in journal.sequences()}
    for object in catalog.objects():
        for oid in sorted(references(object)):
            if oid >= FIRST_USER_OID and catalog.get(oid) is None:
                yield f'"{object.name}" refers to object {oid}, which does not exist'
        if isinstance(object, Sequence) and object.oid not in positioned:
            yield f'sequence "{object.name}" has no current value'
    for oid in sorted({*journal.log_lengths(), *(oid for oid, _ in journal.segments())}):
        if not isinstance(catalog.get(oid), Table):
            yield f"there are rows of table {oid}, which does not exist"


def _table_problems(
    table: Table, data: TableData, journal: Journal, folder: SegmentFolder
) -> Iterator[str]:
    ids: list[Integers] = []
    for part in data.parts:
        if not _has_sound_deletes(part):
            yield f'table "{table.name}": a list of deleted rows does not fit its segment'
            continue
        manifest = part.segment.manifest if isinstance(part.segment, FileSegment) else None
        try:
            if manifest:
                parquet.read_whole(folder.place, manifest.file, manifest.layout)
            ids.append(as_integers(part.read(ROW_ID_ATTRIBUTE)))
        except SqlError as error:
            if not manifest or manifest.file in journal.files():  # Else it was just replaced.
                yield f'table "{table.name}": {error.message}'
    every = joined(ids)
    if surplus := len(every) - len(distinct(every)):
        yield f'table "{table.name}": {surplus} rows are stored more than once'


def _has_sound_deletes(part: LiveSegment) -> bool:
    deleted = part.deleted
    if not len(deleted):
        return True
    is_in_range = deleted[0] >= 0 and deleted[-1] < part.segment.row_count
    return bool(is_in_range and len(distinct(deleted)) == len(deleted))
