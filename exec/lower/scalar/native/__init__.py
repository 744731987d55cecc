"""Lowerings to DataFusion's own kernels. Each is tested against the function's definition."""

from . import arithmetic, datetimes, strings
from .casts import lower_cast
from .table import lower_call

__all__ = ["arithmetic", "datetimes", "lower_call", "lower_cast", "strings"]
