"""A workbook reads as it looks."""

from datetime import date, datetime, timedelta
from zipfile import ZipFile

import openpyxl
import pytest
import xlsxwriter

from howdah.formats.tables import tables_in
from tests.formats.reading import notices, read, refusal, rows

CALL = "read_excel('f.xlsx')"


@pytest.fixture
def book():
    return openpyxl.Workbook()


def fill(sheet, *lines):
    for each in lines:
        sheet.append(each)
    return sheet


def test_a_sheet_is_read_below_its_title(session, book):
    fill(
        book.active, ["Sales"], [], ["zip", "day", "price"], ["08123", date(2024, 1, 31), 0.1 + 0.2]
    )
    book.active.merge_cells("A1:C1")
    book.save("f.xlsx")
    assert read(session, CALL) == (["text", "date", "numeric"], [("08123", "2024-01-31", "0.3")])


def test_cells_keep_their_types(session, book):
    fill(
        book.active,
        ["bins", "kg", "release", "at", "took", "n"],
        ["2,3", 1.125, "1.10", date(2024, 1, 31), timedelta(hours=30), "n/a"],
        ["7", 2.375, "1.1", datetime(2024, 2, 1, 9, 30), timedelta(minutes=5), 4],
    )
    book.save("f.xlsx")
    assert read(session, CALL) == (
        ["text", "numeric", "text", "timestamp without time zone", "interval", "bigint"],
        [
            ("2,3", "1.125", "1.10", "2024-01-31 00:00:00", "30:00:00", None),
            ("7", "2.375", "1.1", "2024-02-01 09:30:00", "00:05:00", "4"),
        ],
    )


def test_merged_cells_repeat_and_padded_numbers_are_text(session, book):
    sheet = fill(
        book.active, [], [None, "region", "zip", "id"], [None, "N", 2134, 1], [None, None, 90210, 2]
    )
    sheet.merge_cells("B3:B4")
    for row in (3, 4):
        sheet[f"C{row}"].number_format, sheet[f"D{row}"].number_format = "00000", r"00\-00"
    book.save("f.xlsx")
    assert rows(session, CALL) == ["N|02134|00-01", "N|90210|00-02"]


def test_merged_cells_repeat_in_an_ods_file(session):
    def cell(text, spans=""):
        kind = 'office:value-type="string"'
        return f"<table:table-cell {kind} {spans}><text:p>{text}</text:p></table:table-cell>"

    def sheet(name, *lines):
        empty = '<table:table-row table:number-rows-repeated="2"><table:table-cell/>'
        margin = '<table:table-row><table:table-cell table:number-columns-repeated="2"/>'
        body = "</table:table-row>".join([empty, *(margin + "".join(it) for it in lines), ""])
        return f'<table:table table:name="{name}">{body}</table:table>'

    covered, header = "<table:covered-table-cell/>", map(cell, ["region", "from", "to"])
    tall, wide = 'table:number-rows-spanned="2"', 'table:number-columns-spanned="2"'
    lines = [*header], [cell("N", tall), cell("a"), cell("b")], [covered, cell("c", wide), covered]
    other = sheet("other", lines[0], [cell("x"), cell("y", wide), covered])
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    with ZipFile("f.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = f"<office:body {spaces}>{sheet('first', *lines)}{other}</office:body>"
        archive.writestr("content.xml", content)
    assert rows(session, "read_excel('f.ods')") == ["N|a|b", "N|c|c"]


def test_error_cells_are_null_and_told_of(session, book):
    fill(book.active, ["a", "b"], [1, "#DIV/0!"], ["#REF!", "#REF!"], [3, 4])
    book.save("f.xlsx")
    assert rows(session, CALL) == ["1|None", "None|None", "3|4"]
    assert "1 of #DIV/0!, 2 of #REF!" in notices(session)[0]


def test_a_formula_counts_only_if_it_was_calculated(session, book):
    fill(book.active, ["n", "twice"], [2, "=A2*2"])
    book.save("f.xlsx")
    assert "formula" in refusal(session, f"select * from {CALL}").message
    for stored in (0, 4):
        with xlsxwriter.Workbook("f.xlsx") as other:
            sheet = other.add_worksheet()
            sheet.write_row(0, 0, ["n", "twice"])
            sheet.write(1, 0, 2)
            sheet.write_formula(1, 1, "=A2*2", None, stored)
        if not stored:
            assert "formula" in refusal(session, f"select * from {CALL}").message
    assert rows(session, CALL) == ["2|4"]


def test_the_first_visible_sheet_is_read_or_each_as_a_table(session, book):
    fill(book.active, ["a", "b"], [1, 2]).sheet_state = "hidden"
    fill(book.create_sheet("Ids"), ["id"], [3])
    fill(book.create_sheet("Q1 Sales"), ["a", "b"], [4, 5])
    book.active = 1
    book.save("f.xlsx")
    assert rows(session, CALL) == ["3"]
    tables = tables_in(["f.xlsx"], None, [("sheet", "*")], print, in_place=True)
    assert {name: each.options for name, each in tables.items()} == {
        "f_ids": (("sheet", "Ids"),),
        "f_q1_sales": (("sheet", "Q1 Sales"),),
    }
