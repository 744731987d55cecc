"""Functions and operators of ranges and multiranges."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import product

from ..casts.ranges import as_multirange
from ..codecs.ranges import spans_codec, spans_of
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..ranges import (
    BRACKETS,
    END,
    FAMILIES,
    START,
    Span,
    Spans,
    difference,
    family_of,
    hull,
    intersection,
    is_multirange,
    union,
)
from ..types import ANYELEMENT, ANYMULTIRANGE, ANYRANGE, BOOL, TEXT, Type
from . import range_forms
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
    if brackets not in BRACKETS:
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
    form = None if type.family else range_forms.construct
    return tuple(
        make(each, type, partial(_range, type), strict=False, compiled=form)
        for each in (bounds, (*bounds, TEXT))
    )


_KINDS = (ANYRANGE, ANYMULTIRANGE)
_test = partial(operator, result=BOOL, can_fail=False, contextual=True)

for pair, (name, test) in product(product(_KINDS, repeat=2), _TESTS.items()):
    form = None if ANYMULTIRANGE in pair else partial(range_forms.test_form, name)
    _test(name, pair, compiled=form)(partial(_applied, test))
for kind in _KINDS:
    for name, read in (_BOUNDS | _PROPERTIES).items():
        result = ANYELEMENT if name in _BOUNDS else BOOL
        form = range_forms.PART_FORMS[name] if kind is ANYRANGE else None
        function(name, [kind], result, can_fail=False, contextual=True, compiled=form)(
            partial(_applied, read)
        )
    for name in _COMBINATIONS:
        form = range_forms.intersect if (name, kind) == ("*", ANYRANGE) else None
        operator(name, [kind, kind], kind, contextual=True, compiled=form)(partial(_combined, name))
    forms = [
        partial(range_forms.holds_form, place) if kind is ANYRANGE else None for place in (0, 1)
    ]
    _test("@>", [kind, ANYELEMENT], compiled=forms[0])(_contains)
    _test("<@", [ANYELEMENT, kind], compiled=forms[1])(_is_in)
    aggregate("range_agg", [kind], ANYMULTIRANGE, contextual=True)(_union_of_rows)
    aggregate("range_intersect_agg", [kind], kind, contextual=True)(_intersection_of_rows)
function("multirange", [ANYRANGE], ANYMULTIRANGE)(as_multirange)
for family in FAMILIES:
    for each in family[1:]:
        DECLARED[each.name] += constructors(each, each.name)
