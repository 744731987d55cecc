"""Remembers a word that Python has worked out for a short text, as asking takes microseconds."""

from collections.abc import Callable

from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from .site import Site

_ENTRIES = 4096
_PROBES = 16
_LONGEST = 32
_WORD, _LENGTH, _BYTES = 0, 8, 16
"""The offsets in an entry. An empty one has the length 0."""
_SIZE = _BYTES + _LONGEST


def remembered(site: Site, text: Text, compute: Callable[[], Int]) -> Int:
    """`compute` gives the same for the same text, throughout a statement."""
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
