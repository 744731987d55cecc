"""The syntax that builds rows, takes them apart, and chooses among values."""

from collections.abc import Sequence
from functools import partial, reduce

from ...native.registers import Int
from ...native.strings import Builder, Text
from ..casts import members
from ..codecs import codec
from ..compiled import keys, nested
from ..compiled.forms import Value, chosen
from ..compiled.layouts import Layout
from ..compiled.site import Site, only_if
from ..compiled.states import Aggregation, MergingState
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..types import ANY, ANYARRAY, ANYELEMENT, BOOL, INT4, INT8, RECORD, TEXT
from ..volatility import Volatility
from .declare import CallSite, aggregate, function, syntax
from .sort_keys import comparable


@only_if(lambda facts: len(facts.result.fields) == len(facts.types))
def _row(site: Site, *fields: Value) -> Text:
    out = Builder.new(site.code)
    for each in fields:
        members.add_field(site, out, each)
    return nested.closed(out, b"()")


@syntax("$row", [ANY], RECORD, variadic=True, strict=False, can_fail=False, compiled=_row)
def row(*fields: Datum) -> tuple[Datum, ...]:
    return fields


def _field(site: Site, row: Text, index: Int) -> Value:
    return members.read_field(site, site.result, nested.field(row, index))


@syntax("$field", [RECORD, INT4], ANY, can_fail=False, compiled=_field)
def field(fields: tuple[Datum, ...], index: int) -> Datum:
    return fields[index]


@syntax("$assign_field", [RECORD, ANY, INT4], RECORD, strict=False, can_fail=False, contextual=True)
def assign_field(
    site: CallSite, fields: tuple[Datum, ...] | None, value: Datum, index: int
) -> tuple[Datum, ...]:
    fields = fields or (None,) * len(site.result_type.fields)
    return (*fields[:index], value, *fields[index + 1 :])


def _null_if_form(site: Site, value: Value, other: Value) -> Value:
    return value.null_if(keys.same(comparable(site, value), comparable(site, other)))


@syntax(
    "$nullif",
    [ANYELEMENT] * 2,
    ANYELEMENT,
    strict=False,
    can_fail=False,
    contextual=True,
    compiled=_null_if_form,
)
def null_if(site: CallSite, value: Datum, other: Datum) -> Datum:
    if value is None or other is None:
        return value
    key = codec(site.argument_types[0], site.environment).key
    return None if key(value) == key(other) else value


def _better(site: Site, best: Value, other: Value, *, is_greatest: bool) -> Value:
    """Of equal values, the first."""
    both = ~(best.null | other.null)
    if both.is_always and isinstance(best.data, Int):
        return Value.of(best.type, (Int.max if is_greatest else Int.min)(best.data, other.data))
    pair = (best, other) if is_greatest else (other, best)
    [wins] = best.code.provided(both, lambda: [keys.less(*(comparable(site, it) for it in pair))])
    result = chosen(best.type.plain, [(both & wins | best.null, other)], best)
    return Value(result.type, result.data, best.null & other.null)


def _extreme_form(site: Site, *values: Value, is_greatest: bool) -> Value:
    return reduce(partial(_better, site, is_greatest=is_greatest), values)


@syntax(
    "$greatest",
    [ANYELEMENT],
    ANYELEMENT,
    variadic=True,
    strict=False,
    can_fail=False,
    contextual=True,
    compiled=partial(_extreme_form, is_greatest=True),
)
@function("array_larger", [ANYARRAY, ANYARRAY], ANYARRAY, can_fail=False, contextual=True)
def greatest(site: CallSite, *values: Datum) -> Datum:
    key = codec(site.result_type, site.environment).key
    return max((each for each in values if each is not None), key=key, default=None)


@syntax(
    "$least",
    [ANYELEMENT],
    ANYELEMENT,
    variadic=True,
    strict=False,
    can_fail=False,
    contextual=True,
    compiled=partial(_extreme_form, is_greatest=False),
)
@function("array_smaller", [ANYARRAY, ANYARRAY], ANYARRAY, can_fail=False, contextual=True)
def least(site: CallSite, *values: Datum) -> Datum:
    key = codec(site.result_type, site.environment).key
    return min((each for each in values if each is not None), key=key, default=None)


def _for_each_row_form(site: Site, *_: Value) -> Value:
    return Value.of(BOOL, site.code.flag(True))


@syntax(
    "$for_each_row",
    [ANY],
    BOOL,
    variadic=True,
    strict=False,
    can_fail=False,
    volatility=Volatility.VOLATILE,
    compiled=_for_each_row_form,
)
def for_each_row(*_: Datum) -> bool:
    """The condition by which `keep_lateral_calls` ties a subquery to the outer row."""
    return True


def _too_many_rows() -> SqlError:
    message = "more than one row returned by a subquery used as an expression"
    return SqlError(SqlState.CARDINALITY_VIOLATION, message)


def _check_single_form(site: Site, count: Value, value: Value) -> Value:
    site.raise_if(~count.null & (count.data > 1), _too_many_rows)
    return value


@syntax("$check_single", [INT8, ANYELEMENT], ANYELEMENT, strict=False, compiled=_check_single_form)
def check_single(count: int | None, value: Datum) -> Datum:
    """The value of a scalar subquery that found `count` rows."""
    if count is not None and count > 1:
        raise _too_many_rows()
    return value


def _require(site: Site, holds: Value, _: Value) -> Value:
    site.fail_if(~holds.is_true)
    return holds


_check = partial(syntax, strict=False, volatility=Volatility.VOLATILE, compiled=_require)


@_check("$check_option", [BOOL, TEXT], BOOL)
def check_option(is_shown: bool | None, view: str) -> bool:
    """It is volatile so that it is neither moved nor dropped."""
    if not is_shown:
        message = f'new row violates check option for view "{view}"'
        raise SqlError(SqlState.WITH_CHECK_OPTION_VIOLATION, message)
    return True


@_check("$check_policy", [BOOL, TEXT], BOOL)
def check_policy(is_allowed: bool | None, message: str) -> bool:
    if not is_allowed:
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return True


class _Single(MergingState):
    """A count, and the first value."""

    def __init__(self, call: Aggregation) -> None:
        super().__init__(call)
        self._layout = Layout.keeping(call.forms, start=8)
        self.size = self._layout.size

    def add(self, site: Site, at: Int, *values: Value) -> None:
        with site.code.when(at.load() == 0):
            self._layout.store(at, 0, values[0].lasting())
        at.store(at.load() + 1)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        count = at.load()
        with site.code.when(count == 0):
            site.code.copy(at, later, self.size)
        at.store(count + later.load())

    def finish(self, site: Site, at: Int) -> Value:
        site.raise_if(at.load() > 1, _too_many_rows)
        return self._layout.load(at, 0).null_if(at.load() == 0)


@aggregate("$single", [ANYELEMENT], ANYELEMENT, strict=False, compiled=_Single)
def single(values: Sequence[Datum]) -> Datum:
    return check_single(len(values), values[0]) if values else None


def _nulls_form(site: Site, *values: Value) -> Int:
    return sum((each.null.as_int() for each in values), site.code.int(0))


def _others_form(site: Site, *values: Value) -> Int:
    return len(values) - _nulls_form(site, *values)


@function(
    "num_nulls", [ANY], INT4, variadic=True, strict=False, can_fail=False, compiled=_nulls_form
)
def count_nulls(*values: Datum) -> int:
    return sum(each is None for each in values)


@function(
    "num_nonnulls", [ANY], INT4, variadic=True, strict=False, can_fail=False, compiled=_others_form
)
def count_others(*values: Datum) -> int:
    return len(values) - count_nulls(*values)


@syntax("$refuse_value", [ANYELEMENT, TEXT, TEXT, TEXT, TEXT], ANYELEMENT, strict=False)
def refuse_value(value: Datum, state: str, message: str, domain: str, check: str | None) -> Datum:
    """It takes the value that a domain refuses, so that it is no constant unless that is."""
    raise SqlError(SqlState(state), message, datatype=domain, constraint=check)
