"""Unique keys: checking new rows against committed rows and those of open transactions.

PostgreSQL checks a unique key after each row, so whether `SET id = id + 1` succeeds depends on the
order of the rows. Here it succeeds if any order would. None does if rows hand keys round in a ring.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....catalog.objects import Table
from ....planner.plan.operators import OnConflict
from ....storage.arrays import Integers, Mask, distinct, joined
from ....storage.keys import Keys
from ....storage.segment import MemorySegment
from ....storage.table_data import Matches, TableData
from ...transactions.context import TransactionContext
from ...transactions.row_locks import ConcurrentWriter
from ...transactions.transaction import Transaction
from .batch import Batch
from .constraints import Unique
from .violations import Violations, affected_twice


class KeyTaken(Exception):
    """ON CONFLICT DO UPDATE meets a row that was committed after its plan looked for one."""


@dataclass(frozen=True, slots=True)
class _Probe:
    """The keys that a batch has under one index, and the rows that have them already."""

    unique: Unique
    keys: Keys
    existing: Matches

    @property
    def taken(self) -> Integers:
        """The batch's row for each of `existing`."""
        return self.keys.rows[self.existing.wanted]

    def repeats(self, among: Mask) -> Integers:
        """The rows whose key an earlier row has, looking only at the rows `among`."""
        keys = self.keys if among.all() else self.keys.subset(among[self.keys.rows].nonzero()[0])
        return keys.rows[keys.repeated()]

    def is_undecided(self, other_writer: ConcurrentWriter) -> bool:
        """Whether the keys are free only if the other writer ends one way and not the other."""
        if other_writer.may_add(self.unique.definition, self.keys):
            return True
        return bool(self.existing and other_writer.may_remove(self.existing.ids).any())


def add_rows(
    table: Table,
    uniques: Sequence[Unique],
    batch: Batch,
    is_new: Mask,
    on_conflict: OnConflict | None,
    context: TransactionContext,
) -> Mask:
    """Add the rows or raise, and tell which were added: all, but for ON CONFLICT DO NOTHING."""
    rows = context.transaction.rows
    keys = [batch.keys(each.definition) for each in uniques]
    added = np.ones(len(batch), np.bool_)
    if not uniques:
        rows.add(table, batch.stored())
        return added
    while True:
        with rows.latch(table):
            other_writers = rows.other_writers(table)
            data = rows.latest(table)
            pairs = zip(uniques, keys, strict=True)
            probes = [_Probe(it, wanted, data.find(it.definition, wanted)) for it, wanted in pairs]
            blocker = next(
                (it for it in other_writers if any(p.is_undecided(it) for p in probes)), None
            )
            if blocker is None:
                if on_conflict:
                    added &= _arbitrate(probes, is_new, on_conflict, context.transaction)
                elif len(batch) == 1 and not any(each.existing for each in probes):
                    rows.add(table, batch.stored(), keys)
                    return added
                _refuse_duplicates(probes, batch, added, context)
                rows.add(table, batch.where(added).stored(), keys if added.all() else ())
                return added
        if on_conflict and not on_conflict.updates:
            # All keys may never be decided at once, so those that are get no second look.
            for probe in _arbiters(probes, on_conflict):
                added[_taken_for_good(probe, other_writers, context.transaction)] = False
            keys = [each.subset(added[each.rows].nonzero()[0]) for each in keys]
        rows.wait_for(blocker)


def _taken_for_good(
    probe: _Probe, other_writers: Sequence[ConcurrentWriter], transaction: Transaction
) -> Integers:
    """The batch's rows whose key belongs to a row that no other writer may remove."""
    stays = np.ones(len(probe.taken), np.bool_)
    for each in other_writers:
        stays &= ~each.may_remove(probe.existing.ids)
    if transaction.isolation.keeps_snapshot and stays.any():
        _expect_seen(probe, stays, transaction)
    return probe.taken[stays]


def _arbiters(probes: Sequence[_Probe], on_conflict: OnConflict) -> list[_Probe]:
    return [each for each in probes if each.unique.index.oid in on_conflict.arbiter_oids]


def _refuse_duplicates(
    probes: Sequence[_Probe], batch: Batch, added: Mask, context: TransactionContext
) -> None:
    """Under a deferrable key they are let in, and looked at again when that is due."""
    duplicates: list[tuple[int, _Probe]] = []
    for probe in probes:
        if probe.existing or len(added) > 1:
            rows = joined([probe.taken[added[probe.taken]], probe.repeats(added)])
            if len(rows) and probe.unique.index.deferrable:
                # Any row of a key will do for the others, until it is deleted. So all are noted.
                check = partial(_check_again, probe.unique, batch.ids[added], context)
                context.transaction.statement.deferred.append(check)
            elif len(rows):
                duplicates.append((int(rows.min()), probe))
    if duplicates:
        row, probe = min(duplicates, key=lambda each: each[0])
        # One who looked for the key first must be told to try again, not that it is taken.
        context.transaction.require_current_read(probe.unique.table)
        place = int(probe.keys.rows.searchsorted(row))
        raise Violations(context).duplicate(probe.unique, probe.keys, place)


def _check_again(unique: Unique, ids: Integers, context: TransactionContext) -> None:
    transaction, table = context.transaction, unique.table
    if (deferral := transaction.changes.deferral).defers(unique.index):
        later = partial(_check_again, unique, ids, context)
        transaction.changes = transaction.changes.with_deferral(
            deferral.adding(unique.index, table.oid, later)
        )
        return
    while True:
        other_writers, data = transaction.rows.other_writers(table), transaction.rows.latest(table)
        keys = Batch.read(data, ids, unique.definition.attributes).keys(unique.definition)
        # Repeats are looked for first, since each would be found as often as there are others.
        if not len(shared := keys.repeated()):
            found = data.find(unique.definition, keys)
            shared = np.flatnonzero(np.bincount(found.wanted) > 1)
            if blocker := next(
                (it for it in other_writers if it.may_remove(found.ids).any()), None
            ):
                transaction.rows.wait_for(blocker)
                continue
        if len(shared):
            raise Violations(context).duplicate(unique, keys, int(shared[0]))
        return


def _arbitrate(
    probes: Sequence[_Probe], is_new: Mask, on_conflict: OnConflict, transaction: Transaction
) -> Mask:
    arbiters = _arbiters(probes, on_conflict)
    added = np.ones(len(is_new), np.bool_)
    for probe in arbiters:
        clashes = is_new[probe.taken]
        if clashes.any():
            if on_conflict.updates or transaction.isolation.keeps_snapshot:
                _expect_seen(probe, clashes, transaction)
            added[probe.taken[clashes]] = False
    if not on_conflict.updates:
        return _without_repeats(arbiters, added)
    # The plan found no row to update for these. So this very statement gave a row their key.
    if not added.all() or any(is_new[each.repeats(added)].any() for each in arbiters):
        raise affected_twice(is_merge=False)
    return added


def _expect_seen(probe: _Probe, clashes: Mask, transaction: Transaction) -> None:
    """The statement may act on a conflict only with a row that is in its snapshot."""
    oid = probe.unique.table.oid
    ids = distinct(probe.existing.ids[clashes])
    revision = transaction.base.revision(oid)
    if _count(transaction.changes.table(oid).added, ids) < len(ids) and (
        _count(transaction.snapshot.data(oid), ids) < len(ids)
        or (revision and revision.is_outdated_for(ids))
    ):
        raise transaction.isolation.conflict() if transaction.isolation.keeps_snapshot else KeyTaken


def _count(data: TableData, ids: Integers) -> int:
    return sum(len(each.positions) for each in data.locate(ids))


def _without_repeats(arbiters: Sequence[_Probe], added: Mask) -> Mask:
    """Skip each row that shares a key with an earlier row that was not itself skipped."""
    repeating = [each for each in arbiters if len(each.repeats(added))]
    if len(repeating) == 1:
        added[repeating[0].repeats(added)] = False
    elif repeating:
        # Whether a row blocks others under one key depends on its fate under the other keys.
        groups = np.tile(np.arange(len(added)), (len(repeating), 1))
        for group, probe in zip(groups, repeating, strict=True):
            group[probe.keys.rows] = probe.keys.rows[probe.keys.firsts()]
        used: set[tuple[int, int]] = set()
        for row in added.nonzero()[0]:
            claims = {(key, int(group)) for key, group in enumerate(groups[:, row])}
            added[row] = used.isdisjoint(claims)
            used.update(claims if added[row] else ())
    return added


def refuse_rings(unique: Unique, old: Batch, new: Batch, violations: Violations) -> None:
    """`old` and `new` are the same rows, in the same order."""
    if len(new) < 2:
        return
    keys = new.keys(unique.definition)
    # Several takers of one key are refused later. Here they would multiply the matches.
    if not len(keys) or len(keys.repeated()):
        return
    takers, holders = MemorySegment(old.stored()).find(unique.definition, keys)
    moves = np.not_equal(keys.rows[takers], holders).nonzero()[0]
    if len(ringed := _in_rings(keys.rows[takers[moves]], holders[moves], len(new))):
        raise violations.duplicate(unique, keys, int(keys.rows.searchsorted(int(ringed[0]))))


def _in_rings(sources: Integers, targets: Integers, count: int) -> Integers:
    """The nodes from which the edges lead on for ever. No node has two edges."""
    ahead = np.full(count + 1, count)
    ahead[sources] = targets
    for _ in range(len(sources).bit_length()):
        ahead = ahead[ahead]
    return (ahead != count).nonzero()[0]
