"""Ranges and multiranges, both as sorted lists of spans that do not touch.

A span runs from one cut in the line of its subtype's values to a later one. A cut lies just before
or just after a value, so that comparing cuts settles all questions of inclusive and open bounds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from . import types as t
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
RANGES = tuple(each for _, each, _ in FAMILIES)
MULTIRANGES = tuple(each for _, _, each in FAMILIES)


def family_of(type: Type) -> tuple[Type, Type, Type]:
    return next(each for each in FAMILIES if type.is_a(*each[1:]))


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
