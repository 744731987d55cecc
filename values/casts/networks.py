"""Casts of internet addresses."""

from functools import partial

from ...native.arenas import allocate
from ...native.strings import Text
from ..compiled.site import Site
from ..networks import (
    LONGEST_DATUM,
    LONGEST_TEXT,
    Address,
    AddressParts,
    read_address,
    write_address,
)
from ..types import BPCHAR, CIDR, CITEXT, INET, TEXT, VARCHAR
from .declare import PRINTERS, READERS, CastContext, cast, unchanged

cast(CIDR, INET, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)


def datum_of(parts: AddressParts) -> Text:
    target = allocate(parts.width.code, LONGEST_DATUM)
    return Text(target, parts.write(target))


def network_form(site: Site, value: Text) -> Text:
    return datum_of(AddressParts.at(value.address).network)


@cast(INET, CIDR, CastContext.ASSIGNMENT, can_fail=False, compiled=network_form)
def network_of(value: bytes) -> bytes:
    return Address.of(value).network.datum


def text_form(hidden: int, site: Site, value: Text) -> Text:
    """`hidden` is as in `write_address`."""
    target = allocate(site.code, LONGEST_TEXT)
    return Text(target, write_address(target, value.address, site.code.int(hidden)))


_with_mask = partial(text_form, -1)


def with_mask(value: bytes) -> str:
    """Unlike the text form, this always shows the mask."""
    address = Address.of(value)
    return f"{address.host}/{address.length}"


def _read(site: Site, text: Text) -> Text:
    target, is_cidr = allocate(site.code, LONGEST_DATUM), site.code.flag(site.result.is_a(CIDR))
    size = read_address(target, text.address, text.length, is_cidr)
    site.decline_if(size == 0)
    return Text(target, size)


for each in (TEXT, VARCHAR, BPCHAR, CITEXT):
    cast(INET, each, CastContext.ASSIGNMENT, can_fail=False, compiled=_with_mask)(with_mask)
PRINTERS[INET.oid], PRINTERS[CIDR.oid] = partial(text_form, 0), _with_mask
READERS[INET.oid] = READERS[CIDR.oid] = _read
