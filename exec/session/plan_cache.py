"""Remembers the plans of recent statements, for every session of an engine."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...planner.parse import parse
from ...planner.parse.syntax import Statement
from ...planner.plan.operators import Plan
from ...planner.validate import Constants, Validated, Variables
from ...values.errors import SqlError, SqlState
from ...values.types import Type

_CAPACITY = 512
_LONGEST_TEXT = 16_384
"""A longer text is most often a bulk INSERT, which is large to keep and never comes again."""
_LONGEST_SCRIPT = 2**25

PLANNING_SETTINGS = (
    "bytea_output",
    "datestyle",
    "extra_float_digits",
    "howdah.disabled_rules",
    "intervalstyle",
    "row_security",
    "search_path",
    "timezone",
)
"""Those on which the meaning of a name or a literal can depend."""


class PlanKey(NamedTuple):
    """Everything that a plan's correctness rests on."""

    text: str
    parameter_types: tuple[Type | None, ...]
    type_homes: tuple[int | None, ...]
    """They tell a domain from its base type, and one table's rows from another's."""
    catalog_version: int
    authority: tuple[int, int]
    """The role, and the version of the catalog that says which schemas it may use."""
    database_oid: int
    temporary_schema_oid: int | None
    settings: tuple[str, ...]
    fixed: Constants
    """The literals that were read when the statement was prepared."""
    variables: Variables | None


@dataclass(slots=True)
class Planned:
    validated: Validated
    optimized: tuple[Plan, tuple[int, ...]] | None = None
    """From its first run: the plan, and the rough table sizes that its joins were ordered by."""
    has_indexes: bool | None = None


class PlanCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[PlanKey, Planned] = OrderedDict()

    def get(self, key: PlanKey) -> Planned | None:
        with self._lock:
            if (planned := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return planned

    def put(self, key: PlanKey, planned: Planned) -> None:
        if planned.validated.cacheable and len(key.text) <= _LONGEST_TEXT:
            with self._lock:
                self._entries[key] = planned
                if len(self._entries) > _CAPACITY:
                    self._entries.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


def parse_script(sql: str) -> tuple[Statement, ...]:
    if len(sql) > _LONGEST_SCRIPT:
        message = f"the statement has more than {_LONGEST_SCRIPT} characters"
        hint = "Load rows with COPY, and pass long values as parameters."
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message, hint=hint)
    return _parse_cached(sql) if len(sql) <= _LONGEST_TEXT else tuple(parse(sql))


@lru_cache(_CAPACITY)
def _parse_cached(sql: str) -> tuple[Statement, ...]:
    return tuple(parse(sql))
