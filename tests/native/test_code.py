"""The emitter, tasks and checked mode, with no SQL in between."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howdah.native import sorting
from howdah.native.code import Code
from howdah.native.memory import Account, Limits, OutOfMemoryError, Pinned, SpillLimitError
from howdah.native.registers import Bounds, Int
from howdah.native.routines import routine
from howdah.native.strings import Text
from howdah.native.tasks import task_for


def run(body, *words, check=lambda: None):
    account = Account(Limits(1 << 26, 1 << 26))
    try:
        with task_for(account, check) as task:
            return body.run(task, *words)
    finally:
        account.close()


@routine
def floor_and_rest(code: Code, number: Int, divisor: Int) -> Int:
    positive = divisor.assume(1, 1000)
    return number // positive * 1000 + number % positive


@settings(deadline=None)
@given(st.integers(-(10**12), 10**12), st.integers(1, 1000))
def test_division_rounds_down_as_in_python(number, divisor):
    assert run(floor_and_rest, number, divisor) == number // divisor * 1000 + number % divisor


@given(st.lists(st.integers(-(2**40), 2**40), min_size=4, max_size=4), st.data())
def test_bounds_hold_every_result(ends, data):
    code = Code()
    first, second = Bounds(*sorted(ends[:2])), Bounds(*sorted(ends[2:]))
    a, b = (code.frame_word(0).assume(*each) for each in (first, second))
    x, y = (data.draw(st.integers(*each)) for each in (first, second))
    for result, value in [
        (a + b, x + y),
        (a - b, x - y),
        (a.exactly("*", b)[0], x * y),
        (a & b, x & y),
        (a ^ b, x ^ y),
        (a >> 3, x >> 3),
        (a // 7, x // 7),
        (a % 7, x % 7),
        (a.min(b), min(x, y)),
        (abs(a), abs(x)),
    ]:
        assert result.bounds.low <= value <= result.bounds.high


def test_a_register_refuses_a_python_if():
    with pytest.raises(TypeError, match=r"code\.when"):
        bool(Code().frame_word(0) > 0)


@routine
def peek(code: Code, address: Int) -> Int:
    return address.load()


def test_checked_mode_names_the_line_of_a_stray_load():
    buffer = Pinned(np.arange(4))
    assert run(peek, buffer.address + 24) == 3
    with pytest.raises(AssertionError, match=r"in no buffer: .*test_code, line \d+"):
        run(peek, 8)


@routine
def spin(code: Code, unused: Int) -> Int:
    with code.loop():
        code.poll()
    return unused


def test_an_endless_loop_can_be_stopped():
    answers = iter([None, None])
    with pytest.raises(StopIteration):
        run(spin, 0, check=lambda: next(answers))


@routine
def sort_texts(code: Code, entries: Int, count: Int, descending: Int) -> Int:
    def text(record):
        return Text(record + 1, record.load(1))

    rising, falling = (sorting.define_filler(code, [sorting.Level(text, it)]) for it in (0, 1))
    fill = (descending != 0).pick(falling, rising)
    sorting.sort(entries, entries + count * sorting.ENTRY, count, fill, count)
    return count


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text("\0ab", max_size=30).map(str.encode), max_size=120), st.booleans())
def test_the_sort_is_stable_and_finds_where_keys_change(texts, descending):
    data = Pinned(b"".join(bytes([len(each)]) + each.ljust(31) for each in texts) + bytes(64))
    entries = np.zeros((2 * len(texts) + 8, 2), np.int64)
    entries[: len(texts), 1] = data.address + 32 * np.arange(len(texts))
    pinned = Pinned(entries.reshape(-1), is_padded=True)
    run(sort_texts, pinned.address, len(texts), descending)
    expected = sorted(range(len(texts)), key=texts.__getitem__, reverse=descending)
    assert ((entries[: len(texts), 1] - data.address) // 32).tolist() == expected
    repeats = [texts[a] == texts[b] for a, b in pairwise(expected)]
    assert (entries[1 : len(texts), 0] == sorting.NO_CHANGE).tolist() == repeats


def test_a_cancel_ends_the_writing_of_a_large_block(tmp_path):
    checks = iter(range(3))
    account = Account(Limits(1 << 20, 1 << 30, tmp_path, check=checks.__next__))
    with pytest.raises(StopIteration):
        account.allocate(64 << 20)
    account.close()


def test_blocks_beyond_the_share_spill_and_keep_their_content(tmp_path):
    account = Account(Limits(1 << 20, 1 << 30, tmp_path, lambda: 12 << 20))
    blocks = [account.allocate(700_000) for _ in range(8)]
    for number, block in enumerate(blocks):
        block.array()[:] = number
    account.evict()
    assert [set(each.array().tolist()) for each in blocks] == [{number} for number in range(8)]
    assert account.used <= 1 << 20 < account.spilled
    with pytest.raises(SpillLimitError):
        account.allocate(8 << 20)
    with pytest.raises(OutOfMemoryError):
        account.allocate(64 << 20, spills=False)
    account.close()
    assert account.used == 0
