"""The domain of a subquery: the outer values that it has to be computed for."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...values.types import BPCHAR, NUMERIC, Type
from ..facts.equality import has_one_form
from ..plan.copy import renew
from ..plan.expressions import Column, Compare, Comparison, Expr, Ref
from ..plan.operators import Plan
from ..plan.properties import children, is_volatile


@dataclass(frozen=True, slots=True)
class Branch:
    """A part of a subquery, computed for the whole domain.

    `copies` gives, for columns of the outer side, the column of `plan` that says which of their
    values a row is for. It has every key of the domain.
    """

    plan: Plan
    copies: Mapping[Column, Column]


@dataclass(frozen=True, slots=True)
class CorrelationDomain:
    """`rows` has a column for each of `columns`, and is unique on those for `keys`."""

    rows: Plan
    columns: tuple[Column, ...]
    keys: tuple[Column, ...]
    not_null: frozenset[Column]

    @property
    def values(self) -> tuple[Column, ...]:
        """The columns that the subquery reads: all but a row's number."""
        return self.columns if self.keys == self.columns else self.columns[1:]

    def scan(self) -> Branch:
        rows = renew(self.rows)
        return Branch(rows, dict(zip(self.columns, rows.output, strict=True)))

    def keys_of(self, branch: Branch) -> list[Column]:
        return [branch.copies[key] for key in self.keys]

    def matches(self, left: Mapping[Column, Column], right: Mapping[Column, Column]) -> list[Expr]:
        """The conditions under which two rows are for the same member of the domain."""
        return [
            Compare(
                Comparison.EQ if key in self.not_null else Comparison.NOT_DISTINCT,
                Ref(left[key]),
                Ref(right[key]),
            )
            for key in self.keys
        ]

    def matches_outer(self, branch: Branch) -> list[Expr]:
        return self.matches({key: key for key in self.keys}, branch.copies)


def depends_on_values_only(subplan: Plan, columns: tuple[Column, ...]) -> bool:
    """Whether outer rows that are equal on `columns` can share one result of `subplan`.

    They cannot if it is volatile, or if it could tell `1.0` from `1.00`.
    """
    if is_volatile(subplan):
        return False
    loose = [column for column in columns if not _equal_is_identical(column.type)]
    if not loose:
        return True
    return _uses_beyond_comparisons(subplan).isdisjoint(loose)


def _equal_is_identical(type: Type) -> bool:
    return has_one_form(type) or (type.is_a(NUMERIC, BPCHAR) and type.modifier >= 0)


def _uses_beyond_comparisons(plan: Plan) -> set[Column]:
    uses = set[Column]()
    pending: list[Expr | Plan] = [plan]
    while pending:
        node = pending.pop()
        for child in children(node):
            if not isinstance(child, Ref):
                pending.append(child)
            elif not isinstance(node, Compare):
                uses.add(child.column)
    return uses
