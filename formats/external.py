"""A server's tables whose rows are not in its store."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from ..catalog.objects import Files, Table
from ..catalog.reader import TableStatistics
from ..storage.files import SegmentFolder
from ..storage.filesystems import Check, absolute, resolved
from ..storage.memory import Budget
from ..storage.piece import Piece
from ..values.environment import Environment
from ..values.errors import Notice, SqlError, SqlState
from ..values.types import Field
from .fileset import FileSet, sources_of
from .permission import AllowedFiles
from .pieces import GroupPiece, overall_statistics
from .sources import Watch, split_name

_KEPT_FILE_SETS = 64
_POLL_SECONDS = 0.05
_oids = itertools.count(-1, -1)


class DataDirectory(Protocol):
    """Where the server's own files are, and the memory that it reads files into."""

    path: Path
    folder: SegmentFolder
    budget: Budget


class Provider(Protocol):
    @property
    def description(self) -> str: ...

    @property
    def fields(self) -> Sequence[Field]: ...

    def pieces(self, environment: Environment) -> Sequence[Piece]: ...

    def statistics(self, environment: Environment) -> TableStatistics: ...


@dataclass(slots=True)
class _Kept:
    """What has been made of some files, for as long as none of them changes."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    file_set: FileSet | None = None
    scans: dict[tuple[Field, ...], tuple[Sequence[Piece], TableStatistics]] = field(
        default_factory=dict[tuple[Field, ...], tuple[Sequence[Piece], TableStatistics]]
    )


class External:
    """Any thread may use it."""

    def __init__(self, store: DataDirectory, allowed: Sequence[str]) -> None:
        self.allowed = AllowedFiles(allowed, store.path, store.folder.place.location)
        self.providers: dict[int, Provider] = {}
        """Those of the tables whose source is `Provided`, by OID."""
        self._store = store
        self._kept: OrderedDict[Files, _Kept] = OrderedDict()
        self._lock = threading.Lock()

    def provider(self, table: Table) -> Provider:
        if isinstance(table.source, Files):
            fields = tuple(Field(each.name, each.type) for each in table.columns)
            return FileProvider(self, table.source, fields, self.allowed.check)
        if table.oid not in self.providers:
            assert table.source is not None
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'table "{table.name}" has no rows on this server',
                detail=f"They came from {table.source.description}, when it was last started.",
                hint="Serve or register it again under this name, or drop it.",
            )
        return self.providers[table.oid]

    def describe(
        self,
        files: Files,
        environment: Environment,
        check: Check,
        declared: Sequence[Field] = (),
    ) -> tuple[Field, ...]:
        """The `declared` columns if the files have them, or else all that they have."""
        with self._opened(files, environment, check) as (_, file_set):
            if declared:
                file_set.matched(declared)
                return tuple(declared)
            fields, notes = file_set.describe()
        for each in notes:
            environment.notify(Notice(each))
        return fields

    def served(self, files: Files, environment: Environment) -> "FileProvider":
        """Files that whoever runs the server has named, wherever they are."""
        files = replace(files, paths=tuple(map(absolute, files.paths)))
        fields = self.describe(files, environment, resolved)
        return FileProvider(self, files, fields, resolved)

    def file_table(self, files: Files, fields: Sequence[Field]) -> Table:
        """What a call such as `read_csv` scans. It is in no schema."""
        return replace(Table.over(files, fields, next(_oids)), name=split_name(files.paths[0])[0])

    def scan(
        self, provider: "FileProvider", environment: Environment
    ) -> tuple[Sequence[Piece], TableStatistics]:
        fields, store = provider.fields, self._store
        with self._opened(provider.files, environment, provider.check) as (kept, file_set):
            if fields not in kept.scans:
                groups = file_set.groups(fields, store.budget, _cancelling(environment))
                pieces = [GroupPiece(each, len(fields), store.folder.cache) for each in groups]
                kept.scans[fields] = pieces, overall_statistics(pieces, [it.type for it in fields])
            return kept.scans[fields]

    @contextmanager
    def _opened(
        self, files: Files, environment: Environment, check: Check
    ) -> Generator[tuple[_Kept, FileSet]]:
        sources = sources_of(files, check)
        with self._lock:
            kept = self._kept[files] = self._kept.pop(files, None) or _Kept()
            if len(self._kept) > _KEPT_FILE_SETS:
                self._kept.popitem(last=False)
        while not kept.lock.acquire(timeout=_POLL_SECONDS):
            environment.check_cancelled()
        try:
            if kept.file_set is None or kept.file_set.sources != sources:
                kept.file_set, kept.scans = FileSet(files, sources, _cancelling(environment)), {}
            yield kept, kept.file_set
        finally:
            kept.lock.release()


@dataclass(frozen=True, slots=True)
class FileProvider:
    """The files as they are when a statement reads them."""

    external: External
    files: Files
    fields: tuple[Field, ...]
    check: Check

    @property
    def description(self) -> str:
        return self.files.description

    def pieces(self, environment: Environment) -> Sequence[Piece]:
        return self.external.scan(self, environment)[0]

    def statistics(self, environment: Environment) -> TableStatistics:
        return self.external.scan(self, environment)[1]


def _cancelling(environment: Environment) -> Watch:
    return lambda _: environment.check_cancelled()
