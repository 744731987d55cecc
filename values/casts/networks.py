"""Casts of internet addresses."""

from ..networks import Address
from ..types import BPCHAR, CIDR, INET, TEXT, VARCHAR
from .declare import CastContext, cast, unchanged

cast(CIDR, INET, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)


@cast(INET, CIDR, CastContext.ASSIGNMENT, can_fail=False)
def network_of(value: bytes) -> bytes:
    return Address.of(value).network.datum


def with_mask(value: bytes) -> str:
    """Unlike the text form, this always shows the mask."""
    address = Address.of(value)
    return f"{address.host}/{address.length}"


for each in (TEXT, VARCHAR, BPCHAR):
    cast(INET, each, CastContext.ASSIGNMENT, can_fail=False)(with_mask)
