"""Functions and operators of ranges and multiranges, declared for each subtype."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import product

from ..casts.ranges import as_multirange
from ..codecs.ranges import spans_codec, spans_of
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..ranges import END, FAMILIES, START, Span, Spans, difference, hull, intersection, union
from ..types import BOOL, TEXT, Type
from .declare import CallSite, aggregate, function, operator, set_returning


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


def _combined(name: str, type: Type, is_single: bool, left: str, right: str) -> str:
    spans = _COMBINATIONS[name](spans_of(type, left), spans_of(type, right))
    if is_single and len(spans) > 1:
        what = "union" if name == "+" else "difference"
        raise SqlError(SqlState.DATA_EXCEPTION, f"result of range {what} would not be contiguous")
    return spans_codec(type).datum(spans)


def _holds(type: Type, value: str, element: Datum) -> bool:
    before = spans_codec(type).cut(element, False)
    return any(lower <= before < upper for lower, upper in spans_of(type, value))


def _is_in(type: Type, element: Datum, value: str) -> bool:
    return _holds(type, value, element)


def _range(type: Type, lower: Datum, upper: Datum, brackets: str | None = "[)") -> str:
    if brackets is None:
        message = "range constructor flags argument must not be null"
        raise SqlError(SqlState.DATA_EXCEPTION, message)
    if brackets not in ("[]", "[)", "(]", "()"):
        hint = 'Valid values are "[]", "[)", "(]", and "()".'
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid range bound flags", hint=hint)
    return spans_codec(type).datum(spans_codec(type).between(lower, upper, brackets))


def _united(source: Type, result: Type, *values: str | None) -> str:
    if None in values:
        message = "multirange values cannot contain null members"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    spans = (span for each in filter(None, values) for span in spans_of(source, each))
    return spans_codec(result).datum(union(spans))


def _merged(source: Type, result: Type, *values: str) -> str:
    spans = union(span for each in values for span in spans_of(source, each))
    return spans_codec(result).datum([hull(spans)] if spans else [])


def _members(source: Type, result: Type, value: str) -> Iterator[str]:
    return (spans_codec(result).datum([each]) for each in spans_of(source, value))


def _union_of_rows(source: Type, result: Type, values: Sequence[str]) -> str | None:
    return _united(source, result, *values) if values else None


def _intersection_of_rows(type: Type, values: Sequence[str]) -> str | None:
    return reduce(partial(_combined, "*", type, False), values) if values else None


def _declare(subtype: Type, single: Type, multiple: Type) -> None:
    for pair, (name, test) in product(product((single, multiple), repeat=2), _TESTS.items()):
        operator(name, pair, BOOL, can_fail=False, contextual=True)(partial(_applied, test))
    for type in (single, multiple):
        for name, read in (_BOUNDS | _PROPERTIES).items():
            result = subtype if name in _BOUNDS else BOOL
            function(name, [type], result, can_fail=False, contextual=True)(partial(_applied, read))
        for name in _COMBINATIONS:
            operator(name, [type, type], type)(partial(_combined, name, type, type is single))
        operator("@>", [type, subtype], BOOL, can_fail=False)(partial(_holds, type))
        operator("<@", [subtype, type], BOOL, can_fail=False)(partial(_is_in, type))
        aggregate("range_agg", [type], multiple)(partial(_union_of_rows, type, multiple))
        aggregate("range_intersect_agg", [type], type)(partial(_intersection_of_rows, type))
    for parameters in ([subtype, subtype], [subtype, subtype, TEXT]):
        function(single.name, parameters, single, strict=False)(partial(_range, single))
    united = partial(_united, single, multiple)
    function(multiple.name, [], multiple)(united)
    function(multiple.name, [single], multiple)(as_multirange)
    function(multiple.name, [single], multiple, variadic=True, strict=False)(united)
    function("multirange", [single], multiple)(as_multirange)
    function("range_merge", [single, single], single)(partial(_merged, single, single))
    function("range_merge", [multiple], single)(partial(_merged, multiple, single))
    set_returning("unnest", [multiple], single)(partial(_members, multiple, single))


for family in FAMILIES:
    _declare(*family)
