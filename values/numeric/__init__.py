"""Numeric: exact decimals of any size, each with its own display scale."""

from .arithmetic import add, divide, multiply, subtract
from .scale import (
    EXACT,
    INFINITY,
    NAN,
    ONE,
    ZERO,
    checked_modifier,
    fit_numeric,
    normal,
    numeric_modifier,
    precision_and_scale,
    round_to,
    scale_of,
)
from .text import parse_numeric, render_numeric

__all__ = [
    "EXACT",
    "INFINITY",
    "NAN",
    "ONE",
    "ZERO",
    "add",
    "checked_modifier",
    "divide",
    "fit_numeric",
    "multiply",
    "normal",
    "numeric_modifier",
    "parse_numeric",
    "precision_and_scale",
    "render_numeric",
    "round_to",
    "scale_of",
    "subtract",
]
