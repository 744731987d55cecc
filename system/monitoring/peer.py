"""The other end of a connection."""

import ipaddress
from dataclasses import dataclass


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


def is_loopback(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    mapped = parsed.ipv4_mapped if isinstance(parsed, ipaddress.IPv6Address) else None
    return (mapped or parsed).is_loopback
