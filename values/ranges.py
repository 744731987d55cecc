"""Ranges and multiranges, both as sorted lists of spans that do not touch.

A span runs from one cut in the line of its subtype's values to a later one. A cut lies just before
or just after a value, so that comparing cuts settles all questions of inclusive and open bounds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from . import types as t
from .collations import bare
from .types import Type

FAMILIES = (
    (t.INT4, t.INT4RANGE, t.INT4MULTIRANGE),
    (t.INT8, t.INT8RANGE, t.INT8MULTIRANGE),
    (t.NUMERIC, t.NUMRANGE, t.NUMMULTIRANGE),
    (t.TIMESTAMP, t.TSRANGE, t.TSMULTIRANGE),
    (t.TIMESTAMPTZ, t.TSTZRANGE, t.TSTZMULTIRANGE),
    (t.DATE, t.DATERANGE, t.DATEMULTIRANGE),
)
"""Each subtype, with its range and its multirange."""
BRACKETS = ("[]", "[)", "(]", "()")
_BY_OID = {each.oid: family for family in FAMILIES for each in family[1:]}


def family_of(type: Type) -> tuple[Type, Type, Type]:
    if not type.family:
        return _BY_OID[type.oid]
    subtype, single, multiple = family = type.family
    return bare(subtype), replace(single, family=family), replace(multiple, family=family)


def bound_type(type: Type) -> Type:
    """The subtype, with the collation that orders it."""
    return (type.family or _BY_OID[type.oid])[0]


def new_family(subtype: Type, *identities: tuple[int, str, int]) -> list[Type]:
    """A range and its multirange, given the OID, the name and the array's OID of each."""
    own = [Type(oid, it, it, t.Category.RANGE, -1, array_oid) for oid, it, array_oid in identities]
    return [replace(each, family=(subtype, *own)) for each in own]


def is_multirange(type: Type) -> bool:
    return type.category is t.Category.RANGE and type.is_a((type.family or _BY_OID[type.oid])[2])


@dataclass(frozen=True, slots=True, order=True)
class Cut:
    key: bytes
    value: Any = field(default=None, compare=False)
    """None at either end of the line."""
    is_after: bool = field(default=False, compare=False)


START, END = Cut(b"\0"), Cut(b"\2")


class Span(NamedTuple):
    lower: Cut
    upper: Cut

    @property
    def includes_lower(self) -> bool:
        return self.lower != START and not self.lower.is_after

    @property
    def includes_upper(self) -> bool:
        return self.upper.is_after


Spans: TypeAlias = Sequence[Span]


def hull(spans: Spans) -> Span:
    return Span(spans[0].lower, spans[-1].upper)


def union(spans: Iterable[Span]) -> Spans:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.lower <= merged[-1].upper:
            merged[-1] = Span(merged[-1].lower, max(span.upper, merged[-1].upper))
        else:
            merged.append(span)
    return merged


def intersection(left: Spans, right: Spans) -> Spans:
    found: list[Span] = []
    at = other_at = 0
    while at < len(left) and other_at < len(right):
        one, other = left[at], right[other_at]
        common = Span(max(one.lower, other.lower), min(one.upper, other.upper))
        if common.lower < common.upper:
            found.append(common)
        at, other_at = (at + 1, other_at) if one.upper < other.upper else (at, other_at + 1)
    return found


def difference(left: Spans, right: Spans) -> Spans:
    cuts = [START, *(cut for span in right for cut in span), END]
    return intersection(left, list(map(Span, cuts[::2], cuts[1::2])))
