"""From a connection's first bytes to a session: versions, authentication and options."""

import re
from collections.abc import Callable, Iterator, Mapping

from ..exec.session import Engine, Session
from ..values.errors import SqlError, SqlState, unsupported
from .authentication import ScramExchange
from .protocol import backend
from .protocol import frontend as f
from .protocol.decoder import violation

_NEWEST_MINOR_VERSION = 2
_NOT_SETTINGS = ("user", "database", "options", "replication")
_EXTENSION_PREFIX = "_pq_."


class Handshake:
    """Answers each message in turn, until it has a `session` or the connection is `finished`."""

    def __init__(self, engine: Engine, trust: bool, wake: Callable[[], None]) -> None:
        self._engine = engine
        self._trust = trust
        self._wake = wake
        self._login: tuple[f.Startup, ScramExchange] | None = None
        self.session: Session | None = None
        self.finished = False

    def answer(self, message: f.Message) -> Iterator[bytes]:
        match message:
            case f.EncryptionRequest():
                yield backend.NO_ENCRYPTION
            case f.CancelRequest(pid, secret):
                self._engine.cancel(pid, secret)
                self.finished = True
            case f.Startup():
                yield from self._start(message)
            case f.Password(body) if self._login is not None:
                startup, exchange = self._login
                yield exchange.answer(body)
                if exchange.succeeded:
                    yield from self._admit(startup)
            case f.Terminate():
                self.finished = True
            case _:
                raise violation("expected SASL response")

    def _start(self, startup: f.Startup) -> Iterator[bytes]:
        extensions = [name for name in startup.parameters if name.startswith(_EXTENSION_PREFIX)]
        if extensions or startup.minor_version > _NEWEST_MINOR_VERSION:
            minor = min(startup.minor_version, _NEWEST_MINOR_VERSION)
            yield backend.negotiate_version(minor, extensions)
        if not (user := startup.parameters.get("user")):
            message = "no user name specified in startup packet"
            raise SqlError(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, message)
        if self._trust:
            yield from self._admit(startup)
        else:
            exchange = ScramExchange(user, self._engine.verifier(user))
            self._login = (startup, exchange)
            yield exchange.request()

    def _admit(self, startup: f.Startup) -> Iterator[bytes]:
        yield backend.AUTHENTICATION_OK
        parameters = startup.parameters
        if parameters.get("replication", "off") not in ("off", "false", "no", "0"):
            raise unsupported("replication")
        user = parameters["user"]
        database = parameters.get("database") or user
        session = self._engine.connect(database, user, startup_settings(parameters), self._wake)
        self.session = session
        # Before version 3.2 a key has room for four bytes only.
        if startup.minor_version < 2:
            session.secret = session.secret[:4]
        yield backend.key_data(session.pid, session.secret)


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
