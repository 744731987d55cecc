"""What a Python program adds to the server that runs inside it: tables, functions and rules."""

from ...planner.rules.declare import Rule
from .files import provide_files
from .functions import VolatilityName, declared_function
from .registry import register
from .rules import guarded_rule
from .tables import FrameProvider, ScanProvider

__all__ = [
    "FrameProvider",
    "Rule",
    "ScanProvider",
    "VolatilityName",
    "declared_function",
    "guarded_rule",
    "provide_files",
    "register",
]
