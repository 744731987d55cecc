"""Plans and stored pieces as bytes, for another process with the same release of Howdah."""

import io
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from ...catalog.objects import Attribute
from ...formats.external import FileScan
from ...planner.plan.expressions import Column, Expr
from ...planner.plan.operators import Plan
from ...planner.plan.properties import children
from ...planner.plan.tree import Node
from ...storage.files import FileSegment, SegmentFolder
from ...storage.manifests import decode_rows, encode_rows
from ...storage.piece import KeepingPiece
from ...storage.segment import MemorySegment
from ...storage.table_data import LiveSegment
from ...storage.table_view import StoredPiece
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.functions import extension_overloads, overloads
from ...values.functions.declare import Function, Kind
from ...values.settings import Settings
from ...values.types import Type


@dataclass(frozen=True, slots=True)
class Statement:
    """All that a task knows of the session."""

    settings: Settings
    transaction_time: int
    statement_time: int
    parameters: Sequence[Datum]
    storage: str
    is_measured: bool


def pack(value: object) -> bytes:
    """`pickle.loads` reads it."""
    _Packer(sink := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return sink.getvalue()


class _Packer(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        match obj:
            case Function():
                return _builtin, (obj.name, obj.kind, obj.parameters)
            case Column():
                # A worker numbers the columns that it makes from 1 too.
                return Column, (-obj.id, obj.name, obj.type, obj.qualifier)
            case Node():
                return type(obj), tuple(getattr(obj, it.name) for it in fields(obj) if it.init)
            case _:
                return NotImplemented


def _builtin(name: str, kind: Kind, parameters: tuple[Type, ...]) -> Function:
    named = (*overloads(name), *extension_overloads(name))
    return next(it for it in named if (it.kind, it.parameters) == (kind, parameters))


def operators_of(node: Plan | Expr) -> Iterator[Plan]:
    """With those of subqueries, in an order that a shipped plan keeps."""
    if isinstance(node, Plan):
        yield node
    for child in children(node):
        yield from operators_of(child)


def pack_piece(piece: StoredPiece, columns: Sequence[Attribute]) -> bytes:
    """A file goes as its manifest and rows that are in no file as they are, with their deletes."""

    def content(part: LiveSegment) -> object:
        if isinstance(part.segment, FileSegment):
            return part.segment.manifest
        assert isinstance(part.segment, MemorySegment)
        return encode_rows(part.segment.columns)

    return pack(([(content(each), each.deleted) for each in piece.parts], columns))


def unpack_pieces(
    packed: bytes, folder: SegmentFolder, environment: Environment
) -> Sequence[KeepingPiece]:
    """Of what `pack_piece` gave, or of a packed `FileScan`."""
    if isinstance(found := pickle.loads(packed), FileScan):
        return found.pieces(folder.cache, lambda _: environment.check_cancelled())

    def segment(content: Any) -> FileSegment | MemorySegment:
        if isinstance(content, bytes):
            return MemorySegment(decode_rows(content))
        return FileSegment(content, folder)

    parts, columns = found
    return [
        StoredPiece([LiveSegment(segment(content), deleted) for content, deleted in parts], columns)
    ]
