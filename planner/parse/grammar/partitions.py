"""PARTITION BY, and a partition's bound."""

from ....values.errors import SqlError, SqlState, unsupported
from ....values.quoting import quote_identifier
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, indexes


def partition_by(p: Parser) -> s.PartitionBy | None:
    position = p.position
    if not p.begins("partition by"):
        return None
    if (strategy := p.name()) not in ("range", "list", "hash"):
        message = f'unrecognized partitioning strategy "{strategy}"'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, position)
    elements = p.enclosed_list(indexes.index_element)
    if any(each.operator_class for each in elements):
        raise unsupported("an operator class in a partition key", position)
    return s.PartitionBy(strategy, tuple(map(_key, elements)), position=position)


def _key(element: s.IndexElement) -> str | s.Spelled[s.Expression]:
    """One with a collation is an expression."""
    key, position = element.key, element.position
    if element.collation is None:
        return key
    if isinstance(key, str):
        key = s.Spelled(text=quote_identifier(key), node=s.ColumnRef((key,), position=position))
    text = f"({key.text}) COLLATE {'.'.join(map(quote_identifier, element.collation))}"
    return s.Spelled(text=text, node=s.Collate(key.node, element.collation, position=position))


def bound(p: Parser) -> s.BoundSpec:
    position = p.position
    if p.accept("default"):
        return s.BoundSpec(None, position=position)
    p.expect("for values")
    strategy = p.choose({"in": "list", "from": "range", "with": "hash"})
    if strategy == "hash":
        given = p.enclosed_list(lambda p: (p.name(), expressions.expression(p)))
        if sorted(name for name, _ in given) != ["modulus", "remainder"]:
            raise syntax_error("a hash partition needs one modulus and one remainder", position)
        modulus, remainder = dict(given)["modulus"], dict(given)["remainder"]
        return s.BoundSpec(strategy, (modulus,), (remainder,), position=position)
    first, second = p.enclosed_list(expressions.expression), ()
    if strategy == "range":
        p.expect("to")
        second = p.enclosed_list(expressions.expression)
    return s.BoundSpec(strategy, first, second, position=position)
