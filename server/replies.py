"""Sends a session's results, notices and changes of state to its client."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from ..catalog.columns import ResultColumn
from ..exec.commands.results import CopyIn, CopyOut, Done, Result, RowStream
from ..exec.session import Session
from ..values.codecs.client import WireFormat
from ..values.encodings import Encoding, client_encoding
from ..values.environment import Environment
from ..values.errors import SqlError, SqlState
from ..values.settings import DEFINITIONS, Settings
from .protocol import backend
from .protocol import frontend as f
from .protocol.decoder import violation
from .protocol.rows import copy_data, data_rows
from .wire import Wire

_REPORTED = {key: each.name for key, each in DEFINITIONS.items() if each.reported}


class Replies:
    def __init__(self, session: Session, wire: Wire) -> None:
        self._session = session
        self._wire = wire
        self._reported: Settings | None = None
        self._description: tuple[object, object, bytes] | None = None
        """The last RowDescription, and what it was made from."""
        session.on_notice(self._send_notices_now)

    @property
    def encoding(self) -> Encoding:
        return client_encoding(self._session.settings["client_encoding"])

    def send(self, message: bytes) -> None:
        """Send `message` after the notices that came before it."""
        while notice := self._session.next_notice():
            self._wire.write(backend.notice_response(notice, self.encoding))
        self._wire.write(message)

    def describe(self, columns: Sequence[ResultColumn] | None, binary: Sequence[bool]) -> None:
        if columns is None:
            self.send(backend.NO_DATA)
            return
        known, form = self._description, (binary, self.encoding)
        if known is None or known[0] is not columns or known[1] != form:
            known = self._description = columns, form, backend.row_description(columns, *form)
        self.send(known[2])

    def deliver(self, result: Result, binary: Sequence[bool], environment: Environment) -> str:
        """Carry a result through to its end, and return its command tag."""
        match result:
            case Done(tag):
                return tag
            case RowStream():
                return result.tag(self._send_rows(result, binary, environment))
            case CopyOut():
                return f"COPY {self._send_copy(result)}"
            case CopyIn():
                self.send(backend.copy_in_response(result.binary, result.column_count))
                data = self._receive_copy()
                count = result.load(data)
                # Whatever follows an end-of-data marker is ignored, up to the client's CopyDone.
                for _ in data:
                    pass
                return f"COPY {count}"

    def notifications(self) -> None:
        while each := self._session.next_notification():
            self.send(backend.notification(each.pid, each.channel, each.payload, self.encoding))

    def ready(self) -> None:
        self.notifications()
        self._report_settings()
        self.send(backend.ready_for_query(self._session.status))

    def _send_notices_now(self) -> None:
        """A long statement shows its progress, and its notices do not pile up."""
        self.send(b"")
        self._wire.flush()

    def _report_settings(self) -> None:
        old, new = self._reported, self._session.settings
        if old is not new:
            for key, name in _REPORTED.items():
                if old is None or old[key] != new[key]:
                    self.send(backend.parameter_status(name, new[key], self.encoding))
            self._reported = new

    def _send_rows(self, rows: RowStream, binary: Sequence[bool], environment: Environment) -> int:
        pairs = zip(rows.columns, binary, strict=True)
        formats = [WireFormat(column.type, is_binary, environment) for column, is_binary in pairs]
        count = 0
        with closing(rows.batches):
            for batch in rows.batches:
                count += batch.num_rows
                for messages in data_rows(batch, formats):
                    self._session.check_interrupts()
                    self.send(messages)
        return count

    def _send_copy(self, copy: CopyOut) -> int:
        self.send(backend.copy_out_response(copy.binary, copy.column_count))
        count = 0
        with closing(copy.chunks):
            for chunk in copy.chunks:
                self._session.check_interrupts()
                count += chunk.row_count
                self.send(copy_data(chunk.lines))
        self.send(backend.COPY_DONE)
        return count

    def _receive_copy(self) -> Iterator[bytes]:
        while True:
            self._session.check_interrupts()
            match self._next_in_copy():
                case f.CopyData(data):
                    yield data
                case f.CopyDone():
                    return
                case f.CopyFail(reason):
                    message = f"COPY from stdin failed: {self.encoding.decode(reason)}"
                    raise SqlError(SqlState.QUERY_CANCELED, message)
                case None:
                    self._wire.wait()
                case f.Flush() | f.Sync():
                    # A driver sends these after Execute, not knowing that the statement is a COPY.
                    pass
                case other:
                    problem = f"unexpected {type(other).__name__} message during COPY from stdin"
                    self._session.terminate(violation(problem))

    def _next_in_copy(self) -> f.Message | None:
        try:
            return self._wire.decoder.next()
        except SqlError as error:
            self._session.terminate(error)
            raise
