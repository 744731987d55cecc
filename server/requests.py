"""The simple and the extended query protocols, for a client that has logged in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..exec.commands.results import Result, RowStream
from ..exec.session import Session
from ..values.codecs.client import WireFormat
from ..values.datum import Datum
from ..values.environment import Environment
from ..values.errors import SqlError, SqlState, as_sql_error, unsupported
from ..values.types import Type
from .protocol import backend
from .protocol import frontend as f
from .protocol.decoder import violation
from .replies import Replies
from .wire import Wire


class Requests:
    """Answers each message in turn. Raises only what ends the session."""

    def __init__(self, session: Session, wire: Wire) -> None:
        self._session = session
        self._wire = wire
        self._replies = Replies(session, wire)
        self._skipping = False
        """An extended-protocol message has failed, so all is discarded up to the next Sync."""
        self.idle = True
        """ReadyForQuery was the last thing sent."""
        self._replies.ready()

    def answer(self, message: f.Message) -> None:
        if isinstance(message, f.Flush):
            self._wire.flush()
            return
        if type(message) in _IGNORED or (self._skipping and not isinstance(message, f.Sync)):
            return
        self.idle = _ends_cycle(message)
        self._skipping = False
        try:
            self._session.start_request()
            _HANDLERS[type(message)](self, message)
        except Exception as fault:
            self._report(as_sql_error(fault))
        if self.idle:
            self._session.end_cycle()
            self._replies.ready()
            self._wire.flush()

    def attend(self) -> None:
        """Pass on what has happened to the session while its client was silent."""
        self._session.check_terminated()
        if self.idle:
            self._replies.notifications()

    def _report(self, error: SqlError) -> None:
        self._session.fail(error)
        self._session.check_terminated()
        self._replies.send(backend.error_response(error, "ERROR", self._replies.encoding))
        self._skipping = not self.idle

    def _text(self, data: bytes) -> str:
        return self._replies.encoding.decode(data) if data else ""

    def query(self, message: f.Query) -> None:
        empty = True
        for tag in self._session.run_script(self._text(message.sql), self._deliver_described):
            self._replies.send(backend.command_complete(tag))
            empty = False
        if empty:
            self._replies.send(backend.EMPTY_QUERY)

    def _deliver_described(self, result: Result, environment: Environment) -> str:
        binary: tuple[bool, ...] = ()
        if isinstance(result, RowStream):
            binary = (result.binary,) * len(result.columns)
            self._replies.describe(result.columns, binary)
        return self._replies.deliver(result, binary, environment)

    def parse(self, message: f.Parse) -> None:
        self._session.prepare(self._text(message.name), self._text(message.sql), message.type_oids)
        self._replies.send(backend.PARSE_COMPLETE)

    def bind(self, message: f.Bind) -> None:
        name = self._text(message.statement)
        prepared = self._session.prepared(name)
        types, values = prepared.parameter_types, message.values
        binary = _binary_flags(message.parameter_formats, len(values), "parameter")
        if len(values) != len(types):
            raise violation(
                f"bind message supplies {len(values)} parameters, "
                f'but prepared statement "{name}" requires {len(types)}'
            )

        def read_values(types: Sequence[Type], environment: Environment) -> list[Datum]:
            return [
                None if data is None else WireFormat(type, is_binary, environment).read(data)
                for type, is_binary, data in zip(types, binary, values, strict=True)
            ]

        portal = self._session.bind(self._text(message.portal), prepared, read_values)
        if portal.columns is not None:
            portal.binary = _binary_flags(message.result_formats, len(portal.columns), "result")
        self._replies.send(backend.BIND_COMPLETE)

    def describe(self, message: f.Describe) -> None:
        name = self._text(message.name)
        if message.target is f.DescribeTarget.PORTAL:
            portal = self._session.portal(name)
            self._replies.describe(portal.columns, portal.binary)
            portal.needs_describing = False
        else:
            prepared = self._session.prepared(name)
            columns = self._session.describe(prepared)
            self._replies.send(
                backend.parameter_description(self._session.parameter_oids(prepared))
            )
            self._replies.describe(columns, (False,) * len(columns or ()))

    def execute(self, message: f.Execute) -> None:
        portal = self._session.portal(self._text(message.portal))
        if portal.is_empty:
            self._replies.send(backend.EMPTY_QUERY)
            return

        def deliver(result: Result, environment: Environment) -> str:
            return self._replies.deliver(result, portal.binary, environment)

        tag = self._session.execute(portal, message.row_limit, deliver)
        self._replies.send(backend.command_complete(tag) if tag else backend.PORTAL_SUSPENDED)

    def close(self, message: f.Close) -> None:
        if message.target is f.DescribeTarget.PORTAL:
            self._session.close_portal(self._text(message.name))
        else:
            self._session.close_prepared(self._text(message.name))
        self._replies.send(backend.CLOSE_COMPLETE)

    def sync(self, _: f.Sync) -> None:
        self._session.sync()

    def call_function(self, _: f.FunctionCall) -> None:
        raise unsupported("the fast-path function call interface")

    def reject(self, message: f.Malformed) -> None:
        raise violation(message.problem)

    def end_unexpected(self, message: f.Password) -> None:
        self._session.terminate(violation("unexpected password message"))
        self._session.check_terminated()


def _binary_flags(codes: Sequence[int], count: int, what: str) -> tuple[bool, ...]:
    """Whether each of `count` values is binary. No code means text, and one code goes for all."""
    for code in codes:
        if code > 1:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"unsupported format code: {code}")
    if len(codes) <= 1:
        return (any(codes),) * count
    if len(codes) != count:
        raise violation(f"bind message has {len(codes)} {what} formats but {count} are needed")
    return tuple(map(bool, codes))


def _ends_cycle(message: f.Message) -> bool:
    """Whether the client waits for ReadyForQuery after it."""
    return type(message) in _ENDING or (type(message) is f.Malformed and message.kind in b"QS")


_ENDING = frozenset((f.Query, f.Sync, f.FunctionCall))
# A client goes on with a COPY until it learns that it has failed.
_IGNORED = frozenset((f.CopyData, f.CopyDone, f.CopyFail))

_HANDLERS: Mapping[type[f.Message], Callable[[Requests, Any], None]] = {
    f.Query: Requests.query,
    f.Parse: Requests.parse,
    f.Bind: Requests.bind,
    f.Describe: Requests.describe,
    f.Execute: Requests.execute,
    f.Close: Requests.close,
    f.Sync: Requests.sync,
    f.FunctionCall: Requests.call_function,
    f.Malformed: Requests.reject,
    f.Password: Requests.end_unexpected,
}
