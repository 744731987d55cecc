"""What calamine does not tell of a sheet of an ods file: its merged cells."""

from collections.abc import Iterator
from io import BytesIO
from typing import TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ..sources import FileVersion

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
"""The row and the column of the first cell and of the last, from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_cells(content: bytes, name: str, source: FileVersion) -> list[Merge]:
    try:
        return list(_merges(ZipFile(BytesIO(content)).read("content.xml"), name))
    except (ValueError, ElementTree.ParseError) as error:
        raise source.fault(f"it is damaged: {error}") from None


def _merges(sheets: bytes, name: str) -> Iterator[Merge]:
    row, current = 0, None
    for event, element in ElementTree.iterparse(BytesIO(sheets), ("start", "end")):
        if (event, element.tag) == ("start", f"{_TABLE}table"):
            row, current = 0, element.get(f"{_TABLE}name")
        elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
            repeats = _number(element, "rows-repeated")
            if current == name:
                yield from _merges_in(element, range(row, row + repeats))
            row += repeats
            element.clear()


def _merges_in(cells: Element, rows: range) -> Iterator[Merge]:
    column = 0
    for cell in cells:
        height, width = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
        if height * width > 1 and len(cell):
            yield from (((row, column), (row + height - 1, column + width - 1)) for row in rows)
        column += _number(cell, "columns-repeated")


def _number(element: Element, of: str) -> int:
    return int(element.get(f"{_TABLE}number-{of}", 1))
