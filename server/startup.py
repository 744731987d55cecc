"""From a connection's first bytes to a session: versions, authentication and options."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..catalog.objects import BOOTSTRAP_ROLE_OID
from ..exec.session import Deadline, Engine, Session
from ..system.monitoring import Peer
from ..system.monitoring.log import Fields
from ..system.monitoring.peer import is_loopback
from ..values.errors import SqlError, SqlState, unsupported
from .authentication import ScramExchange
from .options import ServerOptions
from .protocol import backend
from .protocol import frontend as f
from .protocol.decoder import violation
from .tls import HANDSHAKE_RECORD
from .wire import Wire

_NEWEST_MINOR_VERSION = 2
_NOT_SETTINGS = ("user", "database", "options", "replication")
_EXTENSION_PREFIX = "_pq_."
_MOST_BYTES = 2**16


class Handshake:
    """Answers each message in turn, until it has a `session` or the connection is `finished`."""

    def __init__(
        self,
        engine: Engine,
        options: ServerOptions,
        peer: Peer,
        wire: Wire,
        wake: Callable[[], None],
    ) -> None:
        self._engine = engine
        self._options = options
        self._peer = peer
        self._wire = wire
        self._wake = wake
        self._received = 0
        self._requested: set[f.EncryptionRequest] = set()
        self._startup: f.Startup | None = None
        self._exchange: ScramExchange | None = None
        late = SqlError(SqlState.QUERY_CANCELED, "canceling authentication due to timeout")
        self.deadline = Deadline(time.monotonic() + options.authentication_timeout, late)
        self.session: Session | None = None
        self.finished = False

    def expect(self, data: bytes) -> None:
        """Look at what has come, before it is decoded."""
        if time.monotonic() > self.deadline.time:
            raise self.deadline.error
        # One read may hold the login and the first statements, so only the earlier ones count.
        if self._received > _MOST_BYTES:
            raise violation("too much data before authentication")
        if not self._received and data.startswith(HANDSHAKE_RECORD) and self._options.certificate:
            self._wire.tunnel = self._options.certificate.accept(direct=True)
        self._received += len(data)

    def answer(self, message: f.Message) -> None:
        match message:
            case f.EncryptionRequest():
                self._negotiate(message)
            case f.CancelRequest(pid, secret):
                self._engine.cancel(pid, secret)
                self.finished = True
            case f.Startup():
                self._start(message)
            case f.Password(body) if self._startup and self._exchange:
                self._wire.write(self._exchange.answer(body))
                if self._exchange.succeeded:
                    self._admit(self._startup)
            case f.Terminate():
                self.finished = True
            case _:
                raise violation("expected SASL response")

    def fields(self) -> Fields:
        """What the log says of this connection."""
        parameters = self._startup.parameters if self._startup else dict[str, str]()
        return {
            "pid": self.session and self.session.pid,
            "user": parameters.get("user", "")[:63],
            "dbname": parameters.get("database", "")[:63],
            "remote_host": self._peer.address,
            "remote_port": self._peer.port,
        }

    def _negotiate(self, request: f.EncryptionRequest) -> None:
        if request in self._requested or self._wire.tunnel:
            raise violation("encryption was already negotiated")
        self._requested.add(request)
        certificate = self._options.certificate
        if not (request.is_tls and certificate):
            self._wire.write(backend.NO_ENCRYPTION)
            return
        # Somebody between us and the client could have put it there, to pass as the client's.
        if self._wire.decoder.has_unread:
            raise violation("received unencrypted data after SSL request")
        self._wire.write(backend.START_TLS)
        self._wire.flush()
        self._wire.tunnel = certificate.accept(direct=False)

    def _start(self, startup: f.Startup) -> None:
        self._startup, options, tunnel = startup, self._options, self._wire.tunnel
        extensions = [name for name in startup.parameters if name.startswith(_EXTENSION_PREFIX)]
        if extensions or startup.minor_version > _NEWEST_MINOR_VERSION:
            minor = min(startup.minor_version, _NEWEST_MINOR_VERSION)
            self._wire.write(backend.negotiate_version(minor, extensions))
        if not (user := startup.parameters.get("user")):
            message = "no user name specified in startup packet"
            raise SqlError(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, message)
        if not (tunnel or options.allow_plaintext or is_loopback(self._peer.address)):
            message = "connections from other hosts must use TLS"
            hint = "Connect with sslmode=require or sslmode=verify-full."
            raise SqlError(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, message, hint=hint)
        if options.trust:
            self._admit(startup)
        else:
            self._exchange = ScramExchange(user, self._verifier(user), tunnel and tunnel.binding)
            self._wire.write(self._exchange.request())

    def _verifier(self, user: str) -> str | None:
        role = self._engine.store.catalog.role(user)
        if self._options.password and role and role.oid == BOOTSTRAP_ROLE_OID:
            return self._options.verifier
        return self._engine.verifier(user)

    def _admit(self, startup: f.Startup) -> None:
        self._wire.write(backend.AUTHENTICATION_OK)
        parameters, tunnel = startup.parameters, self._wire.tunnel
        if parameters.get("replication", "off") not in ("off", "false", "no", "0"):
            raise unsupported("replication")
        user = parameters["user"]
        database = parameters.get("database") or user
        peer = replace(self._peer, encryption=tunnel and tunnel.encryption)
        settings = startup_settings(parameters)
        self.session = session = self._engine.connect(database, user, settings, self._wake, peer)
        # Before version 3.2 a key has room for four bytes only.
        if startup.minor_version < 2:
            session.secret = session.secret[:4]
        self._wire.write(backend.key_data(session.pid, session.secret))


def startup_settings(parameters: Mapping[str, str]) -> Mapping[str, str]:
    """The settings that a startup packet asks for. Its own parameters win over `options`."""
    direct = {
        name: value
        for name, value in parameters.items()
        if name not in _NOT_SETTINGS and not name.startswith(_EXTENSION_PREFIX)
    }
    return {**dict(_read_options(parameters.get("options", ""))), **direct}


def _read_options(options: str) -> Iterator[tuple[str, str]]:
    """`-c name=value` and `--name=value`, where a backslash protects a space."""
    words = (re.sub(r"\\(.)", r"\1", word) for word in re.findall(r"(?:\\.|\S)+", options))
    for word in words:
        if not word.startswith(("-c", "--")):
            message = f"invalid command-line argument for server process: {word}"
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        name, equals, value = (word[2:] or next(words, "")).partition("=")
        if not equals:
            raise SqlError(SqlState.SYNTAX_ERROR, f"-c {name} requires a value")
        yield name.replace("-", "_"), value
