"""Tsvector, tsquery and regconfig."""

from ..errors import SqlError, SqlState
from ..text_search.queries import (
    Negation,
    Pair,
    Query,
    Term,
    nodes,
    query_key,
    query_text,
    read_query,
)
from ..text_search.vectors import gathered, read_vector, vector_key, vector_text
from ..text_search.words import CONFIGURATIONS, configuration_named
from ..types import REGCONFIG, TSQUERY, TSVECTOR
from .base import CanonicalCodec
from .integers import OidCodec
from .registry import codec_for
from .wire import Reader, decode_utf8, invalid_binary

_OPERATORS = {"&": 2, "|": 3, "<": 4}


@codec_for(TSVECTOR)
class TsvectorCodec(CanonicalCodec):
    key_is_value = False

    def key_bytes(self, value: str) -> bytes:
        return vector_key(read_vector(value))

    def parse(self, text: str) -> str:
        return vector_text(read_vector(text))

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)

        def entry() -> tuple[str, list[tuple[int, int]]]:
            lexeme, count = _lexeme(reader), int.from_bytes(reader.take(2))
            places = (divmod(int.from_bytes(reader.take(2)), 1 << 14) for _ in range(count))
            return lexeme, [(position, weight) for weight, position in places]

        entries = [entry() for _ in range(reader.int4())]
        reader.finish()
        return self.parse(vector_text(gathered(entries)))

    def pack(self, value: str) -> bytes:
        vector = read_vector(value)
        parts = [len(vector).to_bytes(4)]
        for lexeme, places in vector.items():
            parts += [lexeme.encode(), b"\0", len(places).to_bytes(2)]
            parts += [(weight << 14 | at).to_bytes(2) for at, weight in places.items()]
        return b"".join(parts)


@codec_for(TSQUERY)
class QueryCodec(CanonicalCodec):
    key_is_value = False

    def key_bytes(self, value: str) -> bytes:
        return query_key(read_query(value))

    def parse(self, text: str) -> str:
        return query_text(read_query(text))

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)
        count = reader.int4()
        query = _unpacked(reader) if count else None
        reader.finish()
        if count != sum(1 for _ in nodes(query)):
            raise invalid_binary("malformed tsquery: wrong number of nodes")
        return self.parse(query_text(query))

    def pack(self, value: str) -> bytes:
        parts = list(map(_packed, nodes(read_query(value))))
        return len(parts).to_bytes(4) + b"".join(parts)


def _lexeme(reader: Reader) -> str:
    return decode_utf8(b"".join(iter(lambda: reader.take(1), b"\0")))


def _unpacked(reader: Reader) -> Query:
    kind, detail = reader.take(2)
    if kind == 1 and detail < 16:
        weights, is_prefix = (
            frozenset(it for it in range(4) if detail >> it & 1),
            any(reader.take(1)),
        )
        return Term(_lexeme(reader), weights, is_prefix)
    if (kind, detail) == (2, 1):
        return Negation(_unpacked(reader))
    operator = next(
        (sign for sign, code in _OPERATORS.items() if (2, code) == (kind, detail)), None
    )
    if operator is None:
        raise invalid_binary("malformed tsquery: unrecognized node")
    distance = int.from_bytes(reader.take(2)) if operator == "<" else 0
    right = _unpacked(reader)
    return Pair(operator, _unpacked(reader), right, distance)


def _packed(node: Query) -> bytes:
    if isinstance(node, Term):
        weights = sum(1 << each for each in node.weights)
        return bytes([1, weights, node.is_prefix]) + node.lexeme.encode() + b"\0"
    if isinstance(node, Negation):
        return bytes([2, 1])
    return bytes([2, _OPERATORS[node.operator]]) + node.distance.to_bytes(2) * (
        node.operator == "<"
    )


@codec_for(REGCONFIG)
class ConfigurationCodec(OidCodec):
    def parse(self, text: str) -> int:
        return configuration_named(text)

    def render(self, value: int) -> str:
        return CONFIGURATIONS[value]

    def unpack(self, data: bytes) -> int:
        if (oid := super().unpack(data)) not in CONFIGURATIONS:
            message = f"text search configuration with OID {oid} does not exist"
            raise SqlError(SqlState.UNDEFINED_OBJECT, message)
        return oid
