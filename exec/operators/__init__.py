"""The executor: it runs a physical plan, as compiled pipelines or, for a few rows, interpreted.

`executor` is the way in. See docs/executor.md.
"""

from .executor import run
from .profile import Actual, Profile

__all__ = ["Actual", "Profile", "run"]
