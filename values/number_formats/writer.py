"""Laying a number's digits into a template, with PostgreSQL's placing of signs and spaces."""

from ..errors import SqlError, SqlState
from .template import DIGIT_PLACES, Template, TemplatePart

_ORDINALS = {"1": "ST", "2": "ND", "3": "RD"}


def write_number(template: Template, number: str, after: int) -> str:
    """`number` is in plain notation, with `after` digits after its point."""
    return _Writer(template, number, after).write()


class _Writer:
    def __init__(self, template: Template, number: str, after: int) -> None:
        self._template = template
        self._fill = not template.has("FM")
        self._negative = number.startswith("-")
        self._after = after
        digits, before = number.removeprefix("-"), template.before + template.shift
        spare = before - len(digits.partition(".")[0])
        self._digits = digits if spare >= 0 else "#" * before + "." + "#" * after
        self._padding = max(spare, 0)
        self._last_shown = self._find_last_shown()
        self._brackets = template.has("PR") and (
            self._negative or self._fill or template.has("MI", "PL", "SG")
        )
        self._sign_leads = template.sign_place not in (None, before)
        self._sign_due = self._needs_sign()
        self._last_place = (
            before + after - 2 + bool(self._sign_due or self._padding) + template.has(".")
        )
        self._place = 0
        self._next = 0
        self._in_number = False

    def _needs_sign(self) -> bool:
        if self._template.has("MI", "PL", "SG"):
            return not self._template.has("MI", "SG")
        return self._negative or self._fill or self._template.has("S")

    def _find_last_shown(self) -> int | None:
        """Under FM, the index of the last digit that is neither a trailing zero nor under a 9."""
        if self._fill or not self._template.has(".") or "." not in self._digits:
            return None
        last_zero = min(self._template.zeros_end - self._padding, len(self._digits) - 1)
        return max(len(self._digits.rstrip("0")) - 1, last_zero)

    def write(self) -> str:
        # The text ends where the digits do, as they can before the template's places.
        return "".join(map(self._piece, self._template.pieces)).partition("\0")[0]

    def _piece(self, piece: TemplatePart) -> str:
        blank = " " * self._fill
        match piece.keyword:
            case None:
                return piece.written
            case keyword if keyword in DIGIT_PLACES:
                return self._leading_sign() + self._digit(keyword) + self._trailing_sign()
            case ",":
                return "," if self._in_number else blank
            case "L":
                return " "
            case "MI":
                return "-" if self._negative else blank
            case "PL":
                return blank if self._negative else "+"
            case "SG":
                return self._sign
            case "TH":
                return self._ordinal() if piece.written == "TH" else self._ordinal().lower()
            case _:
                return ""

    @property
    def _sign(self) -> str:
        return "-" if self._negative else "+"

    @property
    def _at_lone_zero(self) -> bool:
        """At the 0 of `0.5`, which only a template with zeros shows."""
        no_zeros = self._template.first_zero is None
        return no_zeros and not self._next and self._digits.startswith("0") and self._after > 0

    @property
    def _ends_at_point(self) -> bool:
        return self._last_shown is not None and self._digits[self._last_shown] == "."

    def _leading_sign(self) -> str:
        started = self._place >= self._padding or self._place == self._template.first_zero
        if not (self._sign_due and started) or (self._at_lone_zero and not self._ends_at_point):
            return ""
        if self._template.has("S"):
            self._sign_due = not self._sign_leads
            return self._sign * self._sign_leads
        self._sign_due = False
        if self._brackets:
            return "<" if self._negative else " "
        return "-" if self._negative else " " * self._fill

    def _digit(self, keyword: str) -> str:
        first_zero = self._template.first_zero
        if self._place < self._padding:
            self._in_number = first_zero is not None and first_zero <= self._place
            return "0" if self._in_number else " " * self._fill
        text, self._in_number = self._own_digit(keyword)
        self._next = min(self._next + 1, len(self._digits))
        return text

    def _own_digit(self, keyword: str) -> tuple[str, bool]:
        """What stands for the number's next character, and whether that is a digit of it."""
        character = self._digits[self._next : self._next + 1] or "\0"
        if character == ".":
            return character, False
        if self._last_shown is not None and self._next > self._last_shown and keyword != "0":
            return "", False
        if self._at_lone_zero:
            return " " if self._fill else "0" * self._ends_at_point, False
        return character, True

    def _trailing_sign(self) -> str:
        is_last = self._place == self._last_place and self._last_shown != self._next
        self._place += 1
        if not is_last:
            return ""
        if self._brackets and not self._sign_due:
            return ">" if self._negative else " "
        return self._sign if self._template.has("S") and not self._sign_leads else ""

    def _ordinal(self) -> str:
        if self._negative or self._template.has(".") or self._digits.startswith("#"):
            return ""
        if not self._digits[-1].isdigit():
            raise SqlError(
                SqlState.INVALID_TEXT_REPRESENTATION, f'"{self._digits}" is not a number'
            )
        return "TH" if self._digits[-2:-1] == "1" else _ORDINALS.get(self._digits[-1], "TH")
