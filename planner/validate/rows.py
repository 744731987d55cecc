"""A validated query whose last projection is still open."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...catalog.columns import ResultColumn
from ...values.collations import Collation
from ...values.types import UNKNOWN
from ..plan.expressions import Column, Expr, Ref
from ..plan.operators import Binding, Plan, Project
from .collation import collation_of
from .context import Context
from .names.namespaces import NO_ORIGIN
from .provenance import located, position_of
from .types.coercion import resolved


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    expression: Expr
    origin: tuple[int, int] = NO_ORIGIN
    written: Expr | None = None
    """The expression before grouping or casts replaced it, for its collation."""

    @property
    def original(self) -> Expr:
        return self.written or self.expression

    @property
    def collation(self) -> Collation | None:
        return collation_of(self.expression.type, self.original)


@dataclass(frozen=True, slots=True)
class OpenQuery:
    """`targets` are expressions over the output of `source`.

    Whoever uses the query projects them, since it may yet say what type a bare literal has, as
    INSERT and UNION do.
    """

    source: Plan
    targets: tuple[Target, ...]

    @staticmethod
    def of(plan: Plan) -> OpenQuery:
        return OpenQuery(plan, tuple(Target(each.name, Ref(each)) for each in plan.output))

    @property
    def values(self) -> list[Expr]:
        return [each.expression for each in self.targets]

    def with_values(self, values: Iterable[Expr]) -> OpenQuery:
        pairs = zip(self.targets, values, strict=True)
        return OpenQuery(
            self.source, tuple(Target(t.name, value, t.origin, t.original) for t, value in pairs)
        )

    def plan(self, context: Context) -> Plan:
        """The plan whose output is the targets, each in a column of its own."""
        typed = self.with_values(resolved(each, context) for each in self.values)
        return _projected(self.source, typed.targets)

    def describe(self, plan: Plan) -> tuple[ResultColumn, ...]:
        pairs = zip(self.targets, plan.output, strict=True)
        return tuple(
            ResultColumn(each.name, column.type, *each.origin, collation=column.collation)
            for each, column in pairs
        )

    def computed(self) -> OpenQuery:
        """The same rows, with every target that has a type now a column of the source."""
        typed = [each for each in self.targets if not each.expression.type.is_a(UNKNOWN)]
        plan = _projected(self.source, typed)
        columns = iter(plan.output)
        values = (
            each if each.type.is_a(UNKNOWN) else located(Ref(next(columns)), position_of(each))
            for each in self.values
        )
        return replace(self.with_values(values), source=plan)


def _projected(source: Plan, targets: Sequence[Target]) -> Plan:
    if [(it.expression, it.collation, it.expression.type.domains) for it in targets] == [
        (Ref(it), it.collation, it.type.domains) for it in source.output
    ]:
        return source
    bindings = (
        Binding(Column.new(t.name, t.expression.type, None, t.collation), t.expression)
        for t in targets
    )
    return Project(source, tuple(bindings))
