"""TPC-H's queries with another text and other constants each time, as people's queries have."""

import re
from datetime import date, timedelta

from .measure import Failure, Peer

_FAMILIES = (
    "n_name from nation",
    "r_name from region",
    "c_mktsegment from customer",
    "substring(c_phone, 1, 2) from customer",
    "l_shipmode from lineitem",
    "p_brand from part",
    "p_container from part",
    "p_type from part",
    "split_part(p_type, ' ', 1) from part",
    "split_part(p_type, ' ', 1) || ' ' || split_part(p_type, ' ', 2) from part",
    "split_part(p_type, ' ', 3) from part",
    "split_part(p_name, ' ', 1) from part",
)
"""A string that is one of such values, alone or between the `%` of a pattern, becomes another."""
_COMMENT_WORDS = (
    ["special", "pending", "unusual", "express"],
    ["packages", "requests", "accounts", "deposits"],
)
_SIZES = 50
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SIZE = re.compile(r"\bp_size (?:= \d+|in \([\d, ]+\))")
_QUANTITY = re.compile(r"(\bl_quantity\)? [<>]=? )(\d+)\b")


class Variants:
    def __init__(self, loaded: Peer) -> None:
        """The families of strings are read from a peer that has the tables."""
        stored = (loaded.run(f"select distinct {each} order by 1") for each in _FAMILIES)
        families = [[str(value).rstrip() for (value,) in rows] for rows in stored]
        self._families = {word: each for each in (*families, *_COMMENT_WORDS) for word in each}

    def of(self, query: str, number: int) -> str:
        """Each constant moves `number` steps, so those that were equal stay equal."""
        bare = re.sub(r"(?m)^\s*--.*", "", query).strip()
        moved = re.sub(r"'([^']*)'", lambda it: f"'{self._string(it[1], number)}'", bare)
        moved = _QUANTITY.sub(lambda it: f"{it[1]}{int(it[2]) - number}", moved)
        moved = _SIZE.sub(lambda it: _sizes(it[0], number), moved)
        if number == 1 and moved == bare:
            raise Failure(f"found no constant to change in {bare}")
        # Unlike a comment, an unused common table gets past a cache of tokens or syntax trees.
        rest = f",{moved[4:]}" if re.match(r"with\b", moved, re.IGNORECASE) else f" {moved}"
        return f"with unused_{number} as (select {number}){rest}"

    def _string(self, text: str, number: int) -> str:
        if _DATE.fullmatch(text):
            return str(date.fromisoformat(text) - timedelta(number))
        return "%".join(self._word(each, number) for each in text.split("%"))

    def _word(self, word: str, number: int) -> str:
        family = self._families.get(word, [word])
        return family[(family.index(word) + number) % len(family)]


def _sizes(text: str, number: int) -> str:
    return re.sub(r"\d+", lambda it: str((int(it[0]) + number - 1) % _SIZES + 1), text)
