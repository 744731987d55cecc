"""The optimizer: its passes in order, and the public list of its rules."""

import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ..catalog.reader import CatalogReader, Extension
from ..values.environment import Environment
from ..values.errors import SqlError, SqlState
from .constant_errors import raise_constant_errors
from .facts import Facts
from .plan.operators import Plan
from .rules import declared_rules
from .rules.bind_laterals_first import bind_laterals_first
from .rules.declare import Rule
from .rules.derive_table_filters import derive_table_filters
from .rules.driver import Once, Optimized, Pass, Repeat, Whole, run_passes
from .rules.drop_barriers import drop_barriers
from .rules.drop_constant_sort_keys import drop_constant_sort_keys
from .rules.drop_dependent_group_keys import drop_dependent_group_keys
from .rules.drop_known_conditions import drop_known_conditions
from .rules.drop_needless_distinct import drop_needless_distinct
from .rules.drop_unused_joins import drop_unused_joins
from .rules.drop_unused_sorts import drop_unused_sorts
from .rules.factor_conditions import factor_conditions
from .rules.filter_shared_ctes import filter_shared_ctes
from .rules.find_anti_joins import find_anti_joins
from .rules.find_semi_joins import find_semi_joins
from .rules.flatten_unions import flatten_unions
from .rules.fold_constants import fold_constants
from .rules.hash_alternatives import hash_alternatives
from .rules.infer_predicates import infer_predicates
from .rules.inline_ctes import inline_ctes
from .rules.inline_functions import inline_functions
from .rules.isolate_routine_calls import isolate_routine_calls
from .rules.join_as_of import join_as_of
from .rules.keep_lateral_calls import keep_lateral_calls, keep_subquery_calls
from .rules.lift_projections import lift_projections
from .rules.limit_partitions import limit_partitions
from .rules.merge_projections import merge_projections
from .rules.merge_windows import merge_windows
from .rules.place_join_conditions import place_join_conditions
from .rules.plan_rechecks import plan_rechecks
from .rules.planning import choose_join_order, decorrelate_subqueries
from .rules.propagate_nulls import propagate_nulls
from .rules.prune_columns import narrow_rows, prune_columns
from .rules.prune_empty_plans import prune_empty_plans
from .rules.prune_partitions import prune_partitions
from .rules.pull_up_cte_constants import pull_up_cte_constants
from .rules.pull_up_group_constants import pull_up_group_constants
from .rules.pull_up_union_constants import pull_up_union_constants
from .rules.push_filters import push_filters
from .rules.push_limits import push_limits
from .rules.read_json_paths import read_json_paths
from .rules.reduce_outer_joins import reduce_outer_joins
from .rules.scan_ctid_ranges import scan_ctid_ranges
from .rules.search_arrays import search_arrays
from .rules.search_ranges import search_ranges
from .rules.share_equal_expressions import share_equal_expressions
from .rules.share_in_filters import share_in_filters
from .rules.share_shifted_sums import share_shifted_sums
from .rules.share_subqueries import share_groupings, share_subqueries
from .rules.share_window_sorts import share_window_sorts
from .rules.simplify_conditions import simplify_conditions
from .rules.take_null_for_false import take_null_for_false
from .rules.unnest_path_results import unnest_path_results
from .rules.unwrap_casts import unwrap_casts
from .rules.use_indexes import use_indexes
from .rules.write_row_by_row import write_row_by_row
from .views.answer_from_views import answer_from_views

# Where several rules apply to a node, the first goes first.
REWRITE = Repeat(
    (
        propagate_nulls,
        fold_constants,
        simplify_conditions,
        unwrap_casts,
        unnest_path_results,
        scan_ctid_ranges,
        search_arrays,
        factor_conditions,
        inline_ctes,
        pull_up_cte_constants,
        prune_empty_plans,
        flatten_unions,
        take_null_for_false,
        push_filters,
        prune_partitions,
        place_join_conditions,
        bind_laterals_first,
        merge_projections,
        lift_projections,
        reduce_outer_joins,
        find_anti_joins,
        drop_constant_sort_keys,
        drop_known_conditions,
        push_limits,
        merge_windows,
        share_equal_expressions,
        pull_up_union_constants,
        pull_up_group_constants,
        drop_needless_distinct,
        drop_unused_sorts,
    )
)

REGISTERED = "python"
"""A rule from the program around the server is named `python.its_name`."""
_DECORRELATE = Whole((decorrelate_subqueries,))

_LISTED_PASSES: tuple[Pass, ...] = (
    Repeat((inline_functions,)),
    Repeat((inline_ctes,), parents_too=True),
    Once((keep_lateral_calls,)),
    Whole((prune_columns,)),
    Once((keep_subquery_calls,)),
    # It needs the joins as they were written, and must carry no column that nothing reads.
    Whole((plan_rechecks,)),
    # A view's query is kept as it was written, and so is compared with one that still is.
    Once((answer_from_views,)),
    REWRITE,
    _DECORRELATE,
    REWRITE,
    # These add conditions, and would add them again each time the last ones had moved on.
    Once((derive_table_filters, infer_predicates)),
    Whole((drop_unused_joins,)),
    REWRITE,
    Once((filter_shared_ctes,)),
    REWRITE,
    Whole((choose_join_order,)),
    Once((share_in_filters,)),
    # From here on no condition may move down.
    Repeat((drop_barriers,)),
    Whole((narrow_rows,)),
    # These come late, so that filters and the order of joins meet plain joins and group keys.
    Whole((find_semi_joins,)),
    Once((drop_dependent_group_keys, share_shifted_sums)),
    # From here on no window may move or go, and no subquery may be copied.
    Once((share_window_sorts,)),
    # These say how an operator may do its work, for exactly the inputs and readers that it has.
    Once((limit_partitions,)),
    Once((join_as_of,)),
    Once((hash_alternatives,)),
    Once((search_ranges,)),
    Once((use_indexes,)),
    Whole((share_subqueries, share_groupings)),
    Whole((read_json_paths,)),
    Whole((isolate_routine_calls, write_row_by_row)),
)

# A rule that no pass above names goes last in REWRITE, so one file is enough to add it.
_LISTED = {each for step in _LISTED_PASSES for each in step.rules}
_FULL_REWRITE = Repeat((*REWRITE.rules, *(it for it in declared_rules() if it not in _LISTED)))
PASSES = tuple(_FULL_REWRITE if each is REWRITE else each for each in _LISTED_PASSES)

# A rule that works in two passes has one name, and is described by its first part.
_RULES = {each.name: each for step in reversed(PASSES) for each in step.rules}
_SWITCHABLE = frozenset(name for name, each in _RULES.items() if not each.essential)
_ESSENTIAL = frozenset(_RULES) - _SWITCHABLE
_fired = Counter[str]()
_fired_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class RuleSummary:
    name: str
    description: str
    essential: bool
    fired: int
    """How many plans it has changed since the server started."""


def optimize(
    plan: Plan,
    catalog: CatalogReader,
    environment: Environment,
    disabled: Collection[str] = (),
    *,
    trace: bool = False,
) -> Optimized:
    """A faster plan with the same output, and of the rules that fired, those that can be disabled.

    `trace` keeps the plans before and after each rewrite.
    """
    off = _SWITCHABLE if "all" in disabled else frozenset(disabled)
    added = () if off >= _SWITCHABLE else _registered(catalog.extensions)
    facts = Facts(catalog, environment)
    _raise_constant_errors(plan, facts)
    optimized = run_passes(_passes(added), plan, facts, off, trace)
    with _fired_lock:
        _fired.update(optimized.fired)
    return replace(optimized, fired=optimized.fired - _ESSENTIAL)


def _raise_constant_errors(plan: Plan, facts: Facts) -> None:
    try:
        raise_constant_errors(plan, facts.environment)
    except SqlError:
        # It does not count in a column that nothing reads. Errors are rare, so prune only now.
        pruned = run_passes([Whole((prune_columns,))], plan, facts, frozenset()).plan
        raise_constant_errors(pruned, facts.environment)


def _registered(extensions: Sequence[Extension]) -> tuple[Rule, ...]:
    return tuple(each for each in extensions if isinstance(each, Rule))


def _passes(added: tuple[Rule, ...]) -> Sequence[Pass]:
    return _passes_with(added) if added else PASSES


@lru_cache(maxsize=16)
def _passes_with(added: tuple[Rule, ...]) -> Sequence[Pass]:
    at = PASSES.index(_DECORRELATE)
    return (*PASSES[:at], Repeat(added), _FULL_REWRITE, *PASSES[at:])


def disabled_rules(setting: str) -> frozenset[str]:
    """The rules that a value of `howdah.disabled_rules` switches off."""
    names = {each.strip().lower() for each in setting.split(",")} - {""}
    built_in = {each for each in names if not each.startswith(f"{REGISTERED}.")}
    if name := min(built_in - _SWITCHABLE - {"all"}, default=None):
        essential = f'Queries need "{name}" to finish.'
        raise SqlError(
            SqlState.INVALID_PARAMETER_VALUE,
            f'invalid value for parameter "howdah.disabled_rules": "{setting}"',
            detail=essential if name in _RULES else f'There is no rule "{name}".',
            hint="The view howdah_rules lists the rules.",
        )
    return _SWITCHABLE if "all" in names else frozenset(names)


def rule_summaries(extensions: Sequence[Extension] = ()) -> list[RuleSummary]:
    rules = _RULES | {each.name: each for each in _registered(extensions)}
    with _fired_lock:
        return [
            RuleSummary(name, each.description, each.essential, _fired[name])
            for name, each in sorted(rules.items())
        ]
