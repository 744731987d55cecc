"""Decorrelation and join order as rules, so that the driver runs and checks them like the rest."""

from ..decorrelate import decorrelate
from ..facts import Facts
from ..joins import order_joins
from ..plan.expressions import Subquery
from ..plan.operators import Join, Plan
from ..plan.properties import node_kinds
from .declare import rule


@rule(Plan, essential=True)
def decorrelate_subqueries(plan: Plan, facts: Facts) -> Plan | None:
    """Turn correlated subqueries and lateral joins into ordinary joins."""
    return None if node_kinds(plan).isdisjoint([Subquery, Join]) else decorrelate(plan)


@rule(Plan, essential=True)
def choose_join_order(plan: Plan, facts: Facts) -> Plan | None:
    """Order joins by their estimated cost."""
    return order_joins(plan, facts.catalog) if Join in node_kinds(plan) else None
