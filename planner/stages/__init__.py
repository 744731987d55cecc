"""Cuts an optimized plan into stages, each of which is an ordinary plan over part of the rows.

`cutter.py` is the way in. It knows nothing of who runs the stages.
"""

from .cutter import cut
from .stage import Intake, Stage, Staged, StagingPolicy

__all__ = ["Intake", "Stage", "Staged", "StagingPolicy", "cut"]
