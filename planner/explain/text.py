"""The text format. Lines of our own are indented, which is what tools that draw plans accept."""

from collections.abc import Iterable, Iterator, Mapping
from math import ceil

from .options import ExplainOptions
from .report import AppliedRule, ExplainReport
from .steps import ExplainNode, Value


def text_lines(report: ExplainReport) -> Iterator[str]:
    yield from _step(report.plan, report.options)
    if report.rewrites:
        yield f"  Rewrites: {report.rule_names}"
    if report.options.rewrites:
        for each in report.rewrites:
            yield from _indented(_applied(each, report.options), 2)
        for miss in report.misses:
            yield f"  Near Miss {miss.rule}: {miss.reason}"
    if verified := report.verification:
        culprit = f" (rule {verified.rule})" if verified.rule else ""
        yield f"  Verification: {verified.verdict}{culprit}: {verified.detail}"
    yield from _summary(report)


def _summary(report: ExplainReport) -> Iterator[str]:
    options = report.options
    if report.settings:
        yield "Settings: " + ", ".join(f"{k} = '{v}'" for k, v in report.settings.items())
    if options.summary:
        yield f"Planning Time: {report.planning_time:.3f} ms"
    if options.summary and (jit := report.compilation):
        yield from ("JIT:", f"  Functions: {jit.pipelines}")
        if jit.interpreted:
            yield f"  Interpreted: {', '.join(jit.interpreted)}"
        if options.timing:
            yield f"  Timing: Total {jit.milliseconds:.3f} ms"
    if serialized := report.serialized:
        time = f"time={serialized.milliseconds:.3f} ms  " if options.timing else ""
        size = ceil(serialized.size / 1024)
        yield f"Serialization: {time}output={size}kB  format={options.serialize}"
    if options.summary and report.execution_time is not None:
        yield f"Execution Time: {report.execution_time:.3f} ms"


def _applied(applied: AppliedRule, options: ExplainOptions) -> Iterator[str]:
    yield f"Rule {applied.rule}: {applied.detail}"
    plain = ExplainOptions(verbose=options.verbose, costs=False)
    for label, step in zip(("Before", "After"), applied.change or (), strict=False):
        yield f"  {label}:"
        yield from _indented(_step(step, plain), 4)


def _step(step: ExplainNode, options: ExplainOptions) -> Iterator[str]:
    yield _headline(step, options)
    if options.verbose and step.output:
        yield f"  Output: {', '.join(step.output)}"
    for key, value in step.details.items():
        yield from _indented(_detail(key, value), 2)
    for child in step.children:
        indent = 4 if child.subplan_name else 2
        if child.subplan_name:
            yield f"  {child.subplan_name}"
        lines = _step(child, options)
        yield f"{' ' * indent}->  {next(lines)}"
        yield from _indented(lines, indent + 4)


def _headline(step: ExplainNode, options: ExplainOptions) -> str:
    line = step.title or step.node_type
    if options.costs:
        ahead = step.forecast
        costs = f"{ahead.startup_cost:.2f}..{ahead.total_cost:.2f}"
        line += f"  (cost={costs} rows={ahead.rows:.0f} width={ahead.width})"
    if not options.analyze:
        return line
    actual = step.measurement
    if not actual.loops:
        return f"{line} (never executed)"
    time = f"time={actual.startup_time:.3f}..{actual.total_time:.3f} " if options.timing else ""
    return f"{line} (actual {time}rows={actual.rows:.2f} loops={actual.loops})"


def _detail(key: str, value: Value) -> Iterator[str]:
    match key, value:
        case "Rows Removed by Filter", 0:
            return
        case "Peak Memory Usage" | "Disk Usage", size:
            yield f"{key}: {size}kB"
        case "Grouping Sets", [*sets]:
            for each in sets:
                assert isinstance(each, Mapping)
                for kind, keys in each.items():
                    yield f"{kind.removesuffix('s')}: {_flat(keys) or '()'}"
        case _:
            yield f"{key}: {_flat(value)}"


def _flat(value: Value) -> str:
    match value:
        case [*items]:
            return ", ".join(map(_flat, items))
        case _:
            return str(value)


def _indented(lines: Iterable[str], width: int) -> Iterator[str]:
    return (" " * width + line for line in lines)
