"""Runs plans, by lowering them to DataFusion's operators. Nothing else imports DataFusion.

`scalar/` lowers expressions and `relational/` operators. `pipeline.py` is the way in.
"""

from . import process
from .pipeline import run
from .profile import Actual, Profile

__all__ = ["Actual", "Profile", "process", "run"]
