"""Built-in functions and operators, in a file per family. Every file here is loaded."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache

from ..types import Type
from .declare import DECLARED, EXTENDED, Function


@cache
def all_functions() -> Mapping[str, Sequence[Function]]:
    """Every overload, by name."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return DECLARED


def overloads(name: str) -> Sequence[Function]:
    return all_functions().get(name, ())


def extension_overloads(name: str) -> Sequence[Function]:
    all_functions()
    return EXTENDED.get(name, ())


def builtin(name: str, *parameters: Type) -> Function:
    """The overload with exactly these parameters, or the only one if none are given."""
    found = overloads(name)
    if len(found) == 1 and not parameters:
        return found[0]
    return next(each for each in found if each.parameters == parameters)
