"""The case of one character. C.UTF-8 maps one to one, where Python has 'ß'.upper() == 'SS'."""

from functools import cache

LAST_CASED = 0x1FFFF
"""No later plane has letters with a case."""


@cache
def upper_of(character: str) -> str:
    return next(
        each for each in (character.upper(), character.title(), character) if len(each) == 1
    )


def lower_of(character: str) -> str:
    return character.lower()[0]


def folded(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(lower_of, text))


def ascii_upper(text: str) -> str:
    return text.encode().upper().decode()


def ascii_lower(text: str) -> str:
    return text.encode().lower().decode()
