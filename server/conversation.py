"""One client's whole exchange with the server, apart from sockets and threads."""

from ..exec.session import Deadline, Engine
from ..system.monitoring import Peer
from ..system.monitoring.log import log_error
from ..values.encodings import UTF8
from ..values.errors import SqlError, SqlState, as_sql_error
from ..values.settings import Settings
from .options import ServerOptions
from .protocol import backend
from .protocol import frontend as f
from .requests import Requests
from .startup import Handshake
from .wire import ClientSocket, Wire

_EXPECTED = (SqlState.CONNECTION_FAILURE, SqlState.ADMIN_SHUTDOWN)


class Conversation:
    def __init__(
        self, engine: Engine, options: ServerOptions, peer: Peer, link: ClientSocket
    ) -> None:
        self._engine = engine
        self._link = link
        self._wire = Wire(link)
        self._handshake = Handshake(engine, options, peer, self._wire, link.wake)
        self._requests: Requests | None = None
        self._ending: SqlError | None = None
        self.finished = False

    def resume(self, data: bytes) -> None:
        """Answer every message that `data` completes. This blocks while statements run."""
        try:
            if self._requests is None:
                self._handshake.expect(data)
            self._wire.feed(data)
            while not self.finished and (message := self._wire.decoder.next()):
                self._answer(message)
            if not self.finished:
                self._attend()
        except Exception as fault:
            self._refuse(as_sql_error(fault))
        if self.finished:
            self.close()
        else:
            self._wire.flush()

    def close(self) -> None:
        if self._handshake.session:
            self._handshake.session.close()
        self._wire.close()

    def end(self, reason: SqlError) -> None:
        """From any thread: stop what is running, and finish at the next `resume`."""
        self._ending = self._ending or reason
        if self._handshake.session:
            self._handshake.session.terminate(reason)
        self._link.wake()

    def probe(self) -> None:
        """From any thread: send a message that a client takes at any time, and has no use for."""
        self._wire.interject(backend.parameter_status("server_encoding", "UTF8", UTF8))

    @property
    def settings(self) -> Settings | None:
        """The session's settings, or None until the client has logged in."""
        session = self._handshake.session
        return session.settings if session and self._requests else None

    @property
    def ending(self) -> bool:
        session = self._handshake.session
        return self._ending is not None or (session is not None and session.terminated)

    @property
    def is_stranger(self) -> bool:
        return self._requests is None and self._ending is None

    def deadline(self) -> Deadline | None:
        """When to `end` the conversation, if the client says nothing until then."""
        if self._requests is None or self._handshake.session is None:
            return self._handshake.deadline
        return self._handshake.session.idle_deadline() if self._requests.idle else None

    def _answer(self, message: f.Message) -> None:
        if self._requests is None:
            self._shake_hands(message)
        elif isinstance(message, f.Terminate):
            self.finished = True
        else:
            self._requests.answer(message)

    def _shake_hands(self, message: f.Message) -> None:
        self._handshake.answer(message)
        self.finished = self._handshake.finished
        if session := self._handshake.session:
            self._wire.decoder.authenticated = True
            self._requests = Requests(session, self._wire)
            self._attend()
            self._wire.flush()  # No probe may pass the answers to the login.

    def _attend(self) -> None:
        if self._ending:
            raise self._ending
        if self._requests:
            self._requests.attend()

    def _refuse(self, error: SqlError) -> None:
        if error.state not in _EXPECTED:
            self._engine.monitor.count_error(error.state)
            log_error(error, "FATAL", self._handshake.fields())
        if error.state is not SqlState.CONNECTION_FAILURE:
            self._wire.write(backend.error_response(error, "FATAL", UTF8))
        self.finished = True
