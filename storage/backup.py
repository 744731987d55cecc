"""Copying a data directory as it is at one moment, while its server runs or not."""

import shutil
from contextlib import closing
from pathlib import Path

from ..values.errors import SqlError, SqlState
from . import disk, parquet
from .directory import SEGMENTS, read_journal
from .files import Manifest
from .journal import FILE_NAME, Journal, OpenMode
from .relocation import segments_of

_UNFINISHED = f"{FILE_NAME}.partial"


def backup(source: Path, target: Path) -> None:
    """Make `target` a data directory with all that `source` has committed.

    The catalog gets its name last, so a backup that was cut short is never taken for a whole one.
    """
    with closing(read_journal(source)) as journal, disk.reporting("write backup", target):
        if disk.exists(target) and any(target.iterdir()):
            raise SqlError(SqlState.DUPLICATE_FILE, f'directory "{target}" is not empty')
        target.mkdir(0o700, parents=True, exist_ok=True)
        (target / SEGMENTS).mkdir(0o700)
        try:
            while not _copy(journal, source, target):
                (target / _UNFINISHED).unlink()
            disk.sync(target / _UNFINISHED)
            (target / _UNFINISHED).rename(target / FILE_NAME)
            disk.sync(target)
            disk.sync(target.absolute().parent)
        except BaseException:
            shutil.rmtree(target / SEGMENTS, ignore_errors=True)
            for name in (_UNFINISHED, FILE_NAME):
                (target / name).unlink(missing_ok=True)
            raise


def _copy(journal: Journal, source: Path, target: Path) -> bool:
    """Copy the journal and what it names. False if the server has since replaced one of the files.

    Files never change, so another round has only the new ones to copy.
    """
    disk.write_file(target / _UNFINISHED, b"")
    journal.copy_to(target / _UNFINISHED)
    with closing(Journal(target / _UNFINISHED, OpenMode.AT_REST)) as copy:
        wanted = {manifest.file: manifest for _, manifest in copy.segments()}
    for path in (target / SEGMENTS).iterdir():
        if not wanted.pop(path.name, None):
            path.unlink()
    # The newest files are the smallest, and the soonest to be replaced.
    copied = [_copy_segment(each, journal, source, target) for each in reversed(wanted.values())]
    return all(copied)


def _copy_segment(manifest: Manifest, journal: Journal, source: Path, target: Path) -> bool:
    try:
        content = parquet.read_whole(segments_of(source), manifest.file, manifest.layout)
    except SqlError:
        if manifest.file in journal.files():
            raise
        return False
    disk.write_file(target / SEGMENTS / manifest.file, content)
    return True
