"""What calamine does not tell of a sheet of an xlsx file: errors, formulas and padded numbers."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import BadZipFile, ZipFile

from ..sources import FileVersion

_BOOK = "xl/workbook.xml"
_STYLES = "xl/styles.xml"
_LITERAL = re.compile(r'"([^"0]*)"|\\([^0])')
_PADDING = re.compile(r'(?:0|[- ()/]|"[^"0]*"|\\[^0])+')
"""A number format such as `00000` or `000\\-00\\-0000`."""
_NOTABLE = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[ >/]""")


@dataclass(slots=True)
class Details:
    """Rows and columns count from 0."""

    padded: dict[int, dict[int, str]] = field(default_factory=dict[int, dict[int, str]])
    """By row and column, how each number with a format of zeros is shown."""
    error_rows: set[int] = field(default_factory=set[int])
    notes: list[str] = field(default_factory=list[str])


def sheet_details(content: bytes, name: str, source: FileVersion) -> Details:
    """Nothing for a workbook of another kind. A formula with no stored value is an error."""
    try:
        archive = ZipFile(BytesIO(content))
        book = ElementTree.fromstring(archive.read(_BOOK))
    except (BadZipFile, KeyError):
        return Details()
    try:
        sheet, paddings = archive.read(_sheet_path(archive, book, name)), _paddings(archive)
        if not paddings and not _NOTABLE.search(sheet):
            return Details()
        is_stale = any(it.get("fullCalcOnLoad") in ("1", "true") for it in book)
        return _details(sheet, paddings, is_stale, source)
    except (BadZipFile, KeyError, ValueError, ElementTree.ParseError) as error:
        raise source.fault(f"it is damaged: {error}") from None


def _details(
    sheet: bytes, paddings: dict[str, str], is_stale: bool, source: FileVersion
) -> Details:
    found, errors = Details(), Counter[str]()
    first_error, results = 0, dict[str, int]()
    for row, column, cell in _cells(sheet):
        kind, value = cell.get("t", "n"), cell.findtext("{*}v") or ""
        if cell.find("{*}f") is not None:
            if not value and kind not in ("str", "inlineStr"):
                raise _uncalculated(source, row)
            if len(results) < 2:
                results.setdefault(value, row)
        if kind == "e":
            first_error = first_error or row + 1
            errors[value] += 1
            found.error_rows.add(row)
        padding = paddings.get(cell.get("s", "0"))
        if kind == "n" and value and padding and (number := float(value)).is_integer():
            found.padded.setdefault(row, {})[column] = _padded(int(number), padding)
    # A library that cannot calculate stores 0 for each formula, and asks for them to be redone.
    if is_stale and set(results) == {"0"}:
        raise _uncalculated(source, results["0"])
    if errors:
        listed = ", ".join(f"{count} of {text}" for text, count in errors.items())
        found.notes.append(
            f'"{source.name}": cells with errors are NULL ({listed}), from line {first_error} on'
        )
    return found


def _uncalculated(source: FileVersion, row: int) -> Exception:
    hint = "Open the workbook in a spreadsheet program and save it, which stores the results."
    return source.fault("a formula has never been calculated", hint, line=row + 1)


def _cells(sheet: bytes) -> Iterator[tuple[int, int, Element]]:
    row = -1
    for _, element in ElementTree.iterparse(BytesIO(sheet)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element.iterfind("{*}c"):
                letters = cell.get("r", "").rstrip("0123456789")
                places = enumerate(reversed(letters))
                number = sum((ord(it) - ord("A") + 1) * 26**at for at, it in places)
                column = number - 1 if letters else column + 1
                yield row, column, cell
            element.clear()


def _sheet_path(archive: ZipFile, book: Element, name: str) -> str:
    sheets = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}
    [id] = (value for key, value in sheets[name].items() if key.endswith("}id"))
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.get("Target", "") for each in relations}[id]
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _paddings(archive: ZipFile) -> dict[str, str]:
    """By the number of a style, its number format if that pads with zeros."""
    if _STYLES not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read(_STYLES))
    formats = {
        each.get("numFmtId"): code
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if _PADDING.fullmatch(code := each.get("formatCode", "")) and code.count("0") > 1
    }
    return {
        str(at): _LITERAL.sub(r"\1\2", formats[each.get("numFmtId")])
        for at, each in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if each.get("numFmtId") in formats
    }


def _padded(number: int, padding: str) -> str:
    """Digits beyond the format's go in the place of its first zero."""
    places = padding.count("0")
    digits = str(abs(number)).zfill(places)
    parts = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
    return "-" * (number < 0) + re.sub("0", lambda _: next(parts), padding)
