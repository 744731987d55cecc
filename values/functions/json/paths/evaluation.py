"""Following a path through a document.

In lax mode an accessor looks into an array that it does not apply to, takes any other value for an
array of one, and yields nothing where strict mode raises an error. Items are made one at a time, so
a test for existence stops at the first.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from ....environment import Environment
from ....errors import SqlError, SqlState
from ....json.tree import Json
from ....jsonpath.reader import expression_of
from ....jsonpath.tree import (
    COMPARISONS,
    DEEPEST,
    Binary,
    Chain,
    Constant,
    Descendants,
    Filter,
    LikeRegex,
    Member,
    Method,
    Node,
    Path,
    Signed,
    Step,
    Subscripts,
    Symbol,
    Test,
    Variable,
    Wildcard,
    parts,
)
from ....numeric import add, divide, multiply, normal, subtract
from ....numeric.arithmetic import remainder
from .identities import Identities
from .items import Item, MomentItem, PathError, type_name
from .methods import CONVERSIONS
from .moments import RESULTS, Calendar

_ARITHMETIC = {"+": add, "-": subtract, "*": multiply, "/": divide, "%": remainder}
ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Frame(NamedTuple):
    current: Item
    last: int
    is_lenient: bool
    """A document of the wrong structure is no error: in lax mode, and after `.**`."""
    is_silent: bool
    """An error will be suppressed."""

    def refuse(self, state: SqlState, message: str) -> tuple[()]:
        if not self.is_lenient:
            raise PathError(state, message)
        return ()


def may_use_zone(path: Path, *, has_moments: bool) -> bool:
    """Whether the session's zone can matter. Some variables are dates or times if `has_moments`."""
    names = {each.name for each in parts(path.root) if isinstance(each, Method)}
    compares = any(isinstance(it, Binary) and it.operator in COMPARISONS for it in parts(path.root))
    return not names.isdisjoint(RESULTS) or (compares and (has_moments or "datetime" in names))


class PathEvaluation:
    def __init__(
        self,
        path: Path,
        document: Json,
        variables: Mapping[str, Item],
        calendar: Calendar,
        *,
        is_silent: bool,
    ) -> None:
        self._path, self._is_lax = path, path.is_lax
        self._document, self._variables = document, variables
        self._calendar, self.is_silent = calendar, is_silent
        self._environment: Environment = calendar.environment
        self._identities: Identities | None = None
        self._start = _Frame(document, 0, path.is_lax, is_silent)

    def items(self) -> Iterable[Item]:
        return self._items(self._path.root, self._start)

    def items_before_error(self) -> Iterable[Item]:
        return _until_error(self.items)

    def exists(self) -> bool:
        return self._exists(self._path.root, self._start)

    def _exists(self, node: Node, frame: _Frame) -> bool:
        if not self._is_lax:
            return bool(list(self._items(node, frame)))
        if isinstance(node, Signed):  # PostgreSQL passes over what is no number here.
            return any(isinstance(it, Decimal) for it in self._operands(node.operand, frame))
        return any(True for _ in self._items(node, frame))

    def _items(self, node: Node, frame: _Frame) -> Iterable[Item]:
        match node:
            case Chain(head, steps):
                heads = self._items(head, frame)
                return (it for each in heads for it in self._followed(steps, each, frame))
            case Symbol.ROOT:
                return (self._document,)
            case Symbol():
                return (frame.current if node is Symbol.CURRENT else Decimal(frame.last),)
            case Constant(value):
                return (value,)
            case Variable(name):
                if name not in self._variables:
                    message = f'could not find jsonpath variable "{name}"'
                    raise SqlError(SqlState.UNDEFINED_OBJECT, message)
                return (self._variables[name],)
            case Signed(sign, operand):
                return (_signed(sign, each) for each in self._operands(operand, frame))
            case Binary(name, left, right) if name in _ARITHMETIC:
                return (_computed(name, self._operands(left, frame), self._operands(right, frame)),)
            case _:
                return (self._truth(node, frame._replace(is_silent=True)),)

    def _operands(self, node: Node, frame: _Frame) -> list[Item]:
        return [each for item in self._items(node, frame) for each in self._unwrapped(item)]

    def _unwrapped(self, item: Item) -> Sequence[Item]:
        return item if self._is_lax and isinstance(item, list) else (item,)

    # Accessors.

    def _followed(self, steps: tuple[Step, ...], item: Item, frame: _Frame) -> Iterable[Item]:
        step, rest = steps[0], steps[1:]
        if isinstance(step, Subscripts):
            frame = frame._replace(last=len(item) - 1 if isinstance(item, list) else 0)
        elif isinstance(step, Descendants):
            frame = frame._replace(is_lenient=True)
            if rest and frame.is_silent and step.first == 0 and isinstance(item, list | dict):
                # PostgreSQL then forgets an error that the container itself causes.
                inner = self._followed((Descendants(1, step.last), *rest), item, frame)
                return chain(_until_error(partial(self._followed, rest, item, frame)), inner)
        if _takes_arrays(step):
            found = self._accessed(step, item, frame)
        else:
            found = (it for one in self._unwrapped(item) for it in self._accessed(step, one, frame))
        return (it for each in found for it in self._followed(rest, each, frame)) if rest else found

    def _accessed(self, step: Step, item: Item, frame: _Frame) -> Iterable[Item]:
        if isinstance(step, Member):
            return _member(step.name, item, frame)
        self._environment.check_cancelled()
        match step:
            case Wildcard.MEMBERS if isinstance(item, dict):
                return item.values()
            case Wildcard.MEMBERS:
                message = "jsonpath wildcard member accessor can only be applied to an object"
                return frame.refuse(SqlState.SQL_JSON_OBJECT_NOT_FOUND, message)
            case Wildcard():
                return self._elements(item, frame, "wildcard array accessor") or ()
            case Subscripts():
                return self._subscripted(step, item, frame)
            case Descendants():
                return _descendants(step, item)
            case Filter(condition):
                return (
                    (item,)
                    if self._truth(condition, frame._replace(current=item, is_silent=True))
                    else ()
                )
            case Method():
                return self._applied(step, item, frame)

    def _elements(self, item: Item, frame: _Frame, accessor: str) -> Sequence[Item] | None:
        if isinstance(item, list) or self._is_lax:
            return item if isinstance(item, list) else (item,)
        message = f"jsonpath {accessor} can only be applied to an array"
        frame.refuse(SqlState.SQL_JSON_ARRAY_NOT_FOUND, message)
        return None

    def _subscripted(self, step: Subscripts, item: Item, frame: _Frame) -> Iterator[Item]:
        if (elements := self._elements(item, frame, "array accessor")) is None:
            return
        for each in step.ranges:
            ends = [_index(list(self._items(end, frame))) for end in each]
            if not 0 <= ends[0] <= ends[-1] < len(elements):
                message = "jsonpath array subscript is out of bounds"
                frame.refuse(SqlState.INVALID_SQL_JSON_SUBSCRIPT, message)
            yield from elements[max(ends[0], 0) : max(ends[-1] + 1, 0)]

    def _applied(self, method: Method, item: Item, frame: _Frame) -> Iterable[Item]:
        match method.name:
            case "type":
                return (type_name(item),)
            case "size":
                elements = self._elements(item, frame, "item method .size()")
                return () if elements is None else (Decimal(len(elements)),)
            case "keyvalue":
                return self._pairs(item)
            case name if name in CONVERSIONS:
                return (CONVERSIONS[name](method, item),)
            case _:
                return (self._calendar.applied(method, item),)

    def _pairs(self, item: Item) -> Iterator[Item]:
        if not isinstance(item, dict):
            message = "jsonpath item method .keyvalue() can only be applied to an object"
            raise PathError(SqlState.SQL_JSON_OBJECT_NOT_FOUND, message)
        if self._identities is None:
            plain = {
                name: it for name, it in self._variables.items() if not isinstance(it, MomentItem)
            }
            self._identities = Identities(self._document, plain)
        for key in item:
            yield self._identities.pair(item, key)

    # Predicates. None is unknown.

    def _truth(self, node: Node, frame: _Frame) -> bool | None:
        match node:
            case Binary("&&" | "||" as name, left, right):
                decisive = name == "||"
                if (first := self._truth(left, frame)) is decisive:
                    return first
                second = self._truth(right, frame)
                return first if second is (not decisive) else second
            case Test("!", operand):
                truth = self._truth(operand, frame)
                return None if truth is None else not truth
            case Test("is unknown", operand):
                return self._truth(operand, frame) is None
            case _:
                try:
                    return self._tested(node, frame)
                except PathError:
                    return None

    def _tested(self, node: Node, frame: _Frame) -> bool | None:
        match node:
            case Test(_, operand):
                return self._exists(operand, frame)
            case LikeRegex(operand):
                occurs_in = expression_of(node).occurs_in
                return self._any(
                    occurs_in(each, self._environment) if isinstance(each, str) else None
                    for each in self._operands(operand, frame)
                )
            case Binary("starts with", left, right):
                texts, [start] = self._operands(left, frame), self._items(right, frame)
                return self._any(
                    each.startswith(start)
                    if isinstance(each, str) and isinstance(start, str)
                    else None
                    for each in texts
                )
            case _:
                assert isinstance(node, Binary)
                firsts, seconds = (
                    self._operands(node.left, frame),
                    self._operands(node.right, frame),
                )
                return self._any(self._compared(node.operator, firsts, seconds))

    def _any(self, outcomes: Iterable[bool | None]) -> bool | None:
        """In lax mode a true outcome decides, and in strict mode an unknown one."""
        decisive, result = self._is_lax or None, False
        for each in outcomes:
            if each is decisive:
                return each
            result = result if each is False else each
        return result

    def _compared(self, name: str, lefts: list[Item], rights: list[Item]) -> Iterator[bool | None]:
        for left in lefts:
            self._environment.check_cancelled()
            for right in rights:
                if left is None or right is None:
                    yield ORDERS[name](0, 0) if left is right else name == "!="
                elif isinstance(left, MomentItem) and isinstance(right, MomentItem):
                    order = self._calendar.order(left, right)
                    yield None if order is None else ORDERS[name](order, 0)
                elif isinstance(left, list | dict) or type(left) is not type(right):
                    yield None
                else:
                    yield ORDERS[name](left, right)


def _until_error(find: Callable[[], Iterable[Item]]) -> Iterator[Item]:
    with suppress(PathError):
        yield from find()


def _takes_arrays(step: Step) -> bool:
    if isinstance(step, Method):
        return step.name in ("type", "size")
    return step is Wildcard.ELEMENTS or isinstance(step, Subscripts | Descendants)


def _member(name: str, item: Item, frame: _Frame) -> Iterable[Item]:
    if not isinstance(item, dict):
        message = "jsonpath member accessor can only be applied to an object"
    elif name in item:
        return (item[name],)
    else:
        message = f'JSON object does not contain key "{name}"'
    return frame.refuse(SqlState.SQL_JSON_MEMBER_NOT_FOUND, message)


def _descendants(levels: Descendants, whole: Item) -> Iterator[Item]:
    """`{last}` alone means the scalars inside, however deep they are."""
    waiting: list[tuple[Item, int]] = [(whole, 0)]
    while waiting:
        item, level = waiting.pop()
        is_leaf = level > 0 and not isinstance(item, list | dict)
        if level >= levels.first or (is_leaf and levels.first == levels.last == DEEPEST):
            yield item
        if isinstance(item, list | dict) and level < levels.last:
            inner = item.values() if isinstance(item, dict) else item
            waiting += ((each, level + 1) for each in reversed(inner))


def _index(items: list[Item]) -> int:
    match items:
        case [Decimal() as number] if -(2**31) - 1 < number < 2**31:
            return int(number)
        case [Decimal()]:
            message = "jsonpath array subscript is out of integer range"
        case _:
            message = "jsonpath array subscript is not a single numeric value"
    raise PathError(SqlState.INVALID_SQL_JSON_SUBSCRIPT, message)


def _signed(sign: str, item: Item) -> Decimal:
    if not isinstance(item, Decimal):
        message = f"operand of unary jsonpath operator {sign} is not a numeric value"
        raise PathError(SqlState.SQL_JSON_NUMBER_NOT_FOUND, message)
    return normal(item.copy_negate()) if sign == "-" else item


def _computed(name: str, lefts: list[Item], rights: list[Item]) -> Decimal:
    def single(side: str, items: list[Item]) -> Decimal:
        if len(items) != 1 or not isinstance(items[0], Decimal):
            message = f"{side} operand of jsonpath operator {name} is not a single numeric value"
            raise PathError(SqlState.SINGLETON_SQL_JSON_ITEM_REQUIRED, message)
        return items[0]

    left, right = single("left", lefts), single("right", rights)
    try:
        return _ARITHMETIC[name](left, right)
    except SqlError as error:
        raise PathError(error.state, error.message) from None
