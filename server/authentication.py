"""The server's side of a SCRAM-SHA-256 exchange."""

import hmac
import importlib
import re
import secrets
from typing import Any

from ..catalog.passwords import MECHANISM, Verifier
from ..values.errors import SqlError, SqlState
from .protocol import backend
from .protocol.decoder import Body, violation

scram: Any = importlib.import_module("scramp")
"""The library has no type annotations."""

_BOUND_MECHANISM = f"{MECHANISM}-PLUS"
_DECOY_KEY = secrets.token_bytes()
_CLIENT_FIRST = re.compile(r"([^,]*,[^,]*,)(n=[^,]*(,.*))", re.DOTALL)


class ScramExchange:
    """A user who is unknown or has no password goes through it too, and fails at the same step."""

    def __init__(self, user: str, verifier: str | None, binding: bytes | None = None) -> None:
        """`binding` stands for the TLS certificate, which the client can tie its proof to."""
        self._user = user
        self._binding = binding
        self._offered = [_BOUND_MECHANISM, MECHANISM] if binding else [MECHANISM]
        known = (Verifier.read(verifier) if verifier else None) or _decoy(user)
        self._secret = (known.salt, known.stored_key, known.server_key, known.iterations)
        self._server: Any = None
        self._challenged = False
        self.succeeded = False

    def request(self) -> bytes:
        return backend.sasl_request(self._offered)

    def answer(self, body: bytes) -> bytes:
        return self._verify(body) if self._challenged else self._challenge(Body(body))

    def _challenge(self, body: Body) -> bytes:
        if (mechanism := body.string().decode(errors="replace")) not in self._offered:
            raise violation("client selected an invalid SASL authentication mechanism")
        first = _CLIENT_FIRST.fullmatch((body.value() or b"").decode(errors="replace"))
        if first is None:
            raise violation("malformed SCRAM message")
        header, bare, after_name = first.groups()
        is_bound = mechanism == _BOUND_MECHANISM
        # `y` says that the client was offered no binding, so somebody has taken ours off the list.
        if header.startswith("p") != is_bound or (self._binding and header.startswith("y")):
            message = "SCRAM channel binding negotiation error"
            raise SqlError(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, message)
        binding = ("tls-server-end-point", self._binding) if is_bound else None
        self._server = scram.ScramMechanism(mechanism).make_server(self._find_secret, binding)
        try:
            # Clients leave the name empty, as the startup packet has it, and scramp refuses that.
            # It gets a stand-in, and then the real message, which the signatures cover.
            self._server.set_client_first(f"{header}n=user{after_name}")
        except scram.ScramException as error:
            raise violation(f"malformed SCRAM message: {error}") from None
        self._server.client_first_bare = bare
        self._challenged = True
        return backend.sasl_continue(self._server.get_server_first().encode())

    def _find_secret(self, _: str) -> tuple[bytes, bytes, bytes, int]:
        return self._secret

    def _verify(self, body: bytes) -> bytes:
        try:
            self._server.set_client_final(body.decode(errors="replace"))
        except scram.ScramException:
            message = f'password authentication failed for user "{self._user}"'
            raise SqlError(SqlState.INVALID_PASSWORD, message) from None
        self.succeeded = True
        return backend.sasl_final(self._server.get_server_final().encode())


def _decoy(user: str) -> Verifier:
    """No password matches it, and its salt is as steady as a real user's."""
    salt = hmac.digest(_DECOY_KEY, user.encode(), "sha256")[: Verifier.SALT_SIZE]
    return Verifier(Verifier.ITERATIONS, salt, secrets.token_bytes(32), secrets.token_bytes(32))
