"""The compiled forms of the functions of ranges, which work on a range's canonical text."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...native.registers import Bounds, Flag, Int
from ...native.strings import Builder, Text, concatenated
from ..casts.members import add_field, read_field
from ..compiled import keys, nested
from ..compiled.forms import Value
from ..compiled.site import Site, SiteFacts, only_if
from ..compiled.temporal import is_infinite
from ..ranges import BRACKETS, bound_type
from ..temporal.ranges import DATES
from ..types import DATE, INTEGERS
from .sort_keys import bound_text, cut_keys, is_empty, key_before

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
"""The tests between a range from the cut `a` to `b` and one from `c` to `d`."""


def test_form(name: str, site: Site, left: Text, right: Text) -> Flag:
    def test() -> list[Flag]:
        type = site.types[0]
        return [_CUT_TESTS[name](*cut_keys(site, type, left), *cut_keys(site, type, right))]

    both = ~(is_empty(left) | is_empty(right))
    [holds] = site.code.provided(both, test)
    inner = {"@>": right, "<@": left}.get(name)
    return both & holds if inner is None else both & holds | is_empty(inner)


def holds_form(place: int, site: Site, *arguments: Any) -> Flag:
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


PART_FORMS: dict[str, Callable[[Site, Text], Flag | Value]] = {
    "lower": partial(_bound_form, False),
    "upper": partial(_bound_form, True),
    "isempty": lambda site, range: is_empty(range),
    "lower_inc": lambda site, range: range.byte(0) == ord("["),
    "upper_inc": lambda site, range: range.byte(range.length - 1) == ord("]"),
    "lower_inf": lambda site, range: range.byte(1) == ord(","),
    "upper_inf": lambda site, range: range.byte(range.length - 2) == ord(","),
}


def _brackets(facts: SiteFacts) -> Any:
    return facts.known(2) if len(facts.types) > 2 else "[)"


@only_if(lambda facts: _brackets(facts) in BRACKETS)
def construct(site: Site, lower: Value, upper: Value, *_: Value) -> Value:
    code, (opener, closer) = site.code, _brackets(site)
    both = ~(lower.null | upper.null)

    def precedes(first: Value, second: Value) -> Flag:
        return both & code.provided(both, lambda: [keys.less(first, second)])[0]

    site.fail_if(precedes(upper, lower))
    has_lower, has_upper = code.flag(opener == "["), code.flag(closer == "]")
    if lower.type.is_a(DATE, *INTEGERS) and opener == "(":
        lower, has_lower = _following(site, lower)
    if upper.type.is_a(DATE, *INTEGERS) and closer == "]":
        upper, has_moved = _following(site, upper)
        has_upper = ~has_moved
    out = Builder.new(code)
    for bound in (lower, upper):
        add_field(site, out, bound)
    text = nested.closed(out)
    text.address.store((has_lower & ~lower.null).pick(*b"[("), 1)
    (text.end - 1).store((has_upper & ~upper.null).pick(*b"])"), 1)
    if (is_closed := has_lower & has_upper).is_always:
        return Value.of(site.result, text)
    return _unless_empty(site, both & ~is_closed & ~precedes(lower, upper), text)


def _following(site: Site, bound: Value) -> tuple[Value, Flag]:
    """The next integer or day, and whether there is one: an infinity stays as it is."""
    if bound.type.is_a(DATE):
        last, moves = DATES[-1], ~is_infinite(bound.data, DATE)
    else:
        last, moves = Bounds.signed(8 * bound.type.size).high, site.code.flag(True)
    site.decline_if(~bound.null & (bound.data == last))
    return Value(bound.type, bound.data + moves.as_int(), bound.null), moves


def intersect(site: Site, left: Text, right: Text) -> Value:
    code, type = site.code, site.result

    def common() -> list[Any]:
        (a, b), (c, d) = cut_keys(site, type, left), cut_keys(site, type, right)
        has_lower, has_upper = a.compare(c) >= 0, b.compare(d) <= 0
        first, last = _either(has_lower, left, right), _either(has_upper, left, right)
        text = concatenated(first.slice(0, _comma(first)), last.slice(_comma(last)))
        overlaps = _either(has_lower, a, c).compare(_either(has_upper, b, d)) < 0
        return [text.address, text.length, overlaps]

    both = ~(is_empty(left) | is_empty(right))
    address, length, overlaps = code.provided(both, common)
    return _unless_empty(site, ~(both & overlaps), Text(address, length))


def _comma(range: Text) -> Int:
    return 1 + bound_text(range, is_upper=False).length


def _either(condition: Flag, first: Text, second: Text) -> Text:
    return Text(
        condition.pick(first.address, second.address), condition.pick(first.length, second.length)
    )


def _unless_empty(site: Site, is_void: Flag, text: Text) -> Value:
    return Value.of(site.result, _either(is_void, Text.static(site.code, b"empty"), text))
