"""The literals that a prepared statement reads once, whatever the session does afterwards."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ...catalog.reader import CatalogReader
from ...values.codecs import codec
from ...values.datum import Array, Datum
from ...values.environment import Environment
from ...values.types import Type
from .resolver import Resolver, may_change


class Constant(NamedTuple):
    text: str
    type: Type
    value: Datum


Constants: TypeAlias = tuple[Constant, ...]


class ConstantResolver(Resolver):
    """Gives the `fixed` literals their old values, and notes all whose reading may change."""

    def __init__(self, catalog: CatalogReader, fixed: Constants) -> None:
        super().__init__(catalog)
        self._fixed = {(each.text, each.type.oid, each.type.modifier): each for each in fixed}
        self.constants: list[Constant] = []

    def literal(self, text: str, type: Type, environment: Environment) -> Datum:
        if not may_change(type):
            return super().literal(text, type, environment)
        if fixed := self._fixed.get((text, type.oid, type.modifier)):
            value = carried_over(fixed.value, fixed.type, type)
        else:
            value = super().literal(text, type, environment)
        self.constants.append(Constant(text, type, value))
        return value


def carried_over(value: Datum, old: Type, new: Type) -> Datum:
    """A value of an enum or of its array, under the labels that the enum has now."""
    before, after = ((each.element or each).labels for each in (old, new))
    if before == after or value is None:
        return value
    if isinstance(value, Array) and old.element and new.element:
        elements = (carried_over(each, old.element, new.element) for each in value.elements)
        return replace(value, elements=tuple(elements))
    # No label is ever dropped, so as many labels are the same ones, renamed.
    label = after[before.index(str(value))] if len(before) == len(after) else str(value)
    return codec(new).parse(label)
