"""From a file's bytes to its text."""

import codecs
import io
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TextIO

from ..sources import FileVersion

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK_BYTES = 1 << 20
_UNDECODED = "\udcff"
_HINT = "Set the option encoding, for example to cp1252 for a file from Excel on Windows."

codecs.register_error("howdah.mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


@contextmanager
def text_of(source: FileVersion, encoding: str) -> Generator[tuple[TextIO, Callable[[], int]]]:
    """In `encoding` unless it has a BOM. `require_text` finds what could not be decoded."""
    with source.unpacked() as (stream, position):
        buffered = io.BufferedReader(stream)
        start = buffered.peek(4)
        encoding = next((it for mark, it in _MARKS.items() if start.startswith(mark)), encoding)
        text = io.TextIOWrapper(buffered, encoding, "howdah.mark", newline="")
        text._CHUNK_SIZE = _CHUNK_BYTES  # pyright: ignore
        try:
            yield text, position
        except UnicodeError as error:
            raise source.fault(f"it is not {encoding}: {error}", _HINT) from None


def require_text(text: str, source: FileVersion, first_line: int, encoding: str) -> None:
    for mark, problem, hint in (
        (_UNDECODED, f"a byte is not {encoding.removesuffix('-sig')}", _HINT),
        ("\0", "there is a NUL", "If the file is UTF-16, set the option encoding to utf-16-le."),
    ):
        if (at := text.find(mark)) >= 0:
            column = at - max(text.rfind("\n", 0, at), text.rfind("\r", 0, at))
            line = first_line + count_lines(text[:at])
            raise source.fault(f"at character {column}, {problem}", hint, line=line)


def count_lines(text: str) -> int:
    """The ends of lines, of any system."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
