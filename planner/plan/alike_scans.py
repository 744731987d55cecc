"""Makes one branch of those of a UNION ALL that differ only in their tables, as partitions do.

They then share their code, their dictionaries and the threads, as the segments of one table would.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ...catalog.objects import ROW_ID, Table
from .expressions import Column, Expr, Subquery
from .lookup import key_lookup
from .operators import Filter, Plan, Project, Scan, Union
from .tree import descendants

N = TypeVar("N", Plan, Expr)

_LEAST_BRANCHES = 4


def with_scans_merged(union: Union) -> Union:
    if len(union.branches) < _LEAST_BRANCHES:
        return union
    runs: list[list[Plan]] = []
    for branch in union.branches:
        if runs and _are_alike(runs[-1][0], branch):
            runs[-1].append(branch)
        else:
            runs.append([branch])
    return replace(union, branches=tuple(each for run in runs for each in _merged(run)))


def is_many_scans(union: Union) -> bool:
    """Whether its branches may merge, which anything but a filter or a projection would prevent."""
    return len(union.branches) >= _LEAST_BRANCHES and all(map(_scan_of, union.branches))


def _merged(run: Sequence[Plan]) -> Sequence[Plan]:
    scans = [scan for each in run if (scan := _scan_of(each))]
    if len(scans) < _LEAST_BRANCHES:
        return run
    others = tuple(each.relation for each in scans[1:] if isinstance(each.relation, Table))
    return [_rebuilt(run[0], replace(scans[0], others=others), lambda column: column)]


def _scan_of(branch: Plan) -> Scan | None:
    """If the branch does no more than filter and compute the rows of a stored table."""
    match branch:
        case Scan(_, Table(source=None) as table, ids) if table.oid > 0 and ROW_ID not in ids:
            return None if branch.others else branch
        case Filter() if not key_lookup(branch):
            return _scan_of(branch.input)
        case Project():
            return _scan_of(branch.input)
        case _:
            return None


def _are_alike(model: Plan, branch: Plan) -> bool:
    scan, own = _scan_of(model), _scan_of(branch)
    if not (scan and own and scan.attribute_ids == own.attribute_ids):
        return False
    theirs, ours = (dict.fromkeys(_columns(each)) for each in (model, branch))
    if [each.type for each in theirs] != [each.type for each in ours]:
        return False
    places = dict(zip(ours, theirs, strict=True))
    return _rebuilt(branch, scan, lambda column: places.get(column, column)) == model


def _columns(branch: Plan) -> Iterator[Column]:
    """Those of its scan come first."""
    nodes = reversed(list(descendants(branch, Plan)))
    return (column for node in nodes for column in node.output)


def _rebuilt(node: N, scan: Scan, rename: Callable[[Column], Column]) -> N:
    """On another scan, and with other columns."""
    if isinstance(node, Scan):
        return scan  # pyright: ignore[reportReturnType]
    if isinstance(node, Subquery):
        return node
    renamed = node.map_parts(Column, rename).map_parts(Expr, lambda it: _rebuilt(it, scan, rename))
    return renamed.map_parts(Plan, lambda it: _rebuilt(it, scan, rename))
