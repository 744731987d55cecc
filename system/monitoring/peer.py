"""The other end of a connection."""

import ipaddress
from dataclasses import dataclass

from ...values.codecs import codec
from ...values.datum import Datum
from ...values.types import INET


@dataclass(frozen=True, slots=True)
class Encryption:
    version: str
    cipher: str
    bits: int


@dataclass(frozen=True, slots=True)
class Peer:
    address: str
    port: int
    encryption: Encryption | None = None
    reached: "Peer | None" = None
    """The server's end, as this one sees it."""

    @property
    def inet(self) -> Datum:
        """An IPv6 address may name its interface, which an `inet` does not."""
        return codec(INET).parse(self.address.partition("%")[0])


def is_loopback(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    mapped = parsed.ipv4_mapped if isinstance(parsed, ipaddress.IPv6Address) else None
    return (mapped or parsed).is_loopback
