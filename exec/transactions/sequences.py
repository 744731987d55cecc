"""Sequences. A value once given is not given again, even if its transaction rolls back."""

from __future__ import annotations

from dataclasses import dataclass

from ...catalog.objects import Sequence
from ...values.errors import SqlError, SqlState
from .locks import LockMode
from .open_transaction import OpenTransaction
from .state import Counter

_RESERVE = 32
"""So many values are recorded ahead, so that most of them need no write."""


@dataclass(frozen=True, slots=True)
class Sequences:
    """A move becomes durable with the next commit, and so before any row that holds its value."""

    transaction: OpenTransaction

    def state(self, sequence: Sequence) -> tuple[int, bool]:
        """`last_value` and `is_called`."""
        counter = self._counter(sequence)
        return counter.value, counter.called

    def restart(self, sequence: Sequence, value: int, called: bool = False) -> None:
        """Unlike `set`, this is undone by a rollback."""
        self.transaction.lock(sequence.oid, LockMode.SHARE_ROW_EXCLUSIVE)
        counter = Counter(sequence.oid, value, called)
        self.transaction.changes = self.transaction.changes.with_counter(counter)

    def advance(self, sequence: Sequence, count: int = 1) -> range:
        """The next `count` values. There are fewer, but at least one, at the sequence's end."""
        sequence = self._locked(sequence, "nextval()")
        store, backend = self.transaction.store, self.transaction.backend
        counter = self._counter(sequence)
        with store.counter_lock:
            values = _take(counter, sequence, count)
            if counter.reserved < 0:
                ahead = _values_from(counter.value + sequence.increment, sequence)[:_RESERVE]
                counter.reserved = min(counter.reserved % (_RESERVE + 1), len(ahead))
                store.moved_counters.add(counter)
            self.transaction.has_moved_sequences |= counter in store.moved_counters
        backend.current_values[sequence.oid] = values[-1]
        backend.last_sequence_oid = sequence.oid
        return values

    def set(self, sequence: Sequence, value: int, called: bool) -> None:
        sequence = self._locked(sequence, "setval()")
        counter = self._counter(sequence)
        if not sequence.minimum <= value <= sequence.maximum:
            raise SqlError(
                SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
                f'setval: value {value} is out of bounds for sequence "{sequence.name}" '
                f"({sequence.minimum}..{sequence.maximum})",
            )
        with self.transaction.store.counter_lock:
            counter.value, counter.called, counter.reserved = value, called, 0
            self.transaction.store.moved_counters.add(counter)
        self.transaction.has_moved_sequences = True
        if called:
            self.transaction.backend.current_values[sequence.oid] = value

    def _locked(self, sequence: Sequence, action: str) -> Sequence:
        """Its latest definition: the counter is in no snapshot, nor are its step and bounds."""
        transaction = self.transaction
        if not sequence.temporary:
            transaction.forbid_read_only(action)
        transaction.lock(sequence.oid, LockMode.ROW_EXCLUSIVE)
        latest = transaction.changes.catalog(transaction.store.state).get(sequence.oid)
        return latest if isinstance(latest, Sequence) else sequence

    def _counter(self, sequence: Sequence) -> Counter:
        own, committed = self.transaction.changes.counters, self.transaction.store.state.counters
        counter = own.get(sequence.oid) or committed.get(sequence.oid)
        if counter is None:
            raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{sequence.name}" does not exist')
        return counter


def _take(counter: Counter, sequence: Sequence, count: int) -> range:
    values = _values_from(counter.value + sequence.increment * counter.called, sequence)[:count]
    if not values:
        if not sequence.cycle:
            raise _exhausted(sequence)
        first = sequence.minimum if sequence.increment > 0 else sequence.maximum
        values = _values_from(first, sequence)[:count]
    counter.value, counter.called = values[-1], True
    counter.reserved -= len(values)
    return values


def _values_from(first: int, sequence: Sequence) -> range:
    end = sequence.maximum + 1 if sequence.increment > 0 else sequence.minimum - 1
    return range(first, end, sequence.increment)


def _exhausted(sequence: Sequence) -> SqlError:
    ascends = sequence.increment > 0
    side, limit = ("maximum", sequence.maximum) if ascends else ("minimum", sequence.minimum)
    message = f'nextval: reached {side} value of sequence "{sequence.name}" ({limit})'
    return SqlError(SqlState.SEQUENCE_GENERATOR_LIMIT_EXCEEDED, message)
