import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.exec.session import cursor as cursors
from howdah.exec.session.cursor import ALL, Cursor
from howdah.planner.parse.syntax import FetchDirection


def numbered(sizes, pulled=None):
    start = 1
    for size in sizes:
        if pulled is not None:
            pulled.append(size)
        yield pa.record_batch({"n": pa.array(range(start, start + size), pa.int64())})
        start += size


def values(batches):
    return [n for batch in batches for n in batch["n"].to_pylist()]


def visited(position, total, direction, count):
    """The positions that a FETCH passes, by the manual's words."""
    if direction is FetchDirection.ABSOLUTE:
        return [count if count >= 0 else total + 1 + count]
    if direction is FetchDirection.RELATIVE or count == 0:
        return [position + count]
    step = 1 if (direction is FetchDirection.FORWARD) == (count > 0) else -1
    return [position + step * n for n in range(1, abs(count) + 1)]


@pytest.mark.parametrize("memory", [2**20, 0], ids=["in memory", "on disk"])
@given(
    st.lists(st.integers(0, 4), max_size=5),
    st.lists(st.tuples(st.sampled_from(FetchDirection), st.integers(-9, 9)), max_size=12),
)
def test_scrolling_is_the_same_however_the_rows_are_batched(memory, sizes, fetches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cursors, "_MEMORY_BYTES", memory)
        cursor, position, total = Cursor(numbered(sizes), scrollable=True), 0, sum(sizes)
        for direction, count in fetches:
            path = visited(position, total, direction, count)
            assert values(cursor.fetch(direction, count)) == [n for n in path if 1 <= n <= total]
            position = min(max(path[-1], 0), total + 1)
        cursor.close()


def test_no_more_is_pulled_than_is_asked_for():
    pulled = []
    cursor = Cursor(numbered([2, 2, 2], pulled))
    assert values(cursor.forward(4)) == [1, 2, 3, 4]
    assert pulled == [2, 2]


def test_a_forward_cursor_is_held_from_where_it_is():
    cursor = Cursor(numbered([2, 2, 2]))
    assert values(cursor.forward(3)) == [1, 2, 3]
    cursor.materialize()
    assert values(cursor.forward(ALL)) == [4, 5, 6]
