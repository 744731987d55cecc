"""What a command says when it cannot do what it was asked, or does it in a way worth knowing."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class CommandError(Exception):
    """Ends a command, with a one-line message that the user can act on."""


def tell(message: str) -> None:
    """What SQL calls `the option date_order` is `--date-order` here."""
    flagged = re.sub(r"[Tt]he option (\w+)", lambda it: f"--{it[1].replace('_', '-')}", message)
    print(f"howdah: {printable(flagged)}", file=sys.stderr)


def printable(text: str) -> str:
    """With escapes for the characters that a terminal would obey, but for tabs and newlines."""
    return _CONTROL.sub(lambda it: ascii(it[0])[1:-1], text)
