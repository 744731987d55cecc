"""Turns correlated subqueries and lateral joins into ordinary joins.

The method is Neumann and Kemper's, "Unnesting Arbitrary Queries", applied from the top down: once
a subquery is joined to its outer side, those nested in it are correlated to their own inputs only.
"""

from .operators import decorrelate

__all__ = ["decorrelate"]
