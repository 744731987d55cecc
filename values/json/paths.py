"""Changing a jsonb value at the end of a path."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ..errors import SqlError, SqlState
from .parts import index_in
from .tree import Json

_MAX_ELEMENTS = 2**25


class Action(Enum):
    DELETE = auto()
    REPLACE = auto()
    SET = auto()
    """Replace, or add if only the last step is missing."""
    INSERT_BEFORE = auto()
    INSERT_AFTER = auto()
    ASSIGN = auto()
    """Set, making whatever is missing on the way, as assignment to a subscript does."""


@dataclass(frozen=True, slots=True)
class Edit:
    action: Action
    path: Sequence[str | None]
    value: Json = None

    def apply(self, target: Json, depth: int = 0) -> None:
        """Change `target` in place. A path that leads nowhere changes nothing."""
        step = self.path[depth]
        if step is None:
            message = f"path element at position {depth + 1} is null"
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
        if isinstance(target, dict):
            self._in_object(target, step, depth)
        elif isinstance(target, list):
            self._in_array(target, self._index(step, depth, len(target)), depth)
        elif self.action is Action.ASSIGN:
            detail = "The path assumes key is a composite object, but it is a scalar value."
            raise _key_exists(detail=detail)

    def _in_object(self, target: dict[str, Json], key: str, depth: int) -> None:
        is_last = depth == len(self.path) - 1
        if key not in target:
            if self._adds(is_last):
                target[key] = self._nested(depth + 1)
        elif not is_last:
            self.apply(target[key], depth + 1)
        elif self.action is Action.DELETE:
            del target[key]
        elif self.action in (Action.INSERT_BEFORE, Action.INSERT_AFTER):
            raise _key_exists(hint="Try using the function jsonb_set to replace key value.")
        else:
            target[key] = self.value

    def _in_array(self, target: list[Json], index: int, depth: int) -> None:
        is_last = depth == len(self.path) - 1
        if not 0 <= index < len(target):
            if self.action is Action.ASSIGN:
                target.extend(_nulls(index - len(target)))
            if self._adds(is_last):
                target.insert(max(index, 0), self._nested(depth + 1))
        elif not is_last:
            self.apply(target[index], depth + 1)
        elif self.action is Action.DELETE:
            del target[index]
        elif self.action in (Action.INSERT_BEFORE, Action.INSERT_AFTER):
            target.insert(index + (self.action is Action.INSERT_AFTER), self.value)
        else:
            target[index] = self.value

    def _adds(self, is_last: bool) -> bool:
        if self.action is Action.ASSIGN:
            return True
        return is_last and self.action not in (Action.DELETE, Action.REPLACE)

    def _index(self, step: str, depth: int, length: int) -> int:
        """Counted from the start, and so negative if it lies before the array."""
        index, place = index_in(step), f"path element at position {depth + 1}"
        if index is None:
            message = f'{place} is not an integer: "{step}"'
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
        if index < -length and self.action is Action.ASSIGN:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"{place} is out of range: {index}")
        return index + length if index < 0 else index

    def _nested(self, depth: int) -> Json:
        """The value inside new containers for the steps from `depth` on."""
        if depth == len(self.path):
            return self.value
        step, inner = str(self.path[depth]), self._nested(depth + 1)
        index = index_in(step)
        return {step: inner} if index is None else [*_nulls(index), inner]


def _nulls(count: int) -> list[Json]:
    if count >= _MAX_ELEMENTS:
        message = f"number of jsonb array elements exceeds the maximum allowed ({_MAX_ELEMENTS})"
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message)
    return [None] * count


def _key_exists(detail: str | None = None, hint: str | None = None) -> SqlError:
    message = "cannot replace existing key"
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message, detail=detail, hint=hint)
