"""What an operator can see of a running server: statistics, progress and the log."""

from .monitor import DatabaseCounts, Monitor
from .peer import Encryption, Peer
from .tracker import CopyProgress, Tracker

__all__ = ["CopyProgress", "DatabaseCounts", "Encryption", "Monitor", "Peer", "Tracker"]
