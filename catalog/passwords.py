"""Passwords as they are stored: SCRAM verifiers, in PostgreSQL's format."""

import importlib
import re
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ..values.errors import SqlError, SqlState

MECHANISM = "SCRAM-SHA-256"

scram: Any = importlib.import_module("scramp")
"""The library has no type annotations."""

_BASE64 = r"((?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][A-Za-z0-9+/=]))"
_VERIFIER = re.compile(rf"{MECHANISM}\$([0-9]{{1,9}}):{_BASE64}\${_BASE64}:{_BASE64}")


@dataclass(frozen=True, slots=True)
class Verifier:
    ITERATIONS: ClassVar = 4096
    SALT_SIZE: ClassVar = 16

    iterations: int
    salt: bytes
    stored_key: bytes
    server_key: bytes

    @classmethod
    def read(cls, text: str) -> Self | None:
        found = _VERIFIER.fullmatch(text)
        return found and cls(int(found[1]), *map(b64decode, found.groups()[1:]))

    @classmethod
    def of(cls, password: str, salt: bytes, iterations: int) -> Self:
        mechanism = scram.ScramMechanism(MECHANISM)
        try:
            _, stored_key, server_key, _ = mechanism.make_auth_info(password, iterations, salt)
        except scram.ScramException as error:
            message = f"the password cannot be used with SCRAM: {error}"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message) from None
        return cls(iterations, salt, stored_key, server_key)

    def matches(self, password: str) -> bool:
        return self == self.of(password, self.salt, self.iterations)

    def __str__(self) -> str:
        salt, stored, server = (
            b64encode(each).decode() for each in (self.salt, self.stored_key, self.server_key)
        )
        return f"{MECHANISM}${self.iterations}:{salt}${stored}:{server}"


def make_verifier(password: str) -> str:
    """What to store for `password`. One that is a verifier already, as psql sends, is kept."""
    if Verifier.read(password):
        return password
    return str(Verifier.of(password, secrets.token_bytes(Verifier.SALT_SIZE), Verifier.ITERATIONS))
