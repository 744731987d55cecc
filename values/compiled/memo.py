"""Remembers what has been worked out for a short text, a dictionary's code or some arguments."""

from collections.abc import Callable, Sequence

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
_RECENT_CALLS = 16
_LONGEST_CALL = 128
_RESULT_BYTES = 40
"""The words of any value, after one that says they are known."""
_CALL_SIZE = _RESULT_BYTES + 8 + _LONGEST_CALL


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


def recent_call(site: Site, arguments: Sequence[Value]) -> Int:
    """The address of a word that is 0 unless the words after it are these arguments' result."""
    code, words, texts = site.code, list[Int](), list[Text]()
    for each in arguments:
        if isinstance(each.data, Text):
            each = Value(each.type, Text(each.data.address, each.data.length), each.null)
        if text := each.outside:
            texts.append(text)
            each = each.moved(Text(code.int(0), text.length))
        words += each.words()
    key = code.local(8 * len(words) + _LONGEST_CALL)
    for at, word in enumerate(words):
        (key + 8 * at).store(word)
    length = code.int(8 * len(words))
    for text in texts:
        length = _extend_key(key, length, text.address, text.length)
    return _entry_of_call(site.memory(_RECENT_CALLS * _CALL_SIZE), key, length)


@routine
def _extend_key(code: Code, key: Int, length: Int, address: Int, size: Int) -> Int:
    with code.when(length + size <= _LONGEST_CALL):
        Text(address, size).copy_to(key + length)
    return length + size


@routine
def _entry_of_call(code: Code, table: Int, address: Int, length: Int) -> Int:
    """A key that is too long takes the first entry, and is never found there."""
    key, fits = Text(address, length), length <= _LONGEST_CALL
    [number] = code.provided(fits, lambda: [key.hash() & _RECENT_CALLS - 1])
    entry = table + fits.pick(number, 0) * _CALL_SIZE
    held = Text(entry + _RESULT_BYTES + 8, (entry + _RESULT_BYTES).load())
    with code.when(~held.equals(key)):
        entry.store(0)
        (entry + _RESULT_BYTES).store(fits.pick(length, -1))
        Text(address, fits.pick(length, 0)).copy_to(held.address)
    return entry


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
