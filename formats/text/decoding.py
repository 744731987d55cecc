"""From a file's bytes to its text."""

import codecs
import io
import re
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TextIO

from ..sources import Source, Watch

WINDOWS = "cp1252"

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK_BYTES = 1 << 20
_UNDECODED = "\udcff"
_HINT = "Set the option encoding, for example to cp1251, shift_jis or utf-8."

codecs.register_error("howdah.mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


def find_encoding(source: Source, watch: Watch) -> str:
    """By its mark, or else by the first bytes that are not ASCII."""
    with source.unpacked() as (stream, _):
        chunk: bytes = stream.read(_CHUNK_BYTES)
        if marked := next((it for mark, it in _MARKS.items() if chunk.startswith(mark)), None):
            return marked
        if unmarked := re.match(rb"(?:[^\0]\0){2}|((?:\0[^\0]){2})", chunk):
            return "utf-16-be" if unmarked[1] else "utf-16-le"
        while chunk and chunk.isascii():
            watch(0)
            chunk = stream.read(_CHUNK_BYTES)
        text = (chunk + stream.read(_CHUNK_BYTES)).decode(errors="ignore")
    if text.isascii() and not chunk.isascii():
        # A western language has few such letters in a row, and other scripts have nothing else.
        if re.search(rb"[\x80-\xff]{4}", chunk):
            raise source.fault("it is neither UTF-8 nor Windows-1252", _HINT)
        return WINDOWS
    return "utf-8"


@contextmanager
def text_of(source: Source, encoding: str) -> Generator[tuple[TextIO, Callable[[], int]]]:
    """With its line ends as they are. `require_text` finds what could not be decoded."""
    with source.unpacked() as (stream, position):
        encoding = "utf-8-sig" if encoding == "utf-8" else encoding
        text = io.TextIOWrapper(io.BufferedReader(stream), encoding, "howdah.mark", newline="")
        text._CHUNK_SIZE = _CHUNK_BYTES  # pyright: ignore
        try:
            yield text, position
        except UnicodeError as error:
            raise source.fault(f"it is not {encoding}: {error}", _HINT) from None


def require_text(text: str, source: Source, first_line: int, encoding: str) -> None:
    for mark, problem, hint in (
        (_UNDECODED, f"a byte is not {encoding}", _HINT),
        ("\0", "there is a NUL character, which text cannot hold", None),
    ):
        if (at := text.find(mark)) >= 0:
            column = at - max(text.rfind("\n", 0, at), text.rfind("\r", 0, at))
            line = first_line + count_lines(text[:at])
            raise source.fault(f"at character {column}, {problem}", hint, line=line)


def count_lines(text: str) -> int:
    """The ends of lines, of any system."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
