"""Ways to make the executor take, on a few rows, the paths that it keeps for other data.

Each maps the dotted names of constants to values.
"""

_OPERATORS = "howdah.exec.operators"

INTERPRETED = {f"{_OPERATORS}.execution.FEW_ROWS": 10**9}

COMPILED = {f"{_OPERATORS}.execution.FEW_ROWS": 0}

IN_MANY_MORSELS = {
    **COMPILED,
    f"{_OPERATORS}.encodings.RECAST_FROM": 1,
    f"{_OPERATORS}.encodings._ROWS_PER_CODE": 1,
    f"{_OPERATORS}.pipeline._LEAST_MORSEL_ROWS": 3,
    f"{_OPERATORS}.pipeline._LEAST_MORSEL_SECONDS": 0,
    f"{_OPERATORS}.records._PARTITIONED_FROM": 4,
    f"{_OPERATORS}.selection.ZONE_ROWS": 4,
    f"{_OPERATORS}.sort._SPLIT_FROM": 4,
    f"{_OPERATORS}.hash_join._CACHED_BYTES": 0,
    f"{_OPERATORS}.hash_join._SHORT_CHAIN": 1,
    f"{_OPERATORS}.hash_aggregate._CACHED_GROUPS": 2,
    "howdah.native.group_tables._FIRST_SLOTS": 4,
}
"""Groups and windows then come in no fixed order."""

SPILLING = {
    **IN_MANY_MORSELS,
    "howdah.native.memory._ALWAYS_ALLOWED": 1 << 30,
    "howdah.storage.memory.Budget.statement": 1 << 12,
    "howdah.storage.memory.Budget.operator": 900,
}
"""Whatever can spill does."""


def enter(mode, monkeypatch):
    for name, value in mode.items():
        monkeypatch.setattr(name, value)
