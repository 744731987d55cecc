"""What a path yields: JSON values, and dates and times, which JSON has no type for."""

from decimal import Decimal
from typing import NamedTuple, TypeAlias

from ....datum import DATE_INFINITY, TIMESTAMP_INFINITY
from ....errors import SqlError
from ....json.syntax import quote
from ....json.tree import Json, dump
from ....temporal.gregorian import DAY, SECOND
from ....temporal.moment_output import date_text, time_text
from ....temporal.styles import DateLayout, DateOrder, DateStyle
from ....temporal.zoned_times import ZonedTime
from ....temporal.zones import offset_text
from ....types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ, Type

_ISO = DateStyle(DateLayout.ISO, DateOrder.YMD)
MOMENT_TYPES = (DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ)


class PathError(SqlError):
    """An error that the data causes. A filter, `silent` and ON ERROR suppress only these."""


class MomentItem(NamedTuple):
    type: Type
    value: int
    """The type's datum, or for a timetz its local time."""
    offset: int = 0
    """Seconds east, in which a value with a zone is shown."""

    @classmethod
    def of(cls, type: Type, datum: int | bytes) -> "MomentItem":
        return cls(type, datum) if isinstance(datum, int) else cls(type, *ZonedTime.of(datum))

    @property
    def datum(self) -> int | bytes:
        return ZonedTime(self.value, self.offset).datum if self.type.is_a(TIMETZ) else self.value

    @property
    def has_zone(self) -> bool:
        return self.type.is_a(TIMETZ, TIMESTAMPTZ)

    @property
    def has_date(self) -> bool:
        return not self.type.is_a(TIME, TIMETZ)

    @property
    def text(self) -> str:
        """ISO 8601."""
        if abs(self.value) == (DATE_INFINITY if self.type.is_a(DATE) else TIMESTAMP_INFINITY):
            return "infinity" if self.value > 0 else "-infinity"
        if self.type.is_a(DATE):
            return date_text(self.value, _ISO)
        zone = offset_text(self.offset) + ":00" * (self.offset % 3600 == 0) if self.has_zone else ""
        if not self.has_date:
            return time_text(self.value) + zone
        days, time = divmod(self.value + self.offset * SECOND, DAY)
        date, space, era = date_text(days, _ISO).partition(" ")
        return f"{date}T{time_text(time)}{zone}{space}{era}"


Item: TypeAlias = "Json | MomentItem"


def as_jsonb(item: Item) -> str:
    return quote(item.text) if isinstance(item, MomentItem) else dump(item)


def as_array(items: list[Item]) -> str:
    return f"[{', '.join(map(as_jsonb, items))}]"


def type_name(item: Item) -> str:
    if isinstance(item, MomentItem):
        return item.type.sql_name
    names = {dict: "object", list: "array", str: "string", Decimal: "number", bool: "boolean"}
    return next((name for kind, name in names.items() if isinstance(item, kind)), "null")
