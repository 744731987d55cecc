"""The rewrites, a file to a rule, and the driver that applies them."""

import importlib
import pkgutil

from .declare import Rule


def declared_rules() -> list[Rule]:
    """Every rule in this folder, in the order of the files' names."""
    modules = (
        importlib.import_module(it.name) for it in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    values = (each for module in modules for each in vars(module).values())
    return list(dict.fromkeys(each for each in values if isinstance(each, Rule)))
