"""Answers an aggregate of tables from the groups that an incremental view keeps of them."""

from __future__ import annotations

from dataclasses import replace

from ...catalog.reader import KeptView
from ...values.errors import SqlError
from ..facts import Facts
from ..plan.operators import Aggregate, Plan, Scan
from ..plan.properties import (
    calls_routine,
    free_columns,
    is_volatile,
)
from ..plan.tree import descendants
from ..rules.declare import Miss, Rewritten, rule
from .definition import Layer, definition_of, scans_of
from .eligibility import settings_read
from .matching import AggregateBlock, MismatchError, answer


@rule(Aggregate)
def answer_from_views(node: Aggregate, facts: Facts) -> Rewritten | Miss | None:
    """Group the rows of an incremental view, in place of those of its tables.

    The query has the view's tables and all of its conditions, so each row that it reads is in one
    of the view's groups. All else that it asks of those rows follows from that group's keys, or
    is an aggregate that can be put together from the groups'.
    """
    oids = {each.relation.oid for each in descendants(node.input, Plan) if isinstance(each, Scan)}
    views = facts.catalog.views_on(oids)
    if not views or is_volatile(node) or calls_routine(node) or free_columns(node):
        return None
    query = AggregateBlock.of(node, facts)
    answers: list[tuple[int, Rewritten]] = []
    reasons: list[str] = []
    for kept, obstacle in views:
        for layer in _layers(kept, oids, facts):
            try:
                if obstacle:
                    raise MismatchError(obstacle)
                plan = _answer(query, kept, layer, facts)
                size = facts.catalog.statistics(layer.table.oid).row_count
                answers.append((size, Rewritten(plan, f"reads the view {kept.view.name}")))
            except MismatchError as mismatch:
                reasons.append(f"{kept.view.name}: {mismatch}")
    if answers:
        return min(answers, key=lambda each: each[0])[1]
    return Miss("; ".join(reasons)) if reasons else None


def _layers(kept: KeptView, oids: set[int], facts: Facts) -> list[Layer]:
    try:
        layers = definition_of(kept, facts.catalog).layers
    except SqlError:
        return []
    return [each for each in layers if each.states and each.reads <= oids and each.reads]


def _answer(query: AggregateBlock, kept: KeptView, layer: Layer, facts: Facts) -> Plan:
    fixed, statistics = dict(kept.view.fixed_settings or ()), facts.catalog.statistics
    plan = answer(query, layer, kept.view.name, facts)
    for name in settings_read(_asked(layer)):
        if facts.environment.settings[name] != fixed[name]:
            raise MismatchError(f"it was created with {name} = {fixed[name]}")
    tables = map(scans_of, (layer.plan, *descendants(layer.plan, Plan)))
    largest = max(sum(statistics(it.relation.oid).row_count for it in each) for each in tables)
    if statistics(layer.table.oid).row_count >= largest:
        raise MismatchError("it is no smaller than its tables")
    return plan


def _asked(layer: Layer) -> Plan:
    assert layer.states is not None
    node, asked = layer.states.node, layer.states.asked
    return replace(node, calls=tuple(each for each in node.calls if each.column in asked))
