"""What the server and its workers send each other, and the interface of what carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

from ...values.errors import SqlError


class ParcelAddress(NamedTuple):
    """Where a shipment can be fetched from."""

    stage: int
    task: int
    partition: int


class PieceRange(NamedTuple):
    """Rows `start` to `stop` of a piece of a table."""

    key: str
    position: int
    """Among the pieces that are published under that key."""
    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class StageTask:
    query: str
    statement: bytes
    stage: bytes
    partitions: int
    shares: Mapping[int, Sequence[PieceRange]]
    """By the OID of each intake of a table."""
    inputs: Mapping[int, Sequence[ParcelAddress]]
    """By that of each other intake."""


@dataclass(frozen=True, slots=True)
class Parcel:
    """Some rows as an Arrow stream, or the error that stands for them."""

    length: int
    content: object = None
    error: SqlError | None = None


@dataclass(frozen=True, slots=True)
class Deposit:
    """A parcel that a task has left in the depot, to make room for more rows."""

    length: int
    ticket: object


Shipment: TypeAlias = Sequence[Parcel | Deposit]
"""One partition of a task's rows."""


class Depot(Protocol):
    """Memory that all nodes can read, and that spills to their disks."""

    def put(self, parcel: Parcel, /) -> object: ...

    def get(self, ticket: Any, /) -> Parcel: ...


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a task says of itself."""

    lengths: Sequence[Sequence[int]]
    """Of the parcels of each of its shipments."""
    nbytes: int
    node: str = ""
    actuals: Mapping[int, object] = field(default_factory=dict[int, object])
    """For EXPLAIN ANALYZE, by the place of each operator."""

    @property
    def rows(self) -> int:
        return sum(map(sum, self.lengths))


class Lost(Exception):
    """A worker or its output is gone, and doing just that part again has not helped."""


class Unreachable(Exception):
    """There is no cluster to work with."""


class Transport(Protocol):
    """Any thread may use it. What takes `seconds` returns None if it is not ready by then."""

    def begin(self, query: str) -> int:
        """How many workers the query has."""
        ...

    def version(self, file: str, seconds: float) -> Sequence[object] | None:
        """The `version_of` a file as each worker sees it."""
        ...

    def publish(self, pieces: Mapping[str, bytes], withdrawn: Sequence[str]) -> None:
        """Let workers fetch pieces by their keys."""

    def submit(self, stage: int, tasks: Sequence[StageTask], repeatable: bool) -> None:
        """The nth task goes to the nth worker, and starts when its inputs are there."""

    def put(self, query: str, stage: int, shipments: Sequence[Shipment]) -> None:
        """The output of a stage that the server ran, as that of its only task."""

    def receipts(self, query: str, stage: int, seconds: float) -> Sequence[Receipt] | None: ...

    def fetch(
        self, query: str, address: ParcelAddress, parcel: int, seconds: float
    ) -> Parcel | None: ...

    def end(self, query: str) -> None:
        """Stop its tasks, and let go of their output."""
