"""The `id` that `.keyvalue()` gives an object: as in PostgreSQL, its place in the binary jsonb."""

from decimal import Decimal

from ....codecs import codec
from ....json.tree import Json
from ....types import NUMERIC

_BASE_FACTOR = 10**10


class Identities:
    """The document is base 0, the variables are base 1, and each pair made is a further one."""

    def __init__(self, document: Json, variables: Json) -> None:
        self._bases = [document, variables]
        self._measured = 0
        self._places: dict[int, int] = {}

    def pair(self, owner: dict[str, Json], key: str) -> Json:
        while id(owner) not in self._places:
            self._measure(self._bases[self._measured], self._measured * _BASE_FACTOR)
            self._measured += 1
        pair: Json = {"id": Decimal(self._places[id(owner)]), "key": key, "value": owner[key]}
        self._bases.append(pair)
        return pair

    def _measure(self, value: Json, start: int) -> int:
        """Note where the objects in `value` are, and return where it ends."""
        if value is None or isinstance(value, bool | str):
            return start + (len(value.encode()) if isinstance(value, str) else 0)
        start += -start % 4
        if isinstance(value, Decimal):
            return start + _size(value)
        self._places.setdefault(id(value), start)
        parts: list[Json] = [*value, *value.values()] if isinstance(value, dict) else value
        start += 4 + 4 * len(parts)
        for each in parts:
            start = self._measure(each, start)
        return start


def _size(number: Decimal) -> int:
    """The stored form has a shorter header than the wire's, if its weight and scale are small."""
    packed = codec(NUMERIC).pack(number)
    weight, scale = int.from_bytes(packed[2:4], signed=True), int.from_bytes(packed[6:8])
    return len(packed) - 2 * (-64 <= weight < 64 and scale < 64)
