"""Puts the bodies of users' functions into the query, where they run on whole batches."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...catalog.routines import routine_of
from ...values.functions import builtin
from ...values.functions.declare import Kind
from ..facts import Facts
from ..inlining import NotInlined, inlined, inlined_rows
from ..plan.expressions import Call, Column, Expr, Literal, Ref, Subquery
from ..plan.operators import ONE_ROW, Plan, Project, ProjectSet, SetCall
from ..plan.properties import substitute
from .declare import Miss, rule


@rule(Call, Project)
def inline_functions(node: Call | Project, facts: Facts) -> Expr | Plan | Miss | None:
    """Replace a call of your own function by the expression or query that is its body."""
    match node:
        case Project(ProjectSet(input, (SetCall(columns, call),), None)) if input == ONE_ROW:
            replacement = partial(_from_body, node, columns)
        case Call() as call if call.function.kind is not Kind.SET_RETURNING:
            replacement = inlined
        case _:
            return None
    routine = routine_of(call.function)
    if routine is None or call.function.name.startswith("$"):
        return None
    try:
        return replacement(call, facts)
    except NotInlined as why:
        return Miss(f"{routine.name}() {why}")


def _from_body(node: Project, columns: Sequence[Column], call: Call, facts: Facts) -> Plan:
    """Where one column held whole rows, their fields are now read straight from the body."""
    plan, values = inlined_rows(call, facts)
    if call.type.fields and len(columns) == 1:
        values = [Call(builtin("$row"), tuple(values), call.type)]
    own = dict(zip(columns, values, strict=True))

    def rewritten(part: Expr) -> Expr:
        match part:
            case Call(function, (Ref(column), Literal(int(place)))) if (
                function.name == "$field" and column in own and len(columns) == 1
            ):
                return own[column].parts(Expr)[place]
            case Ref() | Subquery():
                return substitute(part, own)
            case _:
                return part.map_parts(Expr, rewritten)

    return replace(node.map_parts(Expr, rewritten), input=plan)
