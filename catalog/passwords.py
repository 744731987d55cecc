"""Passwords as they are stored: SCRAM verifiers, in PostgreSQL's format."""

import hashlib
import hmac
import re
import secrets
import stringprep
import unicodedata
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import ClassVar, Self

from ..values.errors import SqlError, SqlState

MECHANISM = "SCRAM-SHA-256"

_BASE64 = r"((?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][A-Za-z0-9+/=]))"
_VERIFIER = re.compile(rf"{MECHANISM}\$([0-9]{{1,9}}):{_BASE64}\${_BASE64}:{_BASE64}")
_MD5_HASH = re.compile("md5[0-9a-f]{32}")
_PROHIBITED = (
    stringprep.in_table_a1,
    stringprep.in_table_c21_c22,
    stringprep.in_table_c3,
    stringprep.in_table_c4,
    stringprep.in_table_c5,
    stringprep.in_table_c6,
    stringprep.in_table_c7,
    stringprep.in_table_c8,
    stringprep.in_table_c9,
)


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
        data = _prepared(password).encode(errors="surrogateescape")
        salted = hashlib.pbkdf2_hmac("sha256", data, salt, iterations)
        stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
        return cls(iterations, salt, stored_key, hmac.digest(salted, b"Server Key", "sha256"))

    def matches(self, password: str) -> bool:
        return self == self.of(password, self.salt, self.iterations)

    def __str__(self) -> str:
        salt, stored, server = (
            b64encode(each).decode() for each in (self.salt, self.stored_key, self.server_key)
        )
        return f"{MECHANISM}${self.iterations}:{salt}${stored}:{server}"


def is_empty(password: str) -> bool:
    """Or a verifier of the empty one. That of very many iterations would take too long to test."""
    if verifier := Verifier.read(password):
        return 0 < verifier.iterations <= 100 * Verifier.ITERATIONS and verifier.matches("")
    return not password


def make_verifier(password: str) -> str:
    """What to store for `password`. One that is a verifier already, as psql sends, is kept."""
    if Verifier.read(password):
        return password
    if _MD5_HASH.fullmatch(password):
        message = "MD5-encrypted passwords are not supported"
        hint = "Give the password itself, or its SCRAM-SHA-256 verifier."
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, hint=hint)
    return str(Verifier.of(password, secrets.token_bytes(Verifier.SALT_SIZE), Verifier.ITERATIONS))


def _prepared(password: str) -> str:
    """SASLprep as libpq does it: a password that the standard prohibits is used as it is."""
    spaced = (" " if stringprep.in_table_c12(each) else each for each in password)
    mapped = "".join(each for each in spaced if not stringprep.in_table_b1(each))
    if not mapped or any(prohibits(each) for each in mapped for prohibits in _PROHIBITED):
        return password
    is_right_to_left = [stringprep.in_table_d1(each) for each in mapped]
    if any(is_right_to_left) and (
        not (is_right_to_left[0] and is_right_to_left[-1])
        or any(map(stringprep.in_table_d2, mapped))
    ):
        return password
    return unicodedata.normalize("NFKC", mapped)
