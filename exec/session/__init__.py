"""Sessions, with no socket in them: statements, transaction blocks, settings and cursors."""

from . import advice, functions
from .engine import Engine
from .interrupts import Deadline, shutdown_error
from .session import Session
from .text_results import Answer

__all__ = ["Answer", "Deadline", "Engine", "Session", "advice", "functions", "shutdown_error"]
