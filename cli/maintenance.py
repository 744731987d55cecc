"""`howdah backup` and `howdah check`."""

from pathlib import Path

from ..exec.storage.backup import backup
from ..exec.storage.check import check


def run_backup(data: Path, target: Path) -> int:
    backup(data, target)
    print(f'Copied "{data}" to "{target}".')
    return 0


def run_check(data: Path) -> int:
    """Print each problem on a line of its own, and fail if there is one."""
    problems = check(data)
    print("\n".join(problems) or f'Found no problem in "{data}".')
    return 1 if problems else 0
