"""Ways to make the executor take, on a few rows, the paths that it keeps for other data."""

from howdah.exec.lower import pipeline
from howdah.exec.lower.morsels import feed, index, keysets
from howdah.exec.lower.relational import compact, groups, handover, rows, scans, top, windows
from howdah.exec.lower.spill import buckets, sorting
from howdah.storage.memory import Budget


def as_if_large(monkeypatch):
    monkeypatch.setattr(pipeline, "FEW_ROWS", 0)
    monkeypatch.setattr(scans, "COMPACT_FROM", 1)
    monkeypatch.setattr(compact, "FEWEST_REPEATS", 1)
    monkeypatch.setattr(groups, "PACK_FROM", 1)


def in_many_morsels(monkeypatch):
    """Rows then come in no fixed order."""
    as_if_large(monkeypatch)
    monkeypatch.setattr(feed, "MORSEL_ROWS", 23)
    monkeypatch.setattr(compact, "BATCH_ROWS", 0)
    monkeypatch.setattr(handover, "BATCH_ROWS", 19)
    monkeypatch.setattr(index, "_PAIRS_AT_ONCE", 200)
    monkeypatch.setattr(keysets, "_SMALL_TABLE", 4)
    monkeypatch.setattr(top, "_FEWEST_DROPPED", 1)


def with_little_memory(monkeypatch):
    """Whatever can spill does."""
    as_if_large(monkeypatch)
    monkeypatch.setattr(Budget, "operator", 900)
    monkeypatch.setattr(buckets, "_BUCKETS", 4)
    monkeypatch.setattr(sorting, "_STRETCHES_PER_RUN", 3)


def without_morsels(monkeypatch):
    """DataFusion runs every filter, join, aggregate and window."""
    monkeypatch.setattr(rows.Rows, "feed", None)
    monkeypatch.setattr(windows, "is_spanned", lambda *_: False)
