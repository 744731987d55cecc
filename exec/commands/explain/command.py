"""The EXPLAIN statement."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import pyarrow as pa

from ....catalog.columns import ResultColumn
from ....catalog.reader import CatalogReader
from ....planner.explain.describe import describe
from ....planner.explain.formats import render
from ....planner.explain.options import ExplainFormat, ExplainOptions, read_options
from ....planner.explain.report import AppliedRule, ExplainReport
from ....planner.optimizer import disabled_rules, optimize
from ....planner.parse import syntax as s
from ....planner.rules.driver import Rewrite
from ....values.types import JSON, TEXT, XML
from ..authorization import authorize
from ..context import QueryContext
from ..results import RowStream, stream
from .analyze import Analysis
from .subject import subject_of
from .verify import verify

_COLUMN_TYPES = {
    ExplainFormat.TEXT: TEXT,
    ExplainFormat.JSON: JSON,
    ExplainFormat.XML: XML,
    ExplainFormat.YAML: TEXT,
}
_PLANNING_SETTINGS = ("howdah.disabled_rules", "search_path")


def explain_columns(statement: s.Explain) -> tuple[ResultColumn, ...]:
    return (ResultColumn("QUERY PLAN", _COLUMN_TYPES[read_options(statement.options).format]),)


def explain(statement: s.Explain, context: QueryContext) -> RowStream:
    lines = render(_report(statement.statement, read_options(statement.options), context))
    batch = cast(Any, pa).record_batch([pa.array(lines, pa.string())], ["QUERY PLAN"])
    return RowStream(explain_columns(statement), stream([batch]), "EXPLAIN", counted=False)


def _report(
    statement: s.Explainable, options: ExplainOptions, context: QueryContext
) -> ExplainReport:
    started = time.perf_counter()
    subject = subject_of(statement, options, context)
    context, catalog = subject.context, subject.context.catalog
    authorize(subject.validated.accesses, context)
    disabled = disabled_rules(context.settings["howdah.disabled_rules"])
    optimized = optimize(subject.validated.plan, catalog, context, disabled, trace=options.rewrites)
    planning_time = (time.perf_counter() - started) * 1000

    verification = verify(subject, optimized, disabled) if options.verify else None
    analysis = Analysis(options, context)
    if options.analyze:
        analysis.run(subject, optimized.plan)
    changed = context.settings.changed
    return ExplainReport(
        options,
        analysis.steps(optimized.plan),
        planning_time,
        _applied(optimized.rewrites, catalog, options),
        optimized.misses,
        {
            name: changed[name]
            for name in _PLANNING_SETTINGS
            if options.settings and name in changed
        },
        verification,
        analysis.serialized,
        analysis.compilation,
        analysis.milliseconds,
    )


def _applied(
    rewrites: Iterable[Rewrite], catalog: CatalogReader, options: ExplainOptions
) -> tuple[AppliedRule, ...]:
    unmeasured = replace(options, analyze=False)

    def applied(rewrite: Rewrite) -> AppliedRule:
        if rewrite.before is None or rewrite.after is None:
            return AppliedRule(rewrite.rule, rewrite.detail)
        before, after = (describe(p, catalog, unmeasured) for p in (rewrite.before, rewrite.after))
        return AppliedRule(rewrite.rule, rewrite.detail, (before, after))

    return tuple(map(applied, rewrites))
