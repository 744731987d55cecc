"""Gives each stored piece and each scan of files a key, and hands it to the transport once."""

import secrets
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from typing import cast

from ...catalog.objects import Table
from ...formats.external import FileScan, scan_of
from ...storage.filesystems import version_of
from ...storage.piece import Piece
from ...storage.table_view import StoredPiece
from .messages import Lost, Transport
from .shipping import pack, pack_piece

_ASKING_SECONDS = 5


class Publisher:
    """A piece lasts while its rows do not change, so a worker can keep it under its key."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._keys = weakref.WeakKeyDictionary[StoredPiece | FileScan, str]()
        self._seen = weakref.WeakKeyDictionary[FileScan, dict[int, bool]]()
        self._withdrawn = deque[str]()
        self._lock = threading.Lock()

    def places(self, pieces: Sequence[Piece], table: Table) -> list[tuple[str, int]]:
        """Each one's key, and its position under that."""
        if table.source is None:
            stored = cast("Sequence[StoredPiece]", pieces)
            return [(key, 0) for key in self._published(stored, table)]
        scans = [cast(FileScan, scan_of(pieces))] if pieces else []
        return [(key, at) for key in self._published(scans, table) for at in range(len(pieces))]

    def workers_see(self, scan: FileScan, workers: int) -> bool:
        """Whether they all have the very files that the server has, judging by the first."""
        known = self._seen.setdefault(scan, {})
        if workers not in known:
            file = scan.listing.sources[0].real
            try:
                found = self.transport.version(file, _ASKING_SECONDS)
            except Lost:
                found = None
            if found is None:
                return False
            known[workers] = None not in found and set(found) == {version_of(file)}
        return known[workers]

    def _published(self, items: Sequence[StoredPiece | FileScan], table: Table) -> list[str]:
        with self._lock:
            if new := {secrets.token_hex(8): it for it in items if it not in self._keys}:
                packed = {
                    key: pack(it) if isinstance(it, FileScan) else pack_piece(it, table.columns)
                    for key, it in new.items()
                }
                withdrawn = [self._withdrawn.popleft() for _ in range(len(self._withdrawn))]
                self.transport.publish(packed, withdrawn)
                for key, item in new.items():
                    self._keys[item] = key
                    weakref.finalize(item, self._withdrawn.append, key)
            return [self._keys[each] for each in items]
