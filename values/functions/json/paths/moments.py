"""The methods that read dates and times, and how their results compare."""

from contextlib import suppress
from dataclasses import dataclass

from ....casts import converter
from ....codecs import codec
from ....codecs.base import ComparisonKey
from ....environment import Environment
from ....errors import SqlError, SqlState
from ....jsonpath.tree import Method
from ....temporal.gregorian import DAY, SECOND
from ....temporal.modifiers import MAX_PRECISION
from ....temporal.ranges import DATES, TIMESTAMPS, finite_timestamp, out_of_range
from ....temporal.templates.pieces import TemplateField, TemplateText, read_template
from ....temporal.templates.reading import bad_format, read_exactly
from ....temporal.zones import session_zone
from ....types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ, Type
from .items import Item, MomentItem, PathError

RESULTS = {
    "date": DATE,
    "time": TIME,
    "time_tz": TIMETZ,
    "timestamp": TIMESTAMP,
    "timestamp_tz": TIMESTAMPTZ,
}
"""By the method's name. That of `datetime` depends on the text."""

_CLOCKS = ("HH24:MI:SS.USTZ", "HH24:MI:SSTZ", "HH24:MI:SS.US", "HH24:MI:SS")
_ISO_TEMPLATES = (
    "YYYY-MM-DD",
    *(day + clock for day in ("", "YYYY-MM-DD ", 'YYYY-MM-DD"T"') for clock in _CLOCKS),
)
_ZONE_FIELDS = frozenset(("TZ", "TZH", "TZM", "OF"))
_CLOCK_FIELDS = frozenset(
    ("HH24", "HH12", "MI", "SS", "SSSS", "MS", "US", "PM", "P.M.", *(f"FF{n}" for n in range(1, 7)))
)


def _invalid(message: str, hint: str | None = None) -> PathError:
    return PathError(SqlState.INVALID_ARGUMENT_FOR_SQL_JSON_DATETIME_FUNCTION, message, hint=hint)


@dataclass(frozen=True, slots=True)
class Calendar:
    environment: Environment
    may_use_zone: bool
    """Only the `_tz` functions may, since the others are immutable."""

    def applied(self, method: Method, item: Item) -> MomentItem:
        name = f"jsonpath item method .{method.name}()"
        if not isinstance(item, str):
            raise _invalid(f"{name} can only be applied to a string")
        argument = method.arguments[0] if method.arguments else None
        if isinstance(argument, str):
            return self._read(item, argument)
        precision = None if argument is None else int(argument)
        if precision and precision >= 2**31:
            raise _invalid(f"time precision of {name} is out of range for type integer")
        for template in _ISO_TEMPLATES:
            with suppress(PathError):
                moment = self._read(item, template)
                target = RESULTS.get(method.name, moment.type)
                if _converts(moment, target):
                    return _rounded(self._converted(moment, target), precision)
        hint = "Use a datetime template argument to specify the input data format."
        message = f'{method.name} format is not recognized: "{item}"'
        raise _invalid(message, hint if method.name == "datetime" else None)

    def order(self, left: MomentItem, right: MomentItem) -> int | None:
        """None if only one of them has a date."""
        if left.has_date != right.has_date:
            return None
        type = max(left.type, right.type, key=list(RESULTS.values()).index)
        first, second = self._key(left, type), self._key(right, type)
        return (second < first) - (first < second)

    def _key(self, moment: MomentItem, type: Type) -> ComparisonKey:
        try:
            return codec(type).key(self._converted(moment, type).datum)
        except SqlError as error:
            if error.state is not SqlState.DATETIME_FIELD_OVERFLOW:
                raise
            return TIMESTAMPS.stop if moment.value > 0 else TIMESTAMPS.start - 1

    def _converted(self, moment: MomentItem, target: Type) -> MomentItem:
        if moment.type == target:
            return moment
        gains_zone = target.is_a(TIMETZ, TIMESTAMPTZ) and not moment.has_zone
        loses_zone = moment.has_zone and not target.is_a(TIMETZ, TIMESTAMPTZ)
        if (gains_zone or loses_zone) and not self.may_use_zone:
            raise SqlError(
                SqlState.FEATURE_NOT_SUPPORTED,
                f"cannot convert value from {moment.type.name} to {target.name} "
                "without time zone usage",
                hint="Use *_tz() function for time zone support.",
            )
        datum = converter(moment.type, target, environment=self.environment)(moment.datum)
        assert isinstance(datum, int | bytes)
        result = MomentItem.of(target, datum)
        if target.is_a(TIMESTAMPTZ):
            zone = session_zone(self.environment.settings)
            return result._replace(offset=zone.period_at(result.value).offset)
        return result

    def _read(self, text: str, template: str) -> MomentItem:
        pieces = read_template(template)
        for each in pieces:
            if (
                isinstance(each, TemplateText)
                and not each.quoted
                and each.character not in "-./,':; "
            ):
                raise bad_format(f'invalid datetime format separator: "{each.character}"')
        try:
            return self._moment(text, pieces)
        except SqlError as error:
            raise PathError(error.state, error.message, detail=error.detail) from None

    def _moment(self, text: str, pieces: tuple[TemplateField | TemplateText, ...]) -> MomentItem:
        zone = session_zone(self.environment.settings)
        fields = read_exactly(text, pieces, zone)
        days, time = fields.date_and_time()
        names = {each.name for each in pieces if isinstance(each, TemplateField)} - {"FX"}
        has_zone, has_date = names & _ZONE_FIELDS, names - _ZONE_FIELDS - _CLOCK_FIELDS
        if not names & _CLOCK_FIELDS:
            if has_zone or not has_date:
                problem = "is zoned but not timed" if has_date else "is not dated and not timed"
                raise bad_format(f"datetime format {problem}")
            if days not in DATES:
                raise out_of_range("date")
            return MomentItem(DATE, days)
        local = days * DAY + time
        offset = (local - fields.instant(local, zone)) // SECOND if has_zone else 0
        if has_date:
            type, count = TIMESTAMPTZ if has_zone else TIMESTAMP, local - offset * SECOND
            return _rounded(MomentItem(type, finite_timestamp(count), offset), fields.precision)
        return _rounded(MomentItem(TIMETZ if has_zone else TIME, time, offset), fields.precision)


def _converts(moment: MomentItem, target: Type) -> bool:
    if target.is_a(TIME, TIMETZ):
        return not moment.type.is_a(DATE) and not (moment.type.is_a(TIMESTAMP) and target == TIMETZ)
    return moment.has_date


def _rounded(moment: MomentItem, precision: int | None) -> MomentItem:
    if precision is None:
        return moment
    type = (TIMESTAMP if moment.has_date else TIME).with_modifier(min(precision, MAX_PRECISION))
    return moment._replace(value=codec(type).fit(moment.value))
