"""Conversions between types. Every file here is loaded."""

from .declare import CastContext, CastRule, CastSite, cast
from .lookup import cast_context, converter, find_cast

__all__ = ["CastContext", "CastRule", "CastSite", "cast", "cast_context", "converter", "find_cast"]
