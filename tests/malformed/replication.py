"""A transaction as `pgoutput` sends it, with one message damaged, for the follower to read."""

import struct

from howdah.follow.changes import ChangeBatch
from howdah.follow.layout import Feed, PublishedTable
from howdah.follow.stream import Received
from howdah.values.errors import SqlError
from tests.malformed.inputs import damaged

_OID = 16400
_NAMES = ["id", "word", "note"]
_FEED = Feed(_OID, "t", False, _NAMES, None)
_TABLE = PublishedTable(_OID, "t", [], len(_NAMES), "", "", None, "", [_FEED], is_flat=False)
_UNCHANGED = ...


def _row(*values):
    marks = {None: b"n", _UNCHANGED: b"u"}
    parts = (marks.get(each) or b"t" + struct.pack("!I", len(each)) + each for each in values)
    return struct.pack("!H", len(values)) + b"".join(parts)


def transaction(is_full):
    """The messages, from a source whose replica identity is the whole row or else a key."""
    oid, row = struct.pack("!I", _OID), (b"1", "héllo".encode(), None)
    columns = b"".join(
        struct.pack(f"!?{len(name) + 1}sIi", is_full or name == "id", name.encode(), 25, -1)
        for name in _NAMES
    )
    old = b"O" + _row(*row) if is_full else b"K" + _row(b"1", None, None)
    bodies = [
        b"B" + struct.pack("!QqI", 200, 0, 700),
        b"R" + oid + b"public\0t\0" + (b"f" if is_full else b"d") + b"\0\3" + columns,
        b"I" + oid + b"N" + _row(*row),
        b"U" + oid + old * is_full + b"N" + _row(b"1", _UNCHANGED, None),
        b"U" + oid + old + b"N" + _row(b"2", _UNCHANGED, b"a\tb"),
        b"D" + oid + old,
        b"T" + struct.pack("!IB", 1, 0) + oid,
        b"C\0" + struct.pack("!QQq", 200, 208, 0),
    ]
    keepalive = b"k" + struct.pack("!Qq?", 208, 0, False)
    return [*(b"w" + struct.pack("!QQq", 100, 208, 0) + each for each in bodies), keepalive]


def pgoutput(draw, _samples):
    messages = transaction(is_full=draw.random() < 0.5)
    sound = messages[at := draw.randrange(len(messages))]
    head = 25 if draw.random() < 0.9 else 1
    messages[at] = sound[:head] + damaged(draw, sound[head:])
    return messages


def states(messages):
    """The SQLSTATE with which the follower refuses them, if it does."""
    batch = ChangeBatch([_TABLE], 0, is_exact=True)
    try:
        batch.add(Received(b"".join(messages), list(map(len, messages))))
    except SqlError as error:
        return [error.state.value]
    return []
