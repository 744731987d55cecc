"""What the server and its workers send each other, and the interface of what carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ...values.errors import SqlError


class ParcelAddress(NamedTuple):
    """Where a parcel can be fetched from."""

    stage: int
    task: int
    partition: int


class PieceRange(NamedTuple):
    """Rows `start` to `stop` of a piece of a stored table."""

    key: str
    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class StageTask:
    query: str
    statement: bytes
    stage: bytes
    partitions: int
    shares: Mapping[int, Sequence[PieceRange]]
    """By the OID of each intake of a stored table."""
    inputs: Mapping[int, Sequence[ParcelAddress]]
    """By that of each other intake."""


@dataclass(frozen=True, slots=True)
class Parcel:
    """One partition of a task's rows as an Arrow stream, or the error that stands for them."""

    length: int
    content: object = b""
    error: SqlError | None = None


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a task says of itself."""

    lengths: Sequence[int]
    """Of its parcels."""
    nbytes: int
    node: str = ""
    actuals: Mapping[int, object] = field(default_factory=dict[int, object])
    """For EXPLAIN ANALYZE, by the place of each operator."""


class Lost(Exception):
    """A worker or its output is gone, and doing just that part again has not helped."""


class Unreachable(Exception):
    """There is no cluster to work with."""


class Transport(Protocol):
    """Any thread may use it. What takes `seconds` returns None if it is not ready by then."""

    def begin(self, query: str) -> int:
        """How many workers the query has."""
        ...

    def publish(self, pieces: Mapping[str, bytes], withdrawn: Sequence[str]) -> None:
        """Let workers fetch pieces by their keys."""

    def submit(self, stage: int, tasks: Sequence[StageTask], repeatable: bool) -> None:
        """The nth task goes to the nth worker, and starts when its inputs are there."""

    def put(self, query: str, stage: int, parcels: Sequence[Parcel]) -> None:
        """The output of a stage that the server ran, as that of its only task."""

    def receipts(self, query: str, stage: int, seconds: float) -> Sequence[Receipt] | None: ...

    def fetch(self, query: str, address: ParcelAddress, seconds: float) -> Parcel | None: ...

    def end(self, query: str) -> None:
        """Stop its tasks, and let go of their output."""
