"""Names and strings as SQL spells them."""

import re

from .keywords import COLUMN_NAMES, NOT_COLUMNS

_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")


def quote_identifier(name: str) -> str:
    """`name`, in quotes if it would not read back as itself without them."""
    if _PLAIN.fullmatch(name) and name not in NOT_COLUMNS and name not in COLUMN_NAMES:
        return name
    return '"' + name.replace('"', '""') + '"'
