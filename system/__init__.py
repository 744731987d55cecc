"""`pg_catalog` and `information_schema`: their relations, their rows and their functions."""

import importlib
import pkgutil

from ..planner.deparse.names import format_type
from . import functions, tables
from .builtins import builtin_catalog
from .object_names import object_name, object_oid
from .reading import virtual_pieces

__all__ = ["builtin_catalog", "format_type", "object_name", "object_oid", "virtual_pieces"]

for _package in (functions, tables):
    for _module in pkgutil.iter_modules(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)
