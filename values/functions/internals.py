"""PostgreSQL's internal functions that schemas name: steps of aggregates, and keys of locks."""

from dataclasses import replace
from importlib import import_module

from ...native.registers import Int
from ...native.strings import Text
from ..compiled.site import Site
from ..integers import wrapped
from ..partition_hashes import compiled_lookup3, lookup3
from ..types import BOOL, FLOATS, INT4, INT8, INTEGERS, NUMERIC, TEXT, Type
from .declare import DECLARED, Kind, function


def _seeded_hash(site: Site, text: Text, seed: Int) -> Int:
    return compiled_lookup3(text.address, text.length, seed)


def _text_hash(site: Site, text: Text) -> Int:
    return _seeded_hash(site, text, site.code.int(0)) << 32 >> 32


@function("hashtextextended", [TEXT, INT8], INT8, can_fail=False, compiled=_seeded_hash)
def seeded_hash(text: str, seed: int) -> int:
    return wrapped(lookup3(text.encode(), seed), INT8)


@function("hashtext", [TEXT], INT4, can_fail=False, compiled=_text_hash)
def text_hash(text: str) -> int:
    return wrapped(lookup3(text.encode(), 0), INT4)


@function("booland_statefunc", [BOOL, BOOL], BOOL, can_fail=False)
def both(left: bool, right: bool) -> bool:
    return left and right


@function("boolor_statefunc", [BOOL, BOOL], BOOL, can_fail=False)
def either(left: bool, right: bool) -> bool:
    return left or right


def _name_operator(symbol: str, type: Type, name: str) -> None:
    operator = next(each for each in DECLARED[symbol] if each.parameters == (type, type))
    DECLARED[name].append(replace(operator, kind=Kind.SCALAR, name=name))


for _family in ("floats", "integers", "numeric", "strings"):
    import_module(f".{_family}", __package__)
for _symbol, _short, _long in (("+", "pl", "add"), ("-", "mi", "sub"), ("*", "mul", "mul")):
    _name_operator(_symbol, NUMERIC, f"numeric_{_long}")
    for _type in (*INTEGERS, *FLOATS):
        _name_operator(_symbol, _type, f"{_type.name}{_short}")
for _type in INTEGERS:
    _name_operator("&", _type, f"{_type.name}and")
    _name_operator("|", _type, f"{_type.name}or")
_name_operator("||", TEXT, "textcat")
