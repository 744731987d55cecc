"""The SQL functions of sequences, advisory locks and transaction ids."""

from functools import partial

import numpy as np

from ...catalog.checks import require
from ...catalog.objects import Sequence
from ...catalog.privileges import lettered
from ...storage.arrays import Integers, as_integers, distinct, from_integers, joined
from ...values.columns import Chunk
from ...values.datum import Array
from ...values.errors import Notice, SqlError, SqlState
from ...values.functions.declare import CallSite, Options, function, syntax
from ...values.integers import wrapped
from ...values.types import BOOL, INT4, INT8, REGCLASS, VOID, XID, XID8, array_of
from ...values.volatility import Volatility
from .context import context_of
from .locks import AdvisoryKey, LockMode
from .transaction import Transaction

_VOLATILE: Options = {"volatility": Volatility.VOLATILE, "contextual": True}
_ACTING: Options = {**_VOLATILE, "has_effects": True}
_STABLE: Options = {"volatility": Volatility.STABLE, "contextual": True}
_OLDEST = 2**31 - 1
_NOTHING = ""
"""The value of a function that returns void."""


def _transaction(site: CallSite) -> Transaction:
    return context_of(site.environment).transaction


def _sequence(site: CallSite, oid: int, needed: str) -> Sequence:
    """The role must hold one of the privileges with these letters, if there are any."""
    context = context_of(site.environment)
    found = context.catalog.object(oid)
    if found is None:
        raise SqlError(SqlState.UNDEFINED_TABLE, f"could not open relation with OID {oid}")
    if not isinstance(found, Sequence):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot open relation "{found.name}"')
    if needed:
        require(found, context, *lettered(needed))
    return found


def _next_values(needed: str, site: CallSite, oids: Chunk | int) -> Chunk | None:
    """Take a whole batch's values at once, if they are all of one sequence."""
    if isinstance(oids, int) or oids.null_count or len(each := distinct(as_integers(oids))) != 1:
        return None
    sequence = _sequence(site, int(each[0]), needed)
    runs: list[Integers] = []
    remaining = len(oids)
    while remaining:
        values = _transaction(site).sequences.advance(sequence, remaining)
        runs.append(values.start + values.step * np.arange(len(values)))
        remaining -= len(values)
    return from_integers(joined(runs))


def _next_value(needed: str, site: CallSite, oid: int) -> int:
    return _transaction(site).sequences.advance(_sequence(site, oid, needed))[0]


for _declare, _name, _needed in ((function, "nextval", "Uw"), (syntax, "$nextval", "")):
    _options: Options = {**_VOLATILE, "kernel": partial(_next_values, _needed)}
    _declare(_name, [REGCLASS], INT8, **_options)(partial(_next_value, _needed))


@function("setval", [REGCLASS, INT8], INT8, **_ACTING)
@function("setval", [REGCLASS, INT8, BOOL], INT8, **_ACTING)
def setval(site: CallSite, oid: int, value: int, called: bool = True) -> int:
    _transaction(site).sequences.set(_sequence(site, oid, "w"), value, called)
    return value


@function("currval", [REGCLASS], INT8, **_VOLATILE)
def currval(site: CallSite, oid: int) -> int:
    name, known = _sequence(site, oid, "Ur").name, _transaction(site).backend.current_values
    if oid not in known:
        message = f'currval of sequence "{name}" is not yet defined in this session'
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    return known[oid]


@function("lastval", [], INT8, **_VOLATILE)
def lastval(site: CallSite) -> int:
    transaction = _transaction(site)
    oid = transaction.backend.last_sequence_oid
    if oid is None or transaction.snapshot.catalog.get(oid) is None:
        message = "lastval is not yet defined in this session"
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    return currval(site, oid)


@function("pg_sequence_last_value", [REGCLASS], INT8, **_VOLATILE)
def pg_sequence_last_value(site: CallSite, oid: int) -> int | None:
    sequence = _sequence(site, oid, "")
    value, called = _transaction(site).sequences.state(sequence)
    may_see = context_of(site.environment).authority.held(sequence) & lettered("rU")
    return value if called and may_see else None


def _key(site: CallSite, numbers: tuple[int, ...]) -> AdvisoryKey:
    return AdvisoryKey(_transaction(site).backend.database_oid, numbers)


def _declare_advisory_locks(suffix: str, mode: LockMode, mode_name: str) -> None:
    def lock(site: CallSite, *numbers: int) -> str:
        transaction = _transaction(site)
        transaction.backend.lock_advisory(_key(site, numbers), mode, transaction.wait_policy)
        return _NOTHING

    def try_lock(site: CallSite, *numbers: int) -> bool:
        return _transaction(site).backend.lock_advisory(_key(site, numbers), mode, None)

    def lock_for_transaction(site: CallSite, *numbers: int) -> str:
        _transaction(site).lock(_key(site, numbers), mode)
        return _NOTHING

    def try_lock_for_transaction(site: CallSite, *numbers: int) -> bool:
        return _transaction(site).lock(_key(site, numbers), mode, wait=False)

    def unlock(site: CallSite, *numbers: int) -> bool:
        was_held = _transaction(site).backend.unlock_advisory(_key(site, numbers), mode)
        if not was_held:
            message = f"you don't own a lock of type {mode_name}"
            site.environment.notify(Notice(message, SqlState.WARNING, "WARNING"))
        return was_held

    for name, result, definition in (
        ("pg_advisory_lock", VOID, lock),
        ("pg_try_advisory_lock", BOOL, try_lock),
        ("pg_advisory_xact_lock", VOID, lock_for_transaction),
        ("pg_try_advisory_xact_lock", BOOL, try_lock_for_transaction),
        ("pg_advisory_unlock", BOOL, unlock),
    ):
        for parameters in ([INT8], [INT4, INT4]):
            function(name + suffix, parameters, result, **_ACTING)(definition)


_declare_advisory_locks("", LockMode.EXCLUSIVE, "ExclusiveLock")
_declare_advisory_locks("_shared", LockMode.SHARE, "ShareLock")


@function("pg_advisory_unlock_all", [], VOID, **_ACTING)
def pg_advisory_unlock_all(site: CallSite) -> str:
    _transaction(site).backend.release_advisory_locks()
    return _NOTHING


@function("pg_blocking_pids", [INT4], array_of(INT4), **_VOLATILE)
def pg_blocking_pids(site: CallSite, process_id: int) -> Array:
    store = _transaction(site).store
    waiters = (each.owner for each in store.backends if each.process_id == process_id)
    blockers = {it.process_id for owner in waiters for it in store.locks.blockers(owner)}
    return Array.of(tuple(sorted(blockers)))


@function("txid_current", [], INT8, **_STABLE)
@function("pg_current_xact_id", [], XID8, **_STABLE)
def txid_current(site: CallSite) -> int:
    return _transaction(site).id


@syntax("$current_xid", [], XID, **_STABLE)
def current_xid(site: CallSite) -> int:
    return _transaction(site).id % 2**32


@function("age", [XID], INT4, **_STABLE)
def transaction_age(site: CallSite, xid: int) -> int:
    """Ids wrap around, and the first three stand for times before any transaction."""
    return _OLDEST if xid < 3 else wrapped(_transaction(site).id - xid, INT4)


@function("mxid_age", [XID], INT4, volatility=Volatility.STABLE)
def multixact_age(xid: int) -> int:
    """There are no multixacts, so the next is always the first."""
    return wrapped(1 - xid, INT4) if xid else _OLDEST
