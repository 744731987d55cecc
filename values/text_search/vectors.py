"""The values of `tsvector`, which are held as their text in normal form."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ..errors import SqlError, SqlState

WEIGHTS = "DCBA"
LAST_POSITION = 16383
LONGEST_LEXEME = 2046
QUOTED = r"'(?:[^'\\]|''|\\.)++'"
_MOST_POSITIONS = 256
_POSITION = r"([0-9]+)([A-Da-d*]?)[A-Da-d*]*+"
_ENTRY = re.compile(
    rf"\s*+({QUOTED}|(?:[^\s'\\]|\\.)(?:[^\s:\\]|\\.)*+)"
    rf"(?::({_POSITION}(?:,{_POSITION})*+)(?=\s|$))?\s*+",
    re.DOTALL,
)

Vector: TypeAlias = Mapping[str, Mapping[int, int]]
"""For each lexeme, the weight at each of its positions."""


def unquoted(written: str) -> str:
    inner, pattern = (written[1:-1], r"\\(.)|'(')") if written[0] == "'" else (written, r"\\(.)()")
    lexeme = re.sub(pattern, r"\1\2", inner, flags=re.DOTALL)
    if len(lexeme.encode()) > LONGEST_LEXEME:
        raise SqlError(
            SqlState.PROGRAM_LIMIT_EXCEEDED, f"word is too long (max {LONGEST_LEXEME} bytes)"
        )
    return lexeme


def quoted(lexeme: str) -> str:
    return "'" + lexeme.replace("\\", "\\\\").replace("'", "''") + "'"


def gathered(entries: Iterable[tuple[str, Iterable[tuple[int, int]]]]) -> Vector:
    """Of two weights at one position, the higher stays."""
    vector: dict[str, dict[int, int]] = {}
    for lexeme, places in entries:
        own = vector.setdefault(lexeme, {})
        for position, weight in places:
            position = min(position, LAST_POSITION)
            own[position] = max(weight, own.get(position, 0))
    return vector


def read_vector(text: str) -> Vector:
    entries: list[tuple[str, list[tuple[int, int]]]] = []
    at = len(text) - len(text.lstrip())
    while at < len(text):
        entry = _ENTRY.match(text, at)
        written = re.findall(_POSITION, entry[2] or "") if entry else []
        places = [(int(n[:9]), WEIGHTS.index(it.upper().replace("*", "A"))) for n, it in written]
        if (
            not entry
            or text.startswith(":", entry.end(1)) != bool(places)
            or not all(n for n, _ in places)
        ):
            raise SqlError(SqlState.SYNTAX_ERROR, f'syntax error in tsvector: "{text}"')
        entries.append((unquoted(entry[1]), places))
        at = entry.end()
    return gathered(entries)


def vector_text(vector: Vector, most_positions: int = _MOST_POSITIONS) -> str:
    def entry(lexeme: str) -> str:
        places = sorted(vector[lexeme].items())[:most_positions]
        listed = ",".join(f"{position}{WEIGHTS[it] if it else ''}" for position, it in places)
        return quoted(lexeme) + (listed and f":{listed}")

    return " ".join(map(entry, sorted(vector)))


def concatenated(left: Vector, right: Vector) -> Vector:
    shift = max((position for places in left.values() for position in places), default=0)
    moved = ((it, [(at + shift, weight) for at, weight in of.items()]) for it, of in right.items())
    return gathered([*((it, of.items()) for it, of in left.items()), *moved])


def vector_key(vector: Vector) -> bytes:
    """PostgreSQL's order: by stored size, then entry by entry, later positions first."""
    size, parts = 0, list[bytes]()
    for lexeme, places in sorted(vector.items()):
        size += len(lexeme.encode())
        size += size % 2 + 2 + 2 * len(places) if places else 0
        numbers = (len(places), *(number for each in sorted(places.items()) for number in each))
        parts += bytes([not places]), lexeme.encode(), b"\0"
        parts += ((0xFFFF - each).to_bytes(2) for each in numbers)
    return b"".join(((size + 4 * len(vector)).to_bytes(4), len(vector).to_bytes(4), *parts))
