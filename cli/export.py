"""`howdah export`: COPY TO, into a file on this side."""

import argparse
import re
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

import pyarrow as pa

from ..formats.sources import Format, split_name
from ..storage.filesystems import replacing
from .failure import CommandError
from .progress import counted, progress
from .target import FRUGAL_MEMORY, connected, declare_target

_QUERY = re.compile(r"\s*(?:\(|--|/\*|(?:select|with|values|table)\b(?![$.]))", re.IGNORECASE)
_COMPRESSIONS = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}
_BYTES_AT_ONCE = 1 << 20


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="TABLE_OR_QUERY")
    parser.add_argument("file", metavar="FILE", help="a path or an S3 URL; - is standard output")
    parser.add_argument("--format", choices=["parquet", "csv"], help="default: by the extension")
    declare_target(parser)


def run(arguments: argparse.Namespace) -> int:
    source, file = arguments.source.strip().rstrip(";"), arguments.file
    query = source if _QUERY.match(source) else f"SELECT * FROM {source}"
    statement = f"COPY ({query}\n) TO STDOUT ({_options(arguments.format, file)})"
    with connected(arguments, memory=FRUGAL_MEMORY) as connection, connection.cursor() as cursor:
        with _writing(file) as write, progress(file, None) as advance:
            held = bytearray()
            with cursor.copy(statement.encode()) as copy:
                for data in copy:
                    held += data
                    if len(held) >= _BYTES_AT_ONCE:
                        advance(len(held))
                        write(bytes(held))
                        held.clear()
            write(bytes(held))
        if file != "-":
            print(f'Wrote {counted(cursor.rowcount, "row")} to "{file}".')
    return 0


def _options(format: str | None, file: str) -> str:
    format = format or (Format.CSV if file == "-" else split_name(file)[1])
    if format == Format.PARQUET:
        return "FORMAT parquet"
    if format == Format.CSV:
        return "FORMAT csv, HEADER" + ", DELIMITER E'\\t'" * (".tsv" in file.lower()[-8:])
    raise CommandError(f'"{file}" ends in neither .parquet nor .csv; give --format')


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
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, method) as stream:  # pyright: ignore
        stream.write(data)
    return sink.getvalue().to_pybytes()
