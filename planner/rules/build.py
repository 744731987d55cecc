"""The small plans that rules assemble their replacements from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from ..explain.expressions import show
from ..plan.expressions import Column, Expr, Literal, Ref
from ..plan.operators import Binding, Plan, Project, Values
from ..plan.properties import output_set, substitute

P = TypeVar("P", bound=Plan)


def restored(input: Plan, output: Sequence[Column], values: Mapping[Column, Expr]) -> Project:
    """Gives `output` again: from `values` the columns that `input` has lost, the rest from it."""
    return Project(input, tuple(Binding(each, values.get(each) or Ref(each)) for each in output))


def padded(input: Plan, output: Sequence[Column]) -> Project:
    """Gives `output`, with NULL for the columns that `input` lacks."""
    nulls = {each: Literal(None, each.type) for each in output if each not in output_set(input)}
    return restored(input, output, nulls)


def renamed(input: Plan, sources: Iterable[Column], output: Iterable[Column]) -> Project:
    pairs = zip(output, sources, strict=True)
    return Project(input, tuple(Binding(column, Ref(source)) for column, source in pairs))


def empty(like: Plan) -> Values:
    return Values(like.output, ())


def is_empty(plan: Plan) -> bool:
    return isinstance(plan, Values) and not plan.rows


def definitions(project: Project) -> dict[Column, Expr]:
    """What the projection computes or renames. The columns that it passes on are left out."""
    return {
        each.column: each.expression
        for each in project.bindings
        if not (isinstance(each.expression, Ref) and each.expression.column == each.column)
    }


def inline(node: P, values: Mapping[Column, Expr]) -> P:
    """`node` computing `values` itself, wherever it read those columns. Its inputs stay."""
    return node.map_parts(Expr, lambda each: substitute(each, values)) if values else node


def listed(expressions: Iterable[Expr]) -> str:
    return ", ".join(map(show, expressions))
