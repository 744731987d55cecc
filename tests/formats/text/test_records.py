"""The compiled check of a block of CSV passes only what the regular expressions leave as it is."""

import io
import random

import pytest

from howdah.formats.sources import FileVersion
from howdah.formats.text import records
from howdah.values.errors import SqlError

PARTS = [
    '"a"',
    '""',
    '"a""b"',
    '"x\n,y"',
    ",",
    ",",
    ",",
    "\n",
    "\n",
    "\r\n",
    "é",
    " ",
    '"',
    "b" * 40,
]


def outcome(text, dialect):
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    try:
        return list(records.blocks(stream, dialect, FileVersion("", "", "f", 0), 1, lambda: None))
    except SqlError as error:
        return error.message


@pytest.mark.parametrize("tidy", [True, False])
def test_both_ways_give_the_same_blocks(monkeypatch, tidy):
    rng, dialect = random.Random(1), records.Dialect(",", '"', None, None, tidy)
    texts = ["".join(rng.choices(PARTS, k=rng.randrange(7))) + "\n" for _ in range(1500)]
    expected = [outcome(each, dialect) for each in texts]
    monkeypatch.setattr(records, "_LONG_TEXT", 0)
    assert [outcome(each, dialect) for each in texts] == expected
    assert {records._as_written(each, dialect) for each in texts} == {None, True, False}
