"""Keeps a server within its memory: who gets how much, who waits, and who is stopped."""

from .admission import Admission
from .budget import Budget
from .watch import Watch

__all__ = ["Admission", "Budget", "Watch"]
