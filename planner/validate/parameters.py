"""The types of a statement's `$n`, given by the client or inferred from their use."""

from collections.abc import Sequence

from ...values.errors import SqlError, SqlState
from ...values.types import UNKNOWN, VOID, Type
from ..plan.expressions import Expr, Parameter
from .provenance import position_of

_MAX_PARAMETERS = 65535


class Parameters:
    def __init__(self, given: Sequence[Type | None] = (), *, can_grow: bool = False) -> None:
        self._types = [each or UNKNOWN for each in given]
        self._can_grow = can_grow
        self._untyped: dict[int, Parameter] = {}
        """The uses that nothing has given a type yet, by identity."""

    def use(self, number: int) -> Parameter:
        if not 1 <= number <= (_MAX_PARAMETERS if self._can_grow else len(self._types)):
            raise SqlError(SqlState.UNDEFINED_PARAMETER, f"there is no parameter ${number}")
        self._types.extend([UNKNOWN] * (number - len(self._types)))
        parameter = Parameter(number, self._types[number - 1])
        if parameter.type.is_a(UNKNOWN):
            self._untyped[id(parameter)] = parameter
        return parameter

    def is_void(self, number: int) -> bool:
        return any(each.is_a(VOID) for each in self._types[number - 1 : number])

    def settle(self, parameter: Parameter, type: Type) -> Parameter:
        """Give an untyped use its type, which must be that of the other uses."""
        known = self._types[parameter.number - 1]
        if not known.is_a(UNKNOWN, type):
            raise SqlError(
                SqlState.AMBIGUOUS_PARAMETER,
                f"inconsistent types deduced for parameter ${parameter.number}",
                position_of(parameter),
                detail=f"{known.sql_name} versus {type.sql_name}",
            )
        self._types[parameter.number - 1] = type
        self._untyped.pop(id(parameter), None)
        return Parameter(parameter.number, type)

    def refreshed(self, expression: Expr) -> Expr:
        """`expression`, typed if it is a parameter whose type was found after it was read."""
        if isinstance(expression, Parameter) and expression.type.is_a(UNKNOWN):
            known = self._types[expression.number - 1]
            if not known.is_a(UNKNOWN):
                return self.settle(expression, known)
        return expression

    def final_types(self) -> tuple[Type, ...]:
        for number, type in enumerate(self._types, 1):
            if type.is_a(UNKNOWN):
                raise SqlError(SqlState.INDETERMINATE_DATATYPE, _undetermined(number))
        for use in self._untyped.values():
            raise SqlError(
                SqlState.AMBIGUOUS_PARAMETER, _undetermined(use.number), position_of(use)
            )
        return tuple(self._types)


def _undetermined(number: int) -> str:
    return f"could not determine data type of parameter ${number}"
