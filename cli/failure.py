"""What a command says when it cannot do what it was asked, or does it in a way worth knowing."""

import re
import sys


class CommandError(Exception):
    """Its text is one line that the user can act on."""


def tell(message: str) -> None:
    """What SQL calls `the option date_order` is `--date-order` here."""
    flagged = re.sub(r"[Tt]he option (\w+)", lambda it: f"--{it[1].replace('_', '-')}", message)
    print(f"howdah: {flagged}", file=sys.stderr)
