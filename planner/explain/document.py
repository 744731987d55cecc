"""A report as nested keys and values, which JSON, XML and YAML each spell in their own way."""

from math import ceil

from .options import ExplainOptions
from .report import AppliedRule, ExplainReport
from .steps import ExplainNode, Group, Value, fixed


def document(report: ExplainReport) -> Group:
    options = report.options
    root = _step(report.plan, options)
    if report.rewrites:
        # Tools list the keys of a node that they do not know, but not those beside the plan.
        below = {key: root.pop(key) for key in ["Plans"] if key in root}
        root |= {"Rewrites": report.rule_names, **below}
    group: dict[str, Value] = {
        "Plan": root,
        "Rewrites": [_applied(each, options) for each in report.rewrites],
    }
    if options.rewrites:
        group["Near Misses"] = [{"Rule": m.rule, "Reason": m.reason} for m in report.misses]
    if verified := report.verification:
        culprit = {"Rule": verified.rule} if verified.rule else {}
        group["Verification"] = {"Result": verified.verdict, **culprit, "Detail": verified.detail}
    return group | _summary(report)


def _summary(report: ExplainReport) -> dict[str, Value]:
    options = report.options
    group: dict[str, Value] = {}
    if options.settings:
        group["Settings"] = report.settings
    if options.summary:
        group["Planning Time"] = fixed(report.planning_time, 3)
    if options.analyze:
        group["Triggers"] = []
    if options.summary and (jit := report.compilation):
        time = {"Timing": {"Total": fixed(jit.milliseconds, 3)}} if options.timing else {}
        interpreted = {"Interpreted": jit.interpreted} if jit.interpreted else {}
        group["JIT"] = {"Functions": jit.pipelines, **interpreted, **time}
    if serialized := report.serialized:
        time = {"Time": fixed(serialized.milliseconds, 3)} if options.timing else {}
        size = ceil(serialized.size / 1024)
        group["Serialization"] = {**time, "Output Volume": size, "Format": str(options.serialize)}
    if options.summary and report.execution_time is not None:
        group["Execution Time"] = fixed(report.execution_time, 3)
    return group


def _applied(applied: AppliedRule, options: ExplainOptions) -> Group:
    plain = ExplainOptions(verbose=options.verbose, costs=False)
    change = zip(("Before", "After"), applied.change or (), strict=False)
    plans = {label: _step(step, plain) for label, step in change}
    return {"Rule": applied.rule, "Detail": applied.detail, **plans}


def _step(step: ExplainNode, options: ExplainOptions) -> dict[str, Value]:
    group: dict[str, Value] = {"Node Type": step.node_type}
    if step.relationship:
        group["Parent Relationship"] = step.relationship
    if step.subplan_name:
        group["Subplan Name"] = step.subplan_name
    group |= {"Parallel Aware": False, "Async Capable": False, **step.identity}
    if options.costs:
        group["Startup Cost"] = fixed(step.forecast.startup_cost, 2)
        group["Total Cost"] = fixed(step.forecast.total_cost, 2)
        group["Plan Rows"] = round(step.forecast.rows)
        group["Plan Width"] = step.forecast.width
    if options.timing:
        group["Actual Startup Time"] = fixed(step.measurement.startup_time, 3)
        group["Actual Total Time"] = fixed(step.measurement.total_time, 3)
    if options.analyze:
        group["Actual Rows"] = fixed(step.measurement.rows, 2)
        group["Actual Loops"] = step.measurement.loops
    group["Disabled"] = False
    if options.verbose and step.output:
        group["Output"] = step.output
    group |= step.details
    if step.children:
        group["Plans"] = [_step(each, options) for each in step.children]
    return group
