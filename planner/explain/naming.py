"""Names for a plan's relations, columns and subplans that are unambiguous within one EXPLAIN."""

from collections import Counter
from collections.abc import Callable, Iterable

from ..parse import quote_identifier
from ..plan.expressions import Column, Subquery
from ..plan.operators import Binding
from .expressions import Printer

_LONGEST_DEFINITION = 200
"""Beyond this a column goes by its name, as nested definitions can grow exponentially."""


class PlanPrinter(Printer):
    """Shows a computed column as the expression that computes it, as PostgreSQL does."""

    def __init__(self, name_subplan: Callable[[Subquery], str], *, qualifies: bool) -> None:
        self._name_subplan = name_subplan
        self._qualifies = qualifies
        self._texts: dict[Column, str] = {}
        self._uses = Counter[str]()

    def column(self, column: Column) -> str:
        return self._texts.get(column) or super().column(column)

    def subplan(self, subquery: Subquery) -> str:
        return self._name_subplan(subquery)

    def relation(self, name: str, columns: Iterable[Column]) -> str:
        """An alias that no other relation has, which from now on qualifies `columns`."""
        alias = f"{name}_{self._uses[name]}" if self._uses[name] else name
        self._uses[name] += 1
        prefix = f"{quote_identifier(alias)}." if self._qualifies else ""
        self._texts.update((each, prefix + quote_identifier(each.name)) for each in columns)
        return alias

    def window(self) -> str:
        self._uses[" window"] += 1
        return f"w{self._uses[' window']}"

    def define(self, column: Column, text: str) -> None:
        if len(text) <= _LONGEST_DEFINITION:
            self._texts[column] = text

    def bind(self, bindings: Iterable[Binding]) -> tuple[str, ...]:
        """Define the columns of `bindings`, and return their expressions in full."""
        texts = [(each.column, self.show(each.expression)) for each in bindings]
        for column, text in texts:
            self.define(column, text)
        return tuple(text for _, text in texts)
