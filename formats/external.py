"""A server's tables whose rows are not in its store."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, TypeVar, cast
from weakref import WeakKeyDictionary

from ..catalog.objects import Files, Table
from ..catalog.reader import TableStatistics
from ..storage.cache import Cache
from ..storage.files import SegmentFolder
from ..storage.filesystems import Check, absolute, is_remote, patiently, resolved
from ..storage.memory import Budget
from ..storage.piece import Piece
from ..values.columns import Vector
from ..values.environment import Environment
from ..values.errors import Notice, SqlError, SqlState
from ..values.types import Field
from .fileset import FileSet, listing_of, with_format
from .listing import Listing
from .permission import AllowedFiles
from .pieces import GroupPiece, overall_statistics
from .sources import ChangedFileError, Watch, split_name

_KEPT_FILE_SETS = 64
_POLL_SECONDS = 0.05
_ATTEMPTS = 3
_oids = itertools.count(-1, -1)

_Key: TypeAlias = tuple[Files, Check]
_Fields: TypeAlias = tuple[Field, ...]
_Result = TypeVar("_Result")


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


@dataclass(frozen=True, eq=False)
class FileScan:
    """All that another process needs to make the same pieces of Parquet files or a lake table."""

    files: Files
    listing: Listing
    fields: _Fields
    check: Check

    def pieces(self, cache: Cache, watch: Watch) -> list[GroupPiece]:
        groups = FileSet(self.files, self.listing, watch, self.check).column_groups(
            self.fields, watch
        )
        return [GroupPiece(each, len(self.fields), cache) for each in groups]


def scan_of(pieces: Sequence[Piece]) -> FileScan | None:
    """None unless these are all the pieces of files that are read by column."""
    return getattr(pieces[0], "origin", None) if pieces else None


class _Scan(NamedTuple):
    pieces: Sequence[GroupPiece]
    statistics: TableStatistics
    notes: Sequence[str]
    """Of the rows that were left out. Each statement that reads the others is told."""


@dataclass(slots=True)
class _Version:
    """What has been made of some files, for as long as none of them changes."""

    file_set: FileSet
    lock: threading.Lock = field(default_factory=threading.Lock)
    scans: dict[_Fields, _Scan] = field(default_factory=dict[_Fields, _Scan])
    widened: dict[_Fields, _Fields] = field(default_factory=dict[_Fields, _Fields])


@dataclass(slots=True)
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    version: _Version | None = None
    is_busy: bool = False
    """One of the files has changed while it was read, as a log does."""


@dataclass(slots=True)
class _Seen:
    """What one statement has found, so that it reads one version of each file."""

    versions: dict[_Key, _Version] = field(default_factory=dict[_Key, _Version])
    files: dict[str, Hashable] = field(default_factory=dict[str, Hashable])
    notes: set[str] = field(default_factory=set[str])


class External:
    """A server's file tables and registered tables. Any thread may use it."""

    def __init__(self, store: DataDirectory, allowed: Sequence[str]) -> None:
        self.allowed = AllowedFiles(allowed, store.path, store.folder.place.location)
        self.providers: dict[int, Provider] = {}
        """Those of the tables whose source is `Provided`, by OID."""
        self.bytes_read = 0
        """Of the files that are read whole, which is what makes a statement wait for them."""
        self._store = store
        self._kept: OrderedDict[_Key, _Kept] = OrderedDict()
        self._seen: WeakKeyDictionary[Environment, _Seen] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def provider(self, table: Table) -> Provider:
        fields = tuple(Field(each.name, each.type) for each in table.columns)
        if isinstance(table.source, Files):
            return FileProvider(self, table.source, fields, self.allowed.check)
        if table.oid not in self.providers:
            assert table.source is not None
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'table "{table.name}" has no rows on this server',
                detail=f"They came from {table.source.description}, when it was last started.",
                hint="Serve or register it again under this name, or drop it.",
            )
        provider = self.providers[table.oid]
        return replace(provider, fields=fields) if isinstance(provider, FileProvider) else provider

    def current_fields(self, table: Table, environment: Environment) -> Sequence[Field]:
        """The columns that hold all that an `inferred` table's files have now."""
        provider = self.provider(table)
        assert isinstance(provider, FileProvider)
        version = self._version(provider.files, environment, provider.check)
        if table.inferred not in version.widened:
            version.widened[table.inferred] = version.file_set.widened(table.inferred)
        return version.widened[table.inferred]

    def describe(
        self,
        files: Files,
        environment: Environment,
        check: Check,
        declared: Sequence[Field] = (),
    ) -> tuple[Field, ...]:
        """The `declared` columns if the files have them, or else all that they have."""
        file_set = self._version(files, environment, check).file_set
        if declared:
            file_set.matched(declared)
            return tuple(declared)
        fields, notes = file_set.describe()
        self._tell(notes, environment)
        return fields

    def served(self, files: Files, environment: Environment) -> "FileProvider":
        """Files that whoever runs the server has named, wherever they are."""
        files = replace(files, paths=tuple(map(absolute, files.paths)))
        fields = self.describe(files, environment, resolved)
        return FileProvider(self, files, fields, resolved)

    def file_table(self, files: Files, fields: Sequence[Field]) -> Table:
        """What a call such as `read_csv` scans. It is in no schema."""
        return replace(Table.over(files, fields, next(_oids)), name=split_name(files.paths[0])[0])

    def scan(self, provider: "FileProvider", environment: Environment) -> _Scan:
        try:
            return self._scan(provider, environment)
        except ChangedFileError:
            key, seen = (provider.files, provider.check), self._seen[environment]
            # A newer version will do, unless the statement may have rows of this one.
            if key not in seen.versions or seen.versions[key].scans or key not in self._kept:
                raise
            self._kept[key].is_busy = True
            stale = seen.versions.pop(key).file_set.listing.sources
            others = {
                it.real for each in seen.versions.values() for it in each.file_set.listing.sources
            }
            for real in {each.real for each in stale} - others:
                seen.files.pop(real, None)
            return self._scan(provider, environment)

    def _scan(self, provider: "FileProvider", environment: Environment) -> _Scan:
        fields, store, watch = provider.fields, self._store, self._watch(environment)
        version = self._version(provider.files, environment, provider.check)

        def make() -> _Scan:
            with _holding(version.lock, watch):
                if fields not in version.scans:
                    notes: list[str] = []
                    groups = version.file_set.groups(fields, store.budget, watch, notes.append)
                    origin = _origin(version.file_set, provider)
                    cache = store.folder.cache
                    pieces = [GroupPiece(each, len(fields), cache, origin) for each in groups]
                    statistics = overall_statistics(pieces, [each.type for each in fields])
                    version.scans[fields] = _Scan(pieces, statistics, notes)
                return version.scans[fields]

        scan = version.scans.get(fields) or _waiting(provider.files, make, environment)
        self._tell(scan.notes, environment)
        return scan

    def _version(self, files: Files, environment: Environment, check: Check) -> _Version:
        """The files as they were when the statement first asked for them."""
        key = files, check
        with self._lock:
            seen = self._seen.setdefault(environment, _Seen())
            if key in seen.versions:
                return seen.versions[key]
            kept = self._kept[key] = self._kept.pop(key, None) or _Kept()
            if len(self._kept) > _KEPT_FILE_SETS:
                self._kept.popitem(last=False)
        earlier = kept.version
        look = partial(_current, kept, files, check, self._watch(environment))
        version = _waiting(files, look, environment)
        listing = version.file_set.listing
        for source in listing.sources:
            if seen.files.setdefault(source.real, source.version) != source.version:
                raise ChangedFileError(source.name)
        if earlier and earlier is not version:
            self._tell(version.file_set.left_out_since(earlier.file_set), environment)
        return seen.versions.setdefault(key, version)

    def _watch(self, environment: Environment) -> Watch:
        def watch(count: int) -> None:
            self.bytes_read += count
            environment.check_cancelled()

        return watch

    def _tell(self, notes: Sequence[str], environment: Environment) -> None:
        told = self._seen[environment].notes
        for note in (each for each in notes if each not in told):
            told.add(note)
            environment.notify(Notice(note))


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
        pieces = self.external.scan(self, environment).pieces
        if any(map(is_remote, self.files.paths)):
            return [cast(Piece, _RemotePiece(each, environment)) for each in pieces]
        return pieces

    def statistics(self, environment: Environment) -> TableStatistics:
        return self.external.scan(self, environment).statistics


class _RemotePiece:
    """A piece for one statement, which can be cancelled while it waits for S3."""

    def __init__(self, piece: GroupPiece, environment: Environment) -> None:
        self._piece, self._environment = piece, environment

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        read = partial(self._piece.read, attribute_ids, keep=keep)
        if all(self._piece.recall(each) is not None for each in attribute_ids):
            return read()
        return patiently(read, self._environment.check_cancelled)

    def __getattr__(self, name: str) -> object:
        return getattr(self._piece, name)


def _origin(file_set: FileSet, provider: FileProvider) -> FileScan | None:
    if not file_set.is_columnar:
        return None
    files = replace(provider.files, format=file_set.format)
    return FileScan(files, file_set.listing, provider.fields, provider.check)


def _current(kept: _Kept, files: Files, check: Check, watch: Watch) -> _Version:
    """A file that is replaced while it is looked at is looked at again."""
    files = with_format(files, check)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            listing = listing_of(files, check)
            with _holding(kept.lock, watch):
                earlier = kept.version and kept.version.file_set
                if kept.version is None or kept.version.file_set.listing != listing:
                    kept.version = _Version(
                        FileSet(files, listing, watch, check, earlier, copies=kept.is_busy)
                    )
                return kept.version
        except ChangedFileError:
            kept.is_busy = True
            if not attempts_left:
                raise
    raise AssertionError


def _waiting(files: Files, call: Callable[[], _Result], environment: Environment) -> _Result:
    is_local = not any(map(is_remote, files.paths))
    return call() if is_local else patiently(call, environment.check_cancelled)


@contextmanager
def _holding(lock: threading.Lock, watch: Watch) -> Generator[None]:
    while not lock.acquire(timeout=_POLL_SECONDS):
        watch(0)
    try:
        yield
    finally:
        lock.release()
