"""Gives each stored piece a key, and hands it to the transport once."""

import secrets
import threading
import weakref
from collections import deque
from collections.abc import Sequence

from ...catalog.objects import Table
from ...storage.table_view import StoredPiece
from .messages import Transport
from .shipping import pack_piece


class Publisher:
    """A piece lasts while its rows do not change, so a worker can keep it under its key."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._keys = weakref.WeakKeyDictionary[StoredPiece, str]()
        self._withdrawn = deque[str]()
        self._lock = threading.Lock()

    def keys(self, pieces: Sequence[StoredPiece], table: Table) -> list[str]:
        with self._lock:
            if new := {secrets.token_hex(8): it for it in pieces if it not in self._keys}:
                packed = {key: pack_piece(piece, table.columns) for key, piece in new.items()}
                withdrawn = [self._withdrawn.popleft() for _ in range(len(self._withdrawn))]
                self.transport.publish(packed, withdrawn)
                for key, piece in new.items():
                    self._keys[piece] = key
                    weakref.finalize(piece, self._withdrawn.append, key)
            return [self._keys[each] for each in pieces]
