"""Numeric: exact decimals of any size, each with its own display scale."""

from .scale import numeric_modifier, precision_and_scale

__all__ = ["numeric_modifier", "precision_and_scale"]
