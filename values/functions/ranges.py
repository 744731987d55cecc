"""Functions and operators of ranges and multiranges."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import product
from typing import Any

from ...native.registers import Flag
from ...native.strings import Text
from ..casts.members import read_field
from ..casts.ranges import as_multirange
from ..codecs.ranges import spans_codec, spans_of
from ..compiled.forms import Value
from ..compiled.site import Site
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..ranges import (
    END,
    FAMILIES,
    START,
    Span,
    Spans,
    bound_type,
    difference,
    family_of,
    hull,
    intersection,
    is_multirange,
    union,
)
from ..types import ANYELEMENT, ANYMULTIRANGE, ANYRANGE, BOOL, TEXT, Type
from .declare import (
    DECLARED,
    CallSite,
    Function,
    Kind,
    aggregate,
    function,
    operator,
    set_returning,
)
from .sort_keys import bound_text, cut_keys, is_empty, key_before


def _of_hulls(holds: Callable[[Span, Span], bool]) -> Callable[[Spans, Spans], bool]:
    return lambda left, right: bool(left and right) and holds(hull(left), hull(right))


_TESTS: dict[str, Callable[[Spans, Spans], bool]] = {
    "@>": lambda left, right: not difference(right, left),
    "<@": lambda left, right: not difference(left, right),
    "&&": lambda left, right: bool(intersection(left, right)),
    "<<": _of_hulls(lambda left, right: left.upper <= right.lower),
    ">>": _of_hulls(lambda left, right: left.lower >= right.upper),
    "&<": _of_hulls(lambda left, right: left.upper <= right.upper),
    "&>": _of_hulls(lambda left, right: left.lower >= right.lower),
    "-|-": _of_hulls(lambda left, right: left.upper == right.lower or left.lower == right.upper),
}
_COMBINATIONS: dict[str, Callable[[Spans, Spans], Spans]] = {
    "+": lambda left, right: union([*left, *right]),
    "*": intersection,
    "-": difference,
}
_BOUNDS: dict[str, Callable[[Spans], Datum]] = {
    "lower": lambda spans: spans[0].lower.value if spans else None,
    "upper": lambda spans: spans[-1].upper.value if spans else None,
}
_PROPERTIES: dict[str, Callable[[Spans], bool]] = {
    "isempty": lambda spans: not spans,
    "lower_inc": lambda spans: bool(spans) and spans[0].includes_lower,
    "upper_inc": lambda spans: bool(spans) and spans[-1].includes_upper,
    "lower_inf": lambda spans: bool(spans) and spans[0].lower == START,
    "upper_inf": lambda spans: bool(spans) and spans[-1].upper == END,
}


def _applied(definition: Callable[..., Datum], site: CallSite, *values: str) -> Datum:
    return definition(*map(spans_of, site.argument_types, values))


def _combined(name: str, site: CallSite, left: str, right: str) -> str:
    type = site.result_type
    spans = _COMBINATIONS[name](spans_of(type, left), spans_of(type, right))
    if len(spans) > 1 and not is_multirange(type):
        what = "union" if name == "+" else "difference"
        raise SqlError(SqlState.DATA_EXCEPTION, f"result of range {what} would not be contiguous")
    return spans_codec(type).datum(spans)


def _holds(type: Type, value: str, element: Datum) -> bool:
    before = spans_codec(type).cut(element, False)
    return any(lower <= before < upper for lower, upper in spans_of(type, value))


def _contains(site: CallSite, value: str, element: Datum) -> bool:
    return _holds(site.argument_types[0], value, element)


def _is_in(site: CallSite, element: Datum, value: str) -> bool:
    return _holds(site.argument_types[1], value, element)


def _range(type: Type, lower: Datum, upper: Datum, brackets: str | None = "[)") -> str:
    if brackets is None:
        message = "range constructor flags argument must not be null"
        raise SqlError(SqlState.DATA_EXCEPTION, message)
    if brackets not in ("[]", "[)", "(]", "()"):
        hint = 'Valid values are "[]", "[)", "(]", and "()".'
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid range bound flags", hint=hint)
    return spans_codec(type).datum(spans_codec(type).between(lower, upper, brackets))


def _united(result: Type, source: Type, *values: str | None) -> str:
    if None in values:
        message = "multirange values cannot contain null members"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    spans = (span for each in filter(None, values) for span in spans_of(source, each))
    return spans_codec(result).datum(union(spans))


@function("range_merge", [ANYRANGE, ANYRANGE], ANYRANGE, contextual=True)
@function("range_merge", [ANYMULTIRANGE], ANYRANGE, contextual=True)
def merged(site: CallSite, *values: str) -> str:
    spans = union(span for each in values for span in spans_of(site.argument_types[0], each))
    return spans_codec(site.result_type).datum([hull(spans)] if spans else [])


@set_returning("unnest", [ANYMULTIRANGE], ANYRANGE, contextual=True)
def members(site: CallSite, value: str) -> Iterator[str]:
    spans = spans_of(site.argument_types[0], value)
    return (spans_codec(site.result_type).datum([each]) for each in spans)


def _union_of_rows(site: CallSite, values: Sequence[str]) -> str | None:
    return _united(site.result_type, site.argument_types[0], *values) if values else None


def _intersection_of_rows(site: CallSite, values: Sequence[str]) -> str | None:
    return reduce(partial(_combined, "*", site), values) if values else None


@lru_cache(maxsize=256)
def constructors(type: Type, name: str) -> tuple[Function, ...]:
    """The functions that are called as a range or a multirange type is."""
    subtype, single, _ = family_of(type)
    make = partial(Function, Kind.SCALAR, name)
    if is_multirange(type):
        united = partial(_united, type, single)
        listing = make((single,), type, united, variadic=True, strict=False)
        return make((), type, united), make((single,), type, as_multirange), listing
    bounds = subtype.plain, subtype.plain
    return tuple(
        make(each, type, partial(_range, type), strict=False) for each in (bounds, (*bounds, TEXT))
    )


_CUT_TESTS: dict[str, Callable[[Text, Text, Text, Text], Flag]] = {
    "@>": lambda a, b, c, d: (a.compare(c) <= 0) & (d.compare(b) <= 0),
    "<@": lambda a, b, c, d: (c.compare(a) <= 0) & (b.compare(d) <= 0),
    "&&": lambda a, b, c, d: (a.compare(d) < 0) & (c.compare(b) < 0),
    "<<": lambda a, b, c, d: b.compare(c) <= 0,
    ">>": lambda a, b, c, d: d.compare(a) <= 0,
    "&<": lambda a, b, c, d: b.compare(d) <= 0,
    "&>": lambda a, b, c, d: c.compare(a) <= 0,
    "-|-": lambda a, b, c, d: b.equals(c) | a.equals(d),
}
"""`_TESTS` for a range from the cut `a` to `b` and one from `c` to `d`."""


def _test_form(name: str, site: Site, left: Text, right: Text) -> Flag:
    def test() -> list[Flag]:
        type = site.types[0]
        return [_CUT_TESTS[name](*cut_keys(site, type, left), *cut_keys(site, type, right))]

    both = ~(is_empty(left) | is_empty(right))
    [holds] = site.code.provided(both, test)
    inner = {"@>": right, "<@": left}.get(name)
    return both & holds if inner is None else both & holds | is_empty(inner)


def _holds_form(place: int, site: Site, *arguments: Any) -> Flag:
    """The range is the argument at `place`, and the element is the other."""
    range = arguments[place]
    element = Value.of(bound_type(site.types[place]).plain, arguments[1 - place])

    def test() -> list[Flag]:
        (lower, upper), key = cut_keys(site, site.types[place], range), key_before(site, element)
        return [(lower.compare(key) <= 0) & (key.compare(upper) < 0)]

    [holds] = site.code.provided(~is_empty(range), test)
    return ~is_empty(range) & holds


def _bound_form(is_upper: bool, site: Site, range: Text) -> Value:
    site.null_if(is_empty(range))
    return read_field(site, site.result, bound_text(range, is_upper=is_upper))


_PART_FORMS: dict[str, Callable[[Site, Text], Flag | Value]] = {
    "lower": partial(_bound_form, False),
    "upper": partial(_bound_form, True),
    "isempty": lambda site, range: is_empty(range),
    "lower_inc": lambda site, range: range.byte(0) == ord("["),
    "upper_inc": lambda site, range: range.byte(range.length - 1) == ord("]"),
    "lower_inf": lambda site, range: range.byte(1) == ord(","),
    "upper_inf": lambda site, range: range.byte(range.length - 2) == ord(","),
}
_KINDS = (ANYRANGE, ANYMULTIRANGE)
_test = partial(operator, result=BOOL, can_fail=False, contextual=True)

for pair, (name, test) in product(product(_KINDS, repeat=2), _TESTS.items()):
    form = None if ANYMULTIRANGE in pair else partial(_test_form, name)
    _test(name, pair, compiled=form)(partial(_applied, test))
for kind in _KINDS:
    for name, read in (_BOUNDS | _PROPERTIES).items():
        result = ANYELEMENT if name in _BOUNDS else BOOL
        form = _PART_FORMS[name] if kind is ANYRANGE else None
        function(name, [kind], result, can_fail=False, contextual=True, compiled=form)(
            partial(_applied, read)
        )
    for name in _COMBINATIONS:
        operator(name, [kind, kind], kind, contextual=True)(partial(_combined, name))
    forms = [partial(_holds_form, place) if kind is ANYRANGE else None for place in (0, 1)]
    _test("@>", [kind, ANYELEMENT], compiled=forms[0])(_contains)
    _test("<@", [ANYELEMENT, kind], compiled=forms[1])(_is_in)
    aggregate("range_agg", [kind], ANYMULTIRANGE, contextual=True)(_union_of_rows)
    aggregate("range_intersect_agg", [kind], kind, contextual=True)(_intersection_of_rows)
function("multirange", [ANYRANGE], ANYMULTIRANGE)(as_multirange)
for family in FAMILIES:
    for each in family[1:]:
        DECLARED[each.name] += constructors(each, each.name)
