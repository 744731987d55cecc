"""Where a server listens, and whom it lets in."""

import socket
from dataclasses import dataclass, field
from functools import cached_property

from ..catalog.passwords import make_verifier
from ..system.monitoring.peer import is_loopback
from ..values.errors import SqlError, SqlState
from .tls import Certificate


@dataclass(frozen=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int = 5432
    """0 takes any free port."""
    trust: bool = False
    """Let clients in without a password."""
    password: str | None = field(default=None, repr=False)
    """The first user logs in with this, and not with its stored password."""
    certificate: Certificate | None = None
    allow_plaintext: bool = False
    """Let clients from beyond loopback in without TLS."""
    authentication_timeout: float = 60
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None
    is_private: bool = False
    """It serves its own process, so the data directory is not told its address."""

    @cached_property
    def verifier(self) -> str | None:
        return self.password and make_verifier(self.password)

    def addresses(self) -> list[tuple[socket.AddressFamily, str]]:
        try:
            host = None if self.host in ("", "*") else self.host
            found = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        except (OSError, UnicodeError):
            raise _refusal(f'cannot listen on "{self.host}": no such host') from None
        every = list(dict.fromkeys((family, str(address[0])) for family, *_, address in found))
        return [it for it in every if it[0] == socket.AF_INET or _has_ipv6()] or every

    def check(self) -> None:
        """Refuse to let the network in without a password, or unawares without encryption."""
        if all(is_loopback(address) for _, address in self.addresses()):
            return
        if self.trust:
            raise _refusal(f'--trust is for loopback only, and "{self.host}" is not')
        if self.certificate is None and not self.allow_plaintext:
            raise _refusal(
                f'"{self.host}" is beyond loopback, which needs TLS: give --tls-cert and '
                "--tls-key, or --allow-plaintext to do without"
            )


def _has_ipv6() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def _refusal(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
