"""uuid-ossp: UUIDs of versions 1, 3, 4 and 5."""

import hashlib
import secrets
import uuid
from functools import partial

from ...types import TEXT, UUID
from ...volatility import Volatility
from ..declare import function
from ..uuids import draw_random_uuid, random_uuid

_function = partial(function.of("uuid-ossp"), can_fail=False)
_LOCAL_MULTICAST = 3 << 40

_function("uuid_generate_v4", [], UUID, volatility=Volatility.VOLATILE, compiled=draw_random_uuid)(
    random_uuid
)


@_function("uuid_generate_v1", [], UUID, volatility=Volatility.VOLATILE)
@_function("uuid_generate_v1mc", [], UUID, volatility=Volatility.VOLATILE)
def timed_uuid() -> bytes:
    """The node is random, so that no value gives the machine's address away."""
    return uuid.uuid1(secrets.randbits(48) | _LOCAL_MULTICAST).bytes


def _named(algorithm: str, version: int, namespace: bytes, name: str) -> bytes:
    digest = hashlib.new(algorithm, namespace + name.encode(), usedforsecurity=False).digest()
    return uuid.UUID(bytes=digest[:16], version=version).bytes


for algorithm, version in (("md5", 3), ("sha1", 5)):
    _function(f"uuid_generate_v{version}", [UUID, TEXT], UUID)(partial(_named, algorithm, version))

for name, constant in {
    "uuid_nil": uuid.UUID(int=0),
    "uuid_ns_dns": uuid.NAMESPACE_DNS,
    "uuid_ns_url": uuid.NAMESPACE_URL,
    "uuid_ns_oid": uuid.NAMESPACE_OID,
    "uuid_ns_x500": uuid.NAMESPACE_X500,
}.items():
    _function(name, [], UUID)(partial(bytes, constant.bytes))
