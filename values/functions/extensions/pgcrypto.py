"""pgcrypto: digests and random bytes. Its ciphers and password hashes are not built."""

import hashlib
import hmac
import secrets

from ....native.digests import sha256
from ....native.strings import Text
from ...compiled.site import Site, only_if
from ...errors import SqlError, SqlState
from ...types import BYTEA, INT4, TEXT, UUID
from ...volatility import Volatility
from ..declare import function
from ..uuids import draw_random_uuid, random_uuid

_function = function.of("pgcrypto")
_ALGORITHMS = {
    **{name: name for name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")},
    **{f"sha3-{bits}": f"sha3_{bits}" for bits in (224, 256, 384, 512)},
}
_MOST_RANDOM_BYTES = 1024

_function(
    "gen_random_uuid",
    [],
    UUID,
    can_fail=False,
    volatility=Volatility.VOLATILE,
    compiled=draw_random_uuid,
)(random_uuid)


def _algorithm(name: str) -> str:
    if name.lower() not in _ALGORITHMS:
        message = f'Cannot use "{name}": No such hash algorithm'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return _ALGORITHMS[name.lower()]


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


@only_if(lambda facts: str(facts.known(1)).lower() == "sha256")
def _digest(site: Site, data: Text, _: Text) -> Text:
    return sha256(data)


@_function("digest", [TEXT, TEXT], BYTEA, compiled=_digest)
@_function("digest", [BYTEA, TEXT], BYTEA, compiled=_digest)
def digest(data: str | bytes, algorithm: str) -> bytes:
    return hashlib.new(_algorithm(algorithm), _bytes(data)).digest()


@_function("hmac", [TEXT, TEXT, TEXT], BYTEA)
@_function("hmac", [BYTEA, BYTEA, TEXT], BYTEA)
def keyed_digest(data: str | bytes, key: str | bytes, algorithm: str) -> bytes:
    return hmac.digest(_bytes(key), _bytes(data), _algorithm(algorithm))


@_function("gen_random_bytes", [INT4], BYTEA, volatility=Volatility.VOLATILE)
def random_bytes(count: int) -> bytes:
    if not 1 <= count <= _MOST_RANDOM_BYTES:
        raise SqlError(SqlState("39000"), "Length not in range")
    return secrets.token_bytes(count)
