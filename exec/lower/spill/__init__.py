"""Sorts, joins, groups and windows over more rows than memory holds.

Each first tries in memory. If that overflows, its input is computed again, cut into parts on disk,
and each part goes through the ordinary lowering.
"""
