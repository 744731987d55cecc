"""Remembers what has been worked out for a short text, or for a code of a dictionary."""

from collections.abc import Callable

from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from ..types import BOOL, Type
from .forms import Value, general_form
from .site import Site

_ENTRIES = 4096
_PROBES = 16
_LONGEST = 32
_WORD, _LENGTH, _BYTES = 0, 8, 16
"""The offsets in an entry. An empty one has the length 0."""
_SIZE = _BYTES + _LONGEST
_LONGEST_RESULT = 256
_UNKNOWN, _FALSE, _TRUE, _NULL = range(4)


def for_slot(
    memory: Callable[[int], Int], type: Type, slot: Int, count: int, compute: Callable[[], Value]
) -> Value:
    """`compute` gives the same for the same one of `count` slots. `memory` gives zeroed bytes."""
    code = slot.code
    if type.is_a(BOOL):
        state = memory(count) + slot
        with code.when(state.load(1) == _UNKNOWN, rarely=True):
            result = compute()
            state.store(result.null.pick(_NULL, result.data.as_int() + _FALSE), 1)
        known = state.load(1)
        return Value(BOOL, known == _TRUE, result.null if result.null.is_never else known == _NULL)
    size = 8 * general_form(type).word_count
    entry = memory(count * size) + slot * size
    with code.when(entry.load(1) == _UNKNOWN, rarely=True):
        result = compute()
        _store(entry, result, is_known=result.outside is None)
        if text := result.outside:
            with code.when(text.length <= _LONGEST_RESULT):
                _store(entry, result.lasting(), is_known=True)
    words = [(entry + 8 * at).load() for at in range(1, result.form.word_count)]
    return result.form.from_words(iter([(entry + 1).load(1), *words]))


def _store(entry: Int, value: Value, *, is_known: bool) -> None:
    """The first word has a byte that says it is known, and one that says it is NULL."""
    null, *words = value.words()
    for at, word in enumerate([null << 8 | int(is_known), *words]):
        (entry + 8 * at).store(word)


def remembered(site: Site, text: Text, compute: Callable[[], Int]) -> Int:
    """`compute` asks Python, which gives the same for the same text throughout a statement."""
    code = site.code
    entry = _entry_for(site.memory(_ENTRIES * _SIZE), text.address, text.length)
    with code.when((entry + _LENGTH).load() == 0, rarely=True):
        (entry + _WORD).store(compute())
        with code.when(text.length <= _LONGEST):
            (entry + _LENGTH).store(text.length)
            text.copy_to(entry + _BYTES)
    return (entry + _WORD).load()


@routine
def _entry_for(code: Code, table: Int, address: Int, length: Int) -> Int:
    """The text's entry, or else an empty one, for which another text may have to go."""
    text = Text(address, length)
    first = text.hash() & _ENTRIES - 1
    with code.count(first, first + _PROBES) as number:
        entry = table + (number & _ENTRIES - 1) * _SIZE
        held = Text(entry + _BYTES, (entry + _LENGTH).load())
        with code.when((held.length == 0) | held.equals(text)):
            code.give(entry)
    (table + first * _SIZE + _LENGTH).store(0)
    return table + first * _SIZE
