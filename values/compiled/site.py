"""What the compiled form of a function is given, and how it is declared.

A form stands beside the Python definition, which stays the meaning:

    def _add(site: Site, left: Int, right: Int) -> Int:
        total, overflows = left.checked("+", right)
        site.fail_if(overflows)
        return total

    @operator("+", [INT8, INT8], INT8, compiled=_add)
    def add(left: int, right: int) -> int: ...

A strict function's form takes each argument's data (see `forms`), never NULL, `Coded` or without
its padding. Any other takes `Value`s. It returns data, or a `Value`. A cast's form is like a strict
function's. A set-returning function's is a context manager that yields, inside
`site.repeat()`, the data or the `Value` of each column. For aggregates see `states`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from ...native.code import Block, Code
from ...native.registers import Bounds, Flag, Int
from ...native.strings import Text
from ..datum import Datum
from ..environment import Environment
from ..errors import SqlError
from ..types import Type
from .forms import Payload, Value


class SiteFacts(Protocol):
    """What is known of a call before it runs. Code is written anew when a fact it read changes."""

    @property
    def types(self) -> Sequence[Type]: ...

    @property
    def result(self) -> Type: ...

    @property
    def is_explicit(self) -> bool:
        """It is a cast that the user wrote."""
        ...

    def known(self, position: int) -> Datum:
        """The argument if it is the same for all rows, and else None."""
        ...

    def setting(self, name: str) -> Any: ...


class Site(SiteFacts, Protocol):
    @property
    def code(self) -> Code: ...

    def fail_if(self, condition: Flag) -> None:
        """The definition raises an error for these arguments. It is called to do so."""

    def decline_if(self, condition: Flag) -> None:
        """Leave this row to the definition, which takes microseconds.

        The last few results are remembered, so it suits values that are rare or that repeat.
        """

    def by_definition(self) -> Value:
        """Call the definition for this one row, and go on."""
        ...

    def null_if(self, condition: Flag) -> None:
        """The result is NULL."""

    def raise_if(self, condition: Flag, error: Callable[[], SqlError]) -> None: ...

    def interpret(self, definition: Callable[..., Datum], result: Type, *values: Value) -> Value:
        """Call Python for this one row."""
        ...

    def call(
        self,
        facts: SiteFacts,
        form: Callable[..., Any] | None,
        definition: Callable[[Environment, Any], Datum],
        value: Value,
    ) -> Value:
        """Another form on one value that is not NULL. Where it declines, so does only that step."""
        ...

    def constant(self, data: bytes) -> Int:
        """The address of a table that the form has worked out, such as a pattern's."""
        ...

    def memory(self, size: int) -> Int:
        """The address of bytes for this call and thread alone, such as a cache. They start as 0."""
        ...

    def keep_row_order(self) -> None:
        """Have one thread make the calls, in the order of the rows."""

    def random_state(self) -> Int:
        """The address of a state for `generator.draw`."""
        ...

    def repeat(self) -> AbstractContextManager[Block]:
        """A loop each of whose turns can give a row."""
        ...


@dataclass(frozen=True, slots=True)
class Partial:
    """A form for some calls only. The others go to the kernel or the definition, by the batch."""

    applies: Callable[[SiteFacts], bool]
    form: Callable[..., Any]


Compiled: TypeAlias = Callable[..., Any] | Partial


def only_if(applies: Callable[[SiteFacts], bool]) -> Callable[[Callable[..., Any]], Partial]:
    return lambda form: Partial(applies, form)


def form_for(compiled: Compiled | None, facts: SiteFacts) -> Callable[..., Any] | None:
    if isinstance(compiled, Partial):
        return compiled.form if compiled.applies(facts) else None
    return compiled


def constant_text(site: Site, data: bytes) -> Text:
    """Neither its bytes nor its length are part of the code."""
    address = site.constant(len(data).to_bytes(4, "little") + data)
    return Text(address + 4, address.load(4), is_lasting=True)


def same_data(site: Site, data: Payload) -> Payload:
    """The form of a function that gives its argument."""
    return data


def in_integer_range(site: Site, number: Int) -> Int:
    """The number as the call's result, which fails unless its integer type holds it."""
    bounds = Bounds.signed(8 * site.result.size)
    site.fail_if(~number.between(*bounds))
    return number.assume(*bounds).fitted()
