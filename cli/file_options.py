"""The flags that settle how a file is read."""

import argparse

_FLAGS = {
    "format": ("NAME", "parquet, csv, json, arrow, excel, delta or iceberg"),
    "types": ("LIST", 'for some columns, such as "zip text, price numeric(10,2)"'),
    "delimiter": ("CHAR", "between fields, or tab"),
    "quote": ("CHAR", "around fields; empty if the file has none"),
    "escape": ("CHAR", "before a quote within quotes, if that is not doubled"),
    "comment": ("TEXT", "what starts a line that is left out"),
    "encoding": ("NAME", "such as cp1252; default: utf-8, or what the BOM says"),
    "pad": ("BOOL", "true fills short rows with NULL"),
    "bad_rows": ("ACTION", "skip leaves them out, and tells how many; default: error"),
    "path": ("KEYS", "where the rows are in a JSON document, such as data.items"),
    "filename": ("COLUMN", "adds a column with the name of each row's file"),
    "version": ("N", "of a Delta table, or the id of an Iceberg snapshot"),
    "as_of": ("TIME", "the version of a Delta or Iceberg table at that time"),
    "skip": ("N", "lines to leave out above the header"),
    "header": ("N", "false if no row has the names, or 2 if a row of units follows them"),
    "footer": ("N", "rows to leave out at the end"),
    "sheet": ("NAME", "of a workbook; * makes a table of each"),
    "decimal": ("CHAR", "the mark before decimals: . or ,"),
    "date_order": ("ORDER", "dmy, mdy or ymd"),
    "null": ("TEXT", "what stands for NULL"),
    "tidy": ("BOOL", "false keeps names, spaces and accents just as they are written"),
}


def declare_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for files that do not settle it themselves")
    for name, (metavar, about) in _FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=about)


def file_options(arguments: argparse.Namespace) -> tuple[str | None, list[tuple[str, str]]]:
    """The format, and the others that were given."""
    given = {name: text for name in _FLAGS if (text := getattr(arguments, name)) is not None}
    return given.pop("format", None), list(given.items())
