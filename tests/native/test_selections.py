"""A scan's tests of 64 rows at a time, against the same tests of each row."""

import random

import numpy as np
import pytest

from howdah.native.memory import Pinned
from howdah.native.selections import SelectionTest, mask_size, select
from tests.native.test_code import run

ROWS = 1000


def selected(tests, start, stop):
    mask = np.zeros(mask_size(ROWS) + 64, np.uint8)
    held, table = Pinned(mask, is_padded=True), Pinned(np.array(tests, np.int64).reshape(-1))
    run(select, held.address, start, stop, table.address, len(tests))
    return (np.flatnonzero(np.unpackbits(mask, bitorder="little")) + (start & -64)).tolist()


@pytest.mark.parametrize("width", [1, 2, 4, 8])
@pytest.mark.parametrize("least", [-(2**32) - 50, -200, 0, 100, 2**31 - 100, 2**63 - 300])
@pytest.mark.parametrize("share_left", [0.05, 1])
def test_members_are_the_rows_whose_value_is_a_key(width, least, share_left):
    pick, span, limit = random.Random(least), 299, 1 << 8 * width - 1
    keys = {least, least + span, *pick.sample(range(least, least + span), 150)}
    bitmap = np.zeros(2 * (span // 64 + 1), np.uint64)
    bitmap[1::2] = 2**64 - 1  # The ranks.
    for offset in (key - least for key in keys):
        bitmap[offset // 64 * 2] |= np.uint64(1 << offset % 64)
    # Some differ from a key only beyond the 32 bits by which it is looked up.
    near = (least + pick.randint(-9, span + 9) + pick.choice([0, 0, 2**32]) for _ in range(ROWS))
    values = [(each + limit) % (2 * limit) - limit for each in near]
    is_left = [pick.random() < share_left for _ in range(1024)]
    column, table = Pinned(np.array(values, f"i{width}")), Pinned(bitmap)
    left = Pinned(np.packbits(is_left, bitorder="little"))
    tests = [
        (SelectionTest.BITS, left.address, 0, 0, 0, 0),
        (SelectionTest.MEMBER, column.address, width, least, span, table.address),
    ]
    expected = [row for row in range(70, ROWS) if is_left[row] and values[row] in keys]
    assert selected(tests, 70, ROWS) == expected
