"""Tsvector, tsquery and regconfig."""

from ..errors import SqlError, SqlState, unsupported
from ..text_search.queries import Negation, Query, Term, nodes, query_text, read_query
from ..text_search.vectors import gathered, read_vector, vector_text
from ..text_search.words import CONFIGURATIONS, configuration_named
from ..types import REGCONFIG, TSQUERY, TSVECTOR
from .base import CanonicalCodec
from .integers import OidCodec
from .registry import codec_for
from .wire import Reader, decode_utf8

_OPERATORS = {"&": 2, "|": 3, "<": 4}


@codec_for(TSVECTOR)
class VectorCodec(CanonicalCodec):
    def parse(self, text: str) -> str:
        return vector_text(read_vector(text))

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)

        def entry() -> tuple[str, list[tuple[int, int]]]:
            lexeme = decode_utf8(b"".join(iter(lambda: reader.take(1), b"\0")))
            count = int.from_bytes(reader.take(2))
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
    def parse(self, text: str) -> str:
        return query_text(read_query(text))

    def unpack(self, data: bytes) -> str:
        raise unsupported("binary input of a tsquery")

    def pack(self, value: str) -> bytes:
        parts = list(map(_packed, nodes(read_query(value))))
        return len(parts).to_bytes(4) + b"".join(parts)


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
