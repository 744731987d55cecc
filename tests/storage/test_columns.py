"""Hashes, sketches, statistics, keys and the cache."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howdah.catalog.objects import ROW_ID, Attribute
from howdah.storage import keys
from howdah.storage.arrays import CHUNK_ROWS, concatenate, take
from howdah.storage.cache import Cache
from howdah.storage.hashing import hash_chunk
from howdah.storage.segment import MemorySegment
from howdah.storage.summary import Summary
from howdah.values import types as t
from howdah.values.codecs import codec
from howdah.values.datum import DATE_INFINITY, TIMESTAMP_INFINITY, Array, Interval
from tests.storage import ledger

D = Decimal


@settings(max_examples=50, deadline=None)
@given(st.lists(st.binary(max_size=30), min_size=1))
def test_a_hash_depends_on_the_value_and_not_on_its_neighbours(values):
    column = pa.array([b"before", *values], pa.binary()).slice(1)
    alone = [hash_chunk(pa.array([each], pa.binary()))[0] for each in values]
    assert hash_chunk(column).tolist() == alone
    assert hash_chunk(pa.concat_arrays([column] * 33)).tolist() == alone * 33
    assert len(set(alone)) == len(set(values))


@pytest.mark.parametrize("count", [1, 25, 3000, 15_000, 200_000])
def test_distinct_counts_hold_across_overlapping_segments(count):
    texts = pa.array(np.arange(count)).cast(pa.string())
    parts = [texts[: count * 3 // 4], texts[count // 4 :], texts]
    merged = Summary.merged([Summary.of(each, t.TEXT) for each in parts], t.TEXT)
    assert merged.statistics(count * 3).distinct_count == pytest.approx(count, rel=0.05)


@pytest.mark.parametrize(
    ("type", "values", "bounds"),
    [
        (t.INT4, [5, None, -7], (-7, 5)),
        (t.BOOL, [True, False], (False, True)),
        (t.TEXT, ["é", "z", ""], ("", "é")),
        (t.TEXT, ["x" * 1000, "a"], (None, None)),
        (t.UUID, [bytes(16), b"\xff" * 16], (bytes(16), b"\xff" * 16)),
        (t.DATE, [DATE_INFINITY, -800_000], (-800_000, DATE_INFINITY)),
        (t.TIME, [86_400_000_000, 0], (0, 86_400_000_000)),
        (t.TIMESTAMPTZ, [-TIMESTAMP_INFINITY, 1], (-TIMESTAMP_INFINITY, 1)),
        (t.FLOAT8, [1.5, float("inf")], (None, None)),
        (t.NUMERIC, [D("1.50"), None, D("-2.25")], (D("-2.25"), D("1.5"))),
        (t.NUMERIC, [D("1.5"), None, D("2.250")], (D("1.5"), D("2.25"))),
        (t.NUMERIC, [D("9" * 37), D(-1)], (D(-1), D("9" * 37))),
        (t.NUMERIC, [D("Infinity"), D(1)], (None, None)),
        (t.INTERVAL, [Interval(1, 2, 3), None], (None, None)),
        (t.array_of(t.INT4), [Array.of((1, None)), Array()], (None, None)),
        (t.INT8, [None, None], (None, None)),
    ],
)
def test_values_and_their_bounds_come_back_from_the_log_and_from_a_file(
    store, type, values, bounds
):
    table = ledger.create(store, columns=(Attribute(1, "value", type),))
    transaction = ledger.begin(store)
    ids = pa.array(store.new_row_ids(len(values)))
    transaction.rows.add(table, {ROW_ID: ids, 1: codec(type).to_column(values)})
    transaction.commit()
    for _ in ("log", "file"):
        snapshot = ledger.begin(store).snapshot
        (piece,) = snapshot.pieces(table)
        read = codec(type).from_column(concatenate(piece.read([1]), type))
        assert repr(read) == repr(values)
        statistics = piece.statistics.columns[1]
        assert (statistics.minimum, statistics.maximum) == bounds
        assert statistics.null_count == values.count(None)
        found = snapshot.lookup(table, [1], values[:1])
        assert sum(each.statistics.row_count for each in found) == (values[0] is not None)
        store.vacuum(table.oid)


def test_keys_are_told_apart_even_if_every_hash_collides(monkeypatch):
    monkeypatch.setattr(keys, "hash_chunk", lambda chunk: np.zeros(len(chunk), np.uint64))
    definition = keys.KeyDefinition((Attribute(1, "k", t.TEXT),))
    column = pa.array(["a", "b", None, "a", "c", "b", None])
    stored = definition.keys([column], 7)
    assert stored.rows[stored.repeated()].tolist() == [3, 5]
    segment = MemorySegment({ROW_ID: pa.array(range(7)), 1: column})
    which, positions = segment.find(definition, definition.keys([pa.array(["x", "b"])], 2))
    assert (which.tolist(), sorted(positions)) == ([1, 1], [1, 5])


def test_columns_are_cut_into_even_chunks_and_taken_from_in_any_order():
    pieces = [pa.array(range(10)), pa.array(range(10, 20)), pa.array(range(20, 150_000))]
    column = concatenate(pieces, t.INT8)
    assert max(map(len, column.chunks)) == CHUNK_ROWS
    positions = [149_999, 3, 70_000, 3, 20]
    assert take(column, np.array(positions)).to_pylist() == positions


def test_the_cache_evicts_the_least_recently_used_and_forgets_removed_files():
    cache = Cache(2000)
    for file in "abac":
        if cache.get(file, 1) is None:
            cache.put(file, 1, file, 1000)
    assert [cache.get(file, 1) for file in "abc"] == ["a", None, "c"]
    cache.forget("a")
    cache.put("huge", 1, "huge", 2001)
    assert (cache.used, cache.get("c", 1)) == (1000, "c")


@pytest.mark.parametrize("count", [50, 3000])
def test_indexes_join_in_every_pair_of_equal_codes(count):
    ours, theirs = np.random.default_rng(0).integers(-count, count, (2, count))
    index, wanted = (keys.KeyIndex.of(each, np.arange(count)) for each in (ours, theirs))
    expected = zip(*np.equal.outer(theirs, ours).nonzero(), strict=True)
    assert sorted(zip(*index.join(wanted), strict=True)) == list(expected)
