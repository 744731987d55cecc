"""Operators that are put on top of a plan only where they would do something."""

from collections.abc import Iterable

from .expressions import TRUE, Column, Expr
from .operators import Binding, Filter, Plan, Project
from .properties import conjunction


def filtered(input: Plan, conditions: Iterable[Expr]) -> Plan:
    condition = conjunction(conditions)
    return input if condition is TRUE else Filter(input, condition)


def selected(input: Plan, columns: Iterable[Column]) -> Plan:
    """`input` with exactly these of its columns, in this order."""
    wanted = tuple(columns)
    return input if wanted == input.output else Project(input, tuple(map(Binding.passing, wanted)))
