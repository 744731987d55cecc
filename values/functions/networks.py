"""Functions and operators of inet, cidr and macaddr."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...native.registers import Flag, Int
from ...native.strings import Text
from ..casts.networks import datum_of, network_form, network_of, text_form
from ..codecs import codec
from ..compiled.site import Site
from ..errors import SqlError, SqlState, unsupported
from ..networks import Address, AddressParts
from ..types import BOOL, CIDR, INET, INT4, INT8, MACADDR, TEXT
from .declare import function, operator

_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    ">>=": lambda left, right: left.contains(right),
    "<<=": lambda left, right: right.contains(left),
    ">>": lambda left, right: (left.length < right.length) & left.contains(right),
    "<<": lambda left, right: (right.length < left.length) & right.contains(left),
    "&&": lambda left, right: left.contains(right) | right.contains(left),
}
"""Each serves for both `Address` and `AddressParts`."""


def _test(name: str, left: bytes, right: bytes) -> bool:
    return _TESTS[name](Address.of(left), Address.of(right))


def _test_form(name: str, site: Site, left: Text, right: Text) -> Flag:
    return _TESTS[name](AddressParts.at(left.address), AddressParts.at(right.address))


for name in _TESTS:
    form = partial(_test_form, name)
    operator(name, [INET, INET], BOOL, can_fail=False, compiled=form)(partial(_test, name))

function("network", [INET], CIDR, can_fail=False, compiled=network_form)(network_of)


@function("host", [INET], TEXT, can_fail=False, compiled=partial(text_form, 128))
def host(value: bytes) -> str:
    return Address.of(value).host


@function("abbrev", [INET], TEXT, can_fail=False, compiled=partial(text_form, 0))
def abbreviated(value: bytes) -> str:
    return codec(INET).render(value)


@function("abbrev", [CIDR], TEXT)
def abbreviated_network(value: bytes) -> str:
    address = Address.of(value)
    if address.width != 32:
        raise unsupported("abbrev() of an IPv6 network")
    octets = address.host.split(".")[: max(1, (address.length + 7) // 8)]
    return f"{'.'.join(octets)}/{address.length}"


def _family(site: Site, value: Text) -> Int:
    return (AddressParts.at(value.address).width == 32).pick(4, 6)


@function("family", [INET], INT4, can_fail=False, compiled=_family)
def family(value: bytes) -> int:
    return 4 if Address.of(value).width == 32 else 6


def _mask_length(site: Site, value: Text) -> Int:
    return AddressParts.at(value.address).length


@function("masklen", [INET], INT4, can_fail=False, compiled=_mask_length)
def mask_length(value: bytes) -> int:
    return Address.of(value).length


def _with_length(site: Site, value: Text, length: Int) -> Text:
    parts = AddressParts.at(value.address)
    site.fail_if(~length.between(-1, parts.width))
    parts = parts._replace(length=(length < 0).pick(parts.width, length))
    return datum_of(parts.network if site.result.is_a(CIDR) else parts)


@function("set_masklen", [INET, INT4], INET, compiled=_with_length)
def with_length(value: bytes, length: int) -> bytes:
    address = Address.of(value)
    if not -1 <= length <= address.width:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"invalid mask length: {length}")
    return address._replace(length=address.width if length < 0 else length).datum


@function("set_masklen", [CIDR, INT4], CIDR, compiled=_with_length)
def network_with_length(value: bytes, length: int) -> bytes:
    return network_of(with_length(value, length))


def _broadcast(site: Site, value: Text) -> Text:
    parts = AddressParts.at(value.address)
    return datum_of(parts._replace(number=parts.number | ~parts.mask))


@function("broadcast", [INET], INET, can_fail=False, compiled=_broadcast)
def broadcast(value: bytes) -> bytes:
    address = Address.of(value)
    return address._replace(number=address.number | address.host_mask).datum


@function("hostmask", [INET], INET, can_fail=False)
def host_mask(value: bytes) -> bytes:
    address = Address.of(value)
    return Address(address.width, address.host_mask, address.width).datum


@function("netmask", [INET], INET, can_fail=False)
def network_mask(value: bytes) -> bytes:
    return inverted(host_mask(value))


@function("inet_same_family", [INET, INET], BOOL, can_fail=False)
def is_same_family(left: bytes, right: bytes) -> bool:
    return family(left) == family(right)


def _alike(left: bytes, right: bytes, verb: str) -> tuple[Address, Address]:
    if not is_same_family(left, right):
        message = f"cannot {verb} inet values of different sizes"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return Address.of(left), Address.of(right)


@function("inet_merge", [INET, INET], CIDR)
def merged(left: bytes, right: bytes) -> bytes:
    one, other = _alike(left, right, "merge")
    common = one.width - (one.number ^ other.number).bit_length()
    return one._replace(length=min(common, one.length, other.length)).network.datum


@operator("~", [INET], INET, can_fail=False)
def inverted(value: bytes) -> bytes:
    address = Address.of(value)
    return address._replace(number=address.number ^ (1 << address.width) - 1).datum


def _bitwise(combine: Callable[[int, int], int], verb: str, left: bytes, right: bytes) -> bytes:
    one, other = _alike(left, right, verb)
    number = combine(one.number, other.number)
    return Address(one.width, number, max(one.length, other.length)).datum


def _mac_bitwise(combine: Callable[[int, int], int], left: bytes, right: bytes) -> bytes:
    return bytes(map(combine, left, right))


for name, verb, combine in (("&", "AND", int.__and__), ("|", "OR", int.__or__)):
    operator(name, [INET, INET], INET)(partial(_bitwise, combine, verb))
    operator(name, [MACADDR, MACADDR], MACADDR, can_fail=False)(partial(_mac_bitwise, combine))


def _out_of_range() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "result is out of range")


@operator("+", [INET, INT8], INET)
def plus(value: bytes, step: int) -> bytes:
    address = Address.of(value)
    if not 0 <= address.number + step < 1 << address.width:
        raise _out_of_range()
    return address._replace(number=address.number + step).datum


@operator("+", [INT8, INET], INET)
def plus_address(step: int, value: bytes) -> bytes:
    return plus(value, step)


@operator("-", [INET, INT8], INET)
def minus(value: bytes, step: int) -> bytes:
    return plus(value, -step)


@operator("-", [INET, INET], INT8)
def distance(left: bytes, right: bytes) -> int:
    one, other = _alike(left, right, "subtract")
    if not -(2**63) <= one.number - other.number < 2**63:
        raise _out_of_range()
    return one.number - other.number


@operator("~", [MACADDR], MACADDR, can_fail=False)
def inverted_mac(value: bytes) -> bytes:
    return bytes(each ^ 255 for each in value)


@function("trunc", [MACADDR], MACADDR, can_fail=False)
def manufacturer(value: bytes) -> bytes:
    return value[:3] + bytes(3)
