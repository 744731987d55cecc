"""Sessions, with no socket in them: statements, transaction blocks, settings and cursors."""

from ..faults import as_sql_error
from . import functions
from .engine import Engine
from .interrupts import Deadline, shutdown_error
from .session import Session
from .text_results import Answer

__all__ = ["Answer", "Deadline", "Engine", "Session", "as_sql_error", "functions", "shutdown_error"]
