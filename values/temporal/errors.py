"""Why the text of a date, a time or an interval is refused."""

from enum import Enum, auto

from ..errors import SqlError, SqlState


class Fault(Enum):
    FORMAT = auto()
    FIELD = auto()
    MONTH_OR_DAY = auto()
    INTERVAL_FIELD = auto()
    DISPLACEMENT = auto()


class Refusal(Exception):
    """Raised where a part is read, and worded where the whole text and its type are known."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault

    def error(self, type_name: str, text: str) -> SqlError:
        hint = None
        match self.fault:
            case Fault.FORMAT:
                state = SqlState.INVALID_DATETIME_FORMAT
                cause = f"invalid input syntax for type {type_name}"
            case Fault.DISPLACEMENT:
                state = SqlState.INVALID_TIME_ZONE_DISPLACEMENT_VALUE
                cause = "time zone displacement out of range"
            case Fault.INTERVAL_FIELD:
                state = SqlState.INTERVAL_FIELD_OVERFLOW
                cause = "interval field value out of range"
            case Fault.FIELD | Fault.MONTH_OR_DAY:
                state = SqlState.DATETIME_FIELD_OVERFLOW
                cause = "date/time field value out of range"
                if self.fault is Fault.MONTH_OR_DAY:
                    hint = 'Perhaps you need a different "DateStyle" setting.'
        return SqlError(state, f'{cause}: "{text}"', hint=hint)


def require(condition: object, fault: Fault = Fault.FORMAT) -> None:
    if not condition:
        raise Refusal(fault)
