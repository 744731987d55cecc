"""`howdah export`: COPY TO, into a file on this side."""

import argparse
import lzma
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import psycopg
import pyarrow as pa

from ..follow.client import TextResult
from ..formats.sources import FileFormat, split_name
from ..storage.filesystems import replacing
from ..values.types import Field
from .failure import CommandError
from .progress import counted, progress
from .target import FRUGAL_MEMORY, connected, declare_target

_QUERY = re.compile(r"\s*(?:\(|--|/\*|(?:select|with|values|table)\b(?![$.]))", re.IGNORECASE)
_COMPRESSIONS = {"gz": "gzip", "zst": "zstd", "bz2": "bz2", "xz": "xz"}
_FORMATS = {
    "parquet": FileFormat.PARQUET,
    "csv": FileFormat.CSV,
    "json": FileFormat.JSON,
    "xlsx": FileFormat.EXCEL,
}
_BYTES_AT_ONCE = 1 << 20

_Cursor: TypeAlias = psycopg.Cursor[tuple[object, ...]]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="TABLE_OR_QUERY")
    parser.add_argument("file", metavar="FILE", help="a path or an S3 URL; - is standard output")
    parser.add_argument("--format", choices=_FORMATS, help="default: by the extension")
    declare_target(parser)


def run(arguments: argparse.Namespace) -> int:
    source, file = arguments.source.strip().rstrip(";"), arguments.file
    query = source if _QUERY.match(source) else f"SELECT * FROM {source}"
    format = _FORMATS.get(arguments.format) or (
        FileFormat.CSV if file == "-" else split_name(file)[1]
    )
    is_other_workbook = not arguments.format and re.search(r"(?i)\.(xls[mb]?|ods)$", file)
    if format not in _FORMATS.values() or is_other_workbook or file.lower().endswith(".zip"):
        raise CommandError(
            f'"{file}" ends in none of .parquet, .csv, .jsonl and .xlsx; give --format'
        )
    with connected(arguments, memory=FRUGAL_MEMORY) as connection, connection.cursor() as cursor:
        with _writing(file) as write, progress(file, None) as advance:
            for data in _parts(cursor, query, format, file):
                advance(len(data))
                write(data)
        if file != "-":
            print(f'Wrote {counted(cursor.rowcount, "row")} to "{file}".')
    return 0


def _parts(cursor: _Cursor, query: str, format: FileFormat | None, file: str) -> Iterator[bytes]:
    if format == FileFormat.PARQUET:
        yield from _copied(cursor, query, "FORMAT parquet")
    elif format == FileFormat.CSV:
        delimiter = "\t" if ".tsv" in file.lower()[-8:] else ","
        for data in _copied(cursor, query, f"FORMAT csv, HEADER, DELIMITER '{delimiter}'"):
            yield _with_spaces_quoted(data, delimiter.encode())
    elif format == FileFormat.JSON:
        names = [each.name for each in _columns(cursor, query)]
        if twice := next((each for each in names if names.count(each) > 1), None):
            raise CommandError(f'two columns are named "{twice}", and JSON would keep only one')
        # A json value may have line ends in it. None has a control character, so none is quoted.
        line = "replace(replace(row_to_json(exported.*)::text, chr(10), ' '), chr(13), ' ')"
        options = r"FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02'"
        yield from _copied(cursor, f"SELECT {line} FROM ({query}\n) exported", options)
    else:
        from ..formats.workbook_writer import workbook_parts

        cursor.execute("SET datestyle = iso; SET extra_float_digits = 1")
        columns = _columns(cursor, query)
        with cursor.copy(f"COPY ({query}\n) TO STDOUT".encode()) as copy:
            yield from workbook_parts(columns, copy.rows())


def _copied(cursor: _Cursor, query: str, options: str) -> Iterator[bytes]:
    """Each part ends where a row does."""
    held = bytearray()
    with cursor.copy(f"COPY ({query}\n) TO STDOUT ({options})".encode()) as copy:
        for data in copy:
            held += data
            if len(held) >= _BYTES_AT_ONCE:
                yield bytes(held)
                held.clear()
    yield bytes(held)


def _columns(cursor: _Cursor, query: str) -> list[Field]:
    cursor.execute(f"SELECT * FROM ({query}\n) exported LIMIT 0".encode())
    assert cursor.pgresult
    found = TextResult.of(cursor.pgresult)
    return list(map(Field, found.names, found.types))


def _with_spaces_quoted(rows: bytes, delimiter: bytes) -> bytes:
    """COPY leaves the spaces around a value bare, and readers take those for padding."""
    ends = (b" " + delimiter, delimiter + b" ", b" \n", b"\n ")
    if not rows.startswith(b" ") and not any(each in rows for each in ends):
        return rows
    bare = b'[^"\n' + delimiter + b"]"
    spaced = rb"(?<![^\n%b])( %b*+|%b++(?<= ))" % (delimiter, bare, bare)
    return re.sub(rb'"[^"]*+"|' + spaced, lambda it: b'"%b"' % it[1] if it[1] else it[0], rows)


@contextmanager
def _writing(file: str) -> Generator[Callable[[bytes], object]]:
    if file == "-":
        yield sys.stdout.buffer.write
        return
    method = _COMPRESSIONS.get(file.rpartition(".")[2].lower())
    with replacing(file) as write:
        # Each of these formats lets one compressed stream follow another.
        yield (lambda data: write(_compressed(data, method))) if method else write


def _compressed(data: bytes, method: str) -> bytes:
    if method == "xz":
        return lzma.compress(data)
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, method) as stream:  # pyright: ignore
        stream.write(data)
    return sink.getvalue().to_pybytes()
