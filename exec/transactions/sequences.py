"""Sequences. A value once given is not given again, even if its transaction rolls back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...catalog.objects import Sequence
from ...values.errors import SqlError, SqlState
from .locks import LockMode
from .state import Counter

if TYPE_CHECKING:
    from .transaction import Transaction


@dataclass(frozen=True, slots=True)
class Sequences:
    """A move becomes durable with the next commit, and so before any row that holds its value."""

    transaction: Transaction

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
        counter = self._movable_counter(sequence, "nextval()")
        step = sequence.increment
        end = sequence.maximum + 1 if step > 0 else sequence.minimum - 1
        with self.transaction.store.counter_lock:
            values = range(counter.value + step * counter.called, end, step)[:count]
            if not values and sequence.cycle:
                values = range(sequence.minimum if step > 0 else sequence.maximum, end, step)[
                    :count
                ]
            if not values:
                raise _exhausted(sequence)
            self._move(counter, values[-1], called=True)
        self.transaction.backend.current_values[sequence.oid] = values[-1]
        self.transaction.backend.last_sequence_oid = sequence.oid
        return values

    def set(self, sequence: Sequence, value: int, called: bool) -> None:
        counter = self._movable_counter(sequence, "setval()")
        if not sequence.minimum <= value <= sequence.maximum:
            raise SqlError(
                SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
                f'setval: value {value} is out of bounds for sequence "{sequence.name}" '
                f"({sequence.minimum}..{sequence.maximum})",
            )
        with self.transaction.store.counter_lock:
            self._move(counter, value, called)
        if called:
            self.transaction.backend.current_values[sequence.oid] = value

    def _move(self, counter: Counter, value: int, called: bool) -> None:
        counter.value, counter.called = value, called
        self.transaction.store.moved_counters.add(counter)
        self.transaction.backend.has_moved_sequences = True

    def _movable_counter(self, sequence: Sequence, action: str) -> Counter:
        if not sequence.temporary:
            self.transaction.forbid_read_only(action)
        self.transaction.lock(sequence.oid, LockMode.ROW_EXCLUSIVE)
        return self._counter(sequence)

    def _counter(self, sequence: Sequence) -> Counter:
        own, committed = self.transaction.changes.counters, self.transaction.store.state.counters
        counter = own.get(sequence.oid) or committed.get(sequence.oid)
        if counter is None:
            raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{sequence.name}" does not exist')
        return counter


def _exhausted(sequence: Sequence) -> SqlError:
    ascends = sequence.increment > 0
    side, limit = ("maximum", sequence.maximum) if ascends else ("minimum", sequence.minimum)
    message = f'nextval: reached {side} value of sequence "{sequence.name}" ({limit})'
    return SqlError(SqlState.SEQUENCE_GENERATOR_LIMIT_EXCEEDED, message)
