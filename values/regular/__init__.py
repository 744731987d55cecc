"""PostgreSQL's regular expressions, with its choice among several matches.

PostgreSQL takes the longest match and gives each part of the pattern, from the left, as much as it
can; a backtracking engine takes the first that it finds. So the engines of libraries are used only
where the two cannot differ, and `exact.py` does the rest.
"""

from .expression import Expression, compile_expression, with_options
from .syntax import Flags, Spans

__all__ = ["Expression", "Flags", "Spans", "compile_expression", "with_options"]
