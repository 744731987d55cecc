"""Finding one member in a whole column of jsonb, whose normal form a pattern can follow."""

from collections.abc import Callable

import pyarrow as pa

from ..columns import Chunk
from ..kernels import compute, patched, to_numpy
from .syntax import quote

_TOKEN = r'[^"\[\]{}]|"(?:[^"\\]|\\.)*"'
_DEPTH = 3
_SCALAR = r'"[^"\\]*"|[-0-9.]+|true|false'


def _skippable(depth: int) -> str:
    """A string, a character outside any, or a container nested no deeper than `depth`."""
    return f"{_TOKEN}|{_container(depth)}" if depth else _TOKEN


def _container(depth: int) -> str:
    return rf"[\[{{](?:{_skippable(depth - 1)})*[\]}}]"


def member_column(
    get: Callable[[str, str], str | None], as_text: bool, column: Chunk, key: str
) -> Chunk:
    """`get` on each row. Only escaped strings, nulls and deep nesting are left to Python."""
    label = f"{quote(key)}: "
    literal = "".join(rf"\x{{{ord(each):x}}}" for each in label)
    pattern = rf"^\{{(?:{_skippable(_DEPTH)})*?{literal}(?P<value>{_SCALAR}|{_container(_DEPTH)})"
    found = compute("struct_field", compute("extract_regex", column, pattern=pattern), indices=[0])
    if as_text:
        found = compute("ascii_trim", found, characters='"')
    mentioned = to_numpy(compute("match_substring", column, pattern=label), False)

    def redo(rows: Chunk) -> Chunk:
        return pa.array([get(str(each), key) for each in rows.to_pylist()], pa.string())

    return patched(found, mentioned & to_numpy(compute("is_null", found)), column, redo)
