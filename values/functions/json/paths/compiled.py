"""Plain paths as generated code, which follows them in the text of a jsonb.

A plain path has members, single indexes, `[*]`, and filters that compare with constants. It cannot
fail in lax mode. A document for which it fails in strict mode is left to the definition.
"""

from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass
from decimal import Decimal
from typing import Any, NamedTuple, cast

from .....native.registers import Flag, Int
from .....native.strings import Builder, Text, is_among
from ....compiled.decimals import Varying
from ....compiled.site import Site, SiteFacts, constant_text
from ....json import compiled
from ....json.tree import Json, dump, load
from ....jsonpath.reader import read_path
from ....jsonpath.tree import (
    Binary,
    Chain,
    Constant,
    Filter,
    Member,
    Node,
    Path,
    Step,
    Subscripts,
    Symbol,
    Test,
    Variable,
    Wildcard,
    parts,
)
from .evaluation import ORDERS

_FALSE, UNKNOWN, TRUE = range(3)
"""In this order, `&&` is the least of its operands and `||` the greatest."""
_FIRST_BYTES = {str: b'"', bool: b"tf", Decimal: b"-0123456789"}
_MOST_PARTS = 40
"""A longer path is interpreted, since its code would take long to write."""


def _path(facts: SiteFacts) -> Path | None:
    """The call's second argument, if it is constant, with the values of the third."""
    path = read_path(text) if isinstance(text := facts.known(1), str) else None
    found = list(parts(path.root)) if path else []
    if not path or len(found) > _MOST_PARTS:
        return None
    if any(isinstance(it, Variable) for it in found) and isinstance(text := facts.known(2), str):
        named = load(text)
        return _with_values(path, named) if isinstance(named, dict) else None
    return path


def _with_values(node: Any, named: Mapping[str, Json]) -> Any:
    """A part of a path, with a constant for each variable that is a scalar."""
    if isinstance(node, Variable):
        value = named.get(node.name, [])
        return node if isinstance(value, list | dict) else Constant(value)
    if isinstance(node, tuple):
        return tuple(_with_values(each, named) for each in cast(Any, node))
    if is_dataclass(node):
        return cast(Any, type(node))(
            *(_with_values(getattr(node, it.name), named) for it in fields(node))
        )
    return node


def has_plain_path(facts: SiteFacts) -> bool:
    return (path := _path(facts)) is not None and _is_plain(path.root)


def has_plain_test(facts: SiteFacts) -> bool:
    return (path := _path(facts)) is not None and _is_plain_test(path.root)


def _is_plain(node: Node | Step) -> bool:
    match node:
        case Symbol.ROOT | Symbol.CURRENT | Wildcard.ELEMENTS | Member():
            return True
        case Chain(head, steps):
            return all(map(_is_plain, (head, *steps)))
        case Filter(condition):
            return _is_plain_test(condition)
        case _:
            return _index(node) is not None


def _is_plain_test(node: Node) -> bool:
    match node:
        case Binary("&&" | "||", left, right):
            return _is_plain_test(left) and _is_plain_test(right)
        case Binary("starts with", left, Constant(value)):
            return isinstance(value, str) and _is_plain(left)
        case Binary(name, left, Constant()):
            return name in ORDERS and _is_plain(left)
        case Test(word, operand):
            return _is_plain(operand) if word == "exists" else _is_plain_test(operand)
        case _:
            return False


def _index(step: Node | Step) -> int | None:
    match step:
        case Subscripts(((Symbol.LAST,),)):
            return -1
        case Subscripts(((Constant(Decimal() as index),),)) if 0 <= index < 2**31:
            return int(index)
        case _:
            return None


class Found(NamedTuple):
    first: Text
    total: Int


def found_in(site: Site, jsonb: Text) -> Found:
    code, walk = site.code, _Walk.of(site, jsonb)
    address, length, total = code.variable(jsonb.address), code.variable(0), code.variable(0)
    with walk.items(walk.path.root, jsonb) as item:
        with code.when(total.value == 0):
            address.value, length.value = item.address, item.length
        total.value += 1
    return Found(jsonb.part(address.value, length.value), total.value)


def all_items(site: Site, jsonb: Text) -> Text:
    """As an array."""
    walk, out = _Walk.of(site, jsonb), Builder.new(site.code)
    out.append(b"[")
    with walk.items(walk.path.root, jsonb) as item:
        with site.code.when(out.length > 1):
            out.append(b", ")
        out.append(item)
    out.append(b"]")
    return out.text()


def truth_in(site: Site, jsonb: Text) -> Int:
    walk = _Walk.of(site, jsonb)
    return walk.truth(walk.path.root, jsonb)


@dataclass(frozen=True, slots=True)
class _Walk:
    """The body of each context manager runs once for each item."""

    site: Site
    path: Path
    document: Text

    @staticmethod
    def of(site: Site, document: Text) -> "_Walk":
        path = _path(site)
        assert path
        return _Walk(site, path, document)

    @contextmanager
    def items(self, node: Node, current: Text) -> Generator[Text]:
        head, steps = (node.head, node.steps) if isinstance(node, Chain) else (node, ())
        item = self.document if head is Symbol.ROOT else current
        with ExitStack() as loops:
            for step in steps:
                item = loops.enter_context(self._accessed(step, item))
            yield item

    @contextmanager
    def _accessed(self, step: Step, item: Text) -> Generator[Text]:
        site, is_array = self.site, item.byte(0) == ord("[")
        if isinstance(step, Filter):
            with (
                self._unwrapped(item) as one,
                site.code.when(self.truth(step.condition, one) == TRUE),
            ):
                yield one
        elif isinstance(step, Member):
            key = constant_text(site, step.name.encode())
            with self._unwrapped(item) as one, self._present(compiled.member(one, key)) as member:
                yield member
        elif (index := _index(step)) is not None:
            found = compiled.element(item, site.code.int(index))
            if self.path.is_lax and index <= 0:
                address = is_array.pick(found.address, item.address)
                found = item.part(address, is_array.pick(found.length, item.length))
            with self._present(found) as element:
                yield element
        else:
            if not self.path.is_lax:
                site.decline_if(~is_array)
            with self._elements(item) as element:
                yield element

    @contextmanager
    def _present(self, part: Text) -> Generator[Text]:
        if not self.path.is_lax:
            self.site.decline_if(part.length == 0)
        with self.site.code.when(part.length != 0):
            yield part

    def _unwrapped(self, item: Text) -> AbstractContextManager[Text]:
        return self._elements(item) if self.path.is_lax else nullcontext(item)

    @contextmanager
    def _elements(self, item: Text) -> Generator[Text]:
        """What is no array stands for itself."""
        code, cursor = self.site.code, compiled.Parts(item)
        address, length = code.variable(item.address), code.variable(item.length)
        with code.loop() as loop:
            with code.when(item.byte(0) == ord("[")):
                code.poll()
                element = cursor.next()
                address.value, length.value = element.address, element.length
            loop.leave(length.value == 0)
            yield item.part(address.value, length.value)
            length.value = code.int(0)

    def truth(self, node: Node, current: Text) -> Int:
        code = self.site.code
        match node:
            case Binary("&&" | "||" as name, left, right):
                first, second = self.truth(left, current), self.truth(right, current)
                return first.min(second) if name == "&&" else first.max(second)
            case Test("!", operand):
                return code.int(TRUE) - self.truth(operand, current)
            case Test("is unknown", operand):
                return _known(self.truth(operand, current) == UNKNOWN)
            case Test(_, operand):
                outcome = code.variable(_FALSE)
                with self.items(operand, current):
                    outcome.value = code.int(TRUE)
            case _:
                assert isinstance(node, Binary)
                assert isinstance(node.right, Constant)
                outcome, decisive = code.variable(_FALSE), TRUE if self.path.is_lax else UNKNOWN
                with self.items(node.left, current) as item, self._unwrapped(item) as one:
                    own = self._compared(node.operator, one, node.right)
                    with code.when((outcome.value != decisive) & (own != _FALSE)):
                        outcome.value = own
        return outcome.value

    def _compared(self, name: str, item: Text, constant: Constant) -> Int:
        code, first, value = self.site.code, item.byte(0), constant.value
        is_null = first == ord("n")
        if value is None:
            return is_null.pick(TRUE * ORDERS[name](0, 0), TRUE * (name == "!="))
        given = constant_text(
            self.site, (value if isinstance(value, str) else dump(value)).encode()
        )

        def holds() -> list[Flag]:
            if name == "starts with":
                return [compiled.unquoted(item).starts_with(given)]
            if isinstance(value, Decimal):
                order = Varying.parse(item).compare(Varying.parse(given))
            else:  # As texts, `false` comes before `true`.
                order = compiled.unquoted(item).compare(given)
            return [ORDERS[name](order, 0)]

        is_alike = is_among(first, _FIRST_BYTES[type(value)])
        against_null = UNKNOWN if name == "starts with" else TRUE * (name == "!=")
        [is_true] = code.provided(is_alike, holds)
        return is_alike.pick(_known(is_true), is_null.pick(against_null, UNKNOWN))


def _known(truth: Flag) -> Int:
    return truth.pick(TRUE, _FALSE)
