"""Estimates of rows, and the join order that they suggest."""

from .reorder import order_joins

__all__ = ["order_joins"]
