"""The messages that a client sends. Text stays bytes, as its encoding is the session's."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Startup:
    minor_version: int
    parameters: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class EncryptionRequest:
    """An SSLRequest or a GSSENCRequest."""

    is_tls: bool


@dataclass(frozen=True, slots=True)
class CancelRequest:
    pid: int
    secret: bytes


@dataclass(frozen=True, slots=True)
class Password:
    """Any answer to an authentication request. Only the request says how to read it."""

    body: bytes


@dataclass(frozen=True, slots=True)
class Query:
    sql: bytes


@dataclass(frozen=True, slots=True)
class Parse:
    name: bytes
    sql: bytes
    type_oids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Bind:
    portal: bytes
    statement: bytes
    parameter_formats: tuple[int, ...]
    values: tuple[bytes | None, ...]
    result_formats: tuple[int, ...]


class DescribeTarget(Enum):
    STATEMENT = b"S"
    PORTAL = b"P"


@dataclass(frozen=True, slots=True)
class Describe:
    target: DescribeTarget
    name: bytes


@dataclass(frozen=True, slots=True)
class Execute:
    portal: bytes
    row_limit: int | None


@dataclass(frozen=True, slots=True)
class Close:
    target: DescribeTarget
    name: bytes


@dataclass(frozen=True, slots=True)
class Flush:
    pass


@dataclass(frozen=True, slots=True)
class Sync:
    pass


@dataclass(frozen=True, slots=True)
class CopyData:
    data: bytes


@dataclass(frozen=True, slots=True)
class CopyDone:
    pass


@dataclass(frozen=True, slots=True)
class CopyFail:
    reason: bytes


@dataclass(frozen=True, slots=True)
class FunctionCall:
    """The fast-path interface, which only large objects still use."""


@dataclass(frozen=True, slots=True)
class Terminate:
    pass


@dataclass(frozen=True, slots=True)
class Malformed:
    """A message whose body is wrong. Its length was right, so the stream can go on."""

    kind: bytes
    problem: str


Message: TypeAlias = (
    Startup
    | EncryptionRequest
    | CancelRequest
    | Password
    | Query
    | Parse
    | Bind
    | Describe
    | Execute
    | Close
    | Flush
    | Sync
    | CopyData
    | CopyDone
    | CopyFail
    | FunctionCall
    | Terminate
    | Malformed
)
