"""BEGIN, COMMIT, ROLLBACK, savepoints, SET TRANSACTION and LOCK."""

from collections.abc import Callable
from dataclasses import replace

from ....catalog.authority import Authority
from ....catalog.checks import denied, refusal
from ....catalog.objects import ForeignKey, Index, Relation, Table, Trigger, View, VirtualTable
from ....catalog.privileges import lettered
from ....catalog.roles import Predefined
from ....planner.parse import syntax as s
from ....planner.validate import read_view
from ....values.errors import SqlError, SqlState
from ...commands.results import Done
from ...transactions.locks import LockMode
from ..assignments import assign
from ..configuration import TRANSACTION_MODES
from ..execution import Execution
from ..shared_snapshots import import_snapshot
from ..state import SessionState

_LOCKING = lettered("mwdD")
_LESSER_LOCKING = {
    LockMode.ACCESS_SHARE: lettered("ra"),
    LockMode.ROW_SHARE: lettered("a"),
    LockMode.ROW_EXCLUSIVE: lettered("a"),
}


def begin(command: s.Begin, context: Execution) -> Done:
    block = context.state.block
    if block.explicit:
        context.warn(SqlState.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress")
    _set_modes(command.modes, "", context)
    block.explicit = True
    return Done(command.tag)


def commit(command: s.Commit, context: Execution) -> Done:
    block = context.state.block
    if block.failed:
        return _end("ROLLBACK", block.rollback, command.chain, context)
    return _end("COMMIT", block.commit, command.chain, context)


def rollback(command: s.Rollback, context: Execution) -> Done:
    return _end("ROLLBACK", context.state.block.rollback, command.chain, context)


def savepoint(command: s.Savepoint, context: Execution) -> Done:
    context.state.block.require_block("SAVEPOINT", explicit=True)
    context.state.block.savepoint(command.name)
    return Done("SAVEPOINT")


def release(command: s.Release, context: Execution) -> Done:
    context.state.block.require_block("RELEASE SAVEPOINT", explicit=True)
    context.state.block.release(command.name)
    return Done("RELEASE")


def rollback_to(command: s.RollbackTo, context: Execution) -> Done:
    context.state.block.require_block("ROLLBACK TO SAVEPOINT", explicit=True)
    context.state.block.rollback_to(command.name)
    return Done("ROLLBACK")


def set_transaction(command: s.SetTransaction, context: Execution) -> Done:
    if not command.session:
        _warn_outside_block("SET TRANSACTION", context)
    _set_modes(command.modes, "default_" if command.session else "", context)
    return Done("SET")


def set_snapshot(command: s.SetSnapshot, context: Execution) -> Done:
    _warn_outside_block("SET TRANSACTION", context)
    import_snapshot(context.state, command.name)
    return Done("SET")


def set_constraints(command: s.SetConstraints, context: Execution) -> Done:
    _warn_outside_block("SET CONSTRAINTS", context)
    transaction = context.transaction
    deferral = transaction.changes.deferral
    if command.names:
        oids = (oid for name in command.names for oid in _deferrable(name, command, context))
        named = {**deferral.named, **dict.fromkeys(oids, command.deferred)}
        deferral = replace(deferral, named=named)
    else:
        deferral = replace(deferral, all=command.deferred, named={})
    transaction.set_constraints(deferral)
    return Done("SET CONSTRAINTS")


def _parts_of(index_oids: list[int], context: Execution) -> list[int]:
    """The partitions' own indexes."""
    objects = context.catalog.catalog.objects() if index_oids else ()
    parts = [it.oid for it in objects if isinstance(it, Index) and it.parent_index in index_oids]
    return parts and parts + _parts_of(parts, context)


def _deferrable(name: s.ObjectName, command: s.SetConstraints, context: Execution) -> list[int]:
    """The deferrable constraints of that name, in the first schema that has the name."""
    for schema in context.catalog.schemas_for(name.parts):
        tables = [each for each in context.catalog.children(schema.oid) if isinstance(each, Table)]
        triggers = (it for t in tables for it in t.triggers if it.is_constraint)
        constraints = (
            *triggers,
            *(
                context.catalog.catalog.require(it.index_oid, Index)
                for t in tables
                for it in t.keys
            ),
            *(it for t in tables for it in (*t.checks, *t.foreign_keys)),
        )
        if found := [each for each in constraints if each.name == name.last]:
            oids = [
                it.oid
                for it in found
                if isinstance(it, ForeignKey | Trigger | Index) and it.deferrable
            ]
            if command.deferred and len(oids) < len(found):
                message = f'constraint "{name.last}" is not deferrable'
                raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
            return oids + _parts_of(oids, context)
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'constraint "{name.last}" does not exist')


def lock(command: s.Lock, context: Execution) -> Done:
    context.state.block.require_block("LOCK TABLE")
    for name in command.tables:
        relation = context.catalog.relation(name.parts)
        if relation is None:
            raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{name}" does not exist')
        if not isinstance(relation, Table | View | VirtualTable):
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot lock relation "{relation.name}"')
        _lock(relation, context.authority, command, context)
        if isinstance(relation, View):
            for access in read_view(relation, context.catalog, context).accesses:
                inner, role_oid = context.catalog.object(access.oid), access.role_oid
                authority = (
                    context.authority if role_oid is None else context.authority.of(role_oid)
                )
                if isinstance(inner, View) or (isinstance(inner, Table) and not inner.query):
                    _lock(inner, authority, command, context)
    return Done("LOCK TABLE")


def _lock(relation: Relation, authority: Authority, command: s.Lock, context: Execution) -> None:
    mode = LockMode(command.mode)
    if not any(
        authority.allows(relation, it) for it in (*_LOCKING, *_LESSER_LOCKING.get(mode, ()))
    ):
        raise denied(relation)
    context.transaction.lock_table(relation.oid, mode, not command.nowait)


def checkpoint(_command: s.Checkpoint, context: Execution) -> Done:
    """Every commit is on disk already."""
    if not context.authority.has_privileges_of(Predefined.CHECKPOINT):
        raise refusal("permission denied to execute CHECKPOINT command")
    return Done("CHECKPOINT")


def _end(tag: str, finish: Callable[[], None], chain: bool, context: Execution) -> Done:
    state = context.state
    if chain:
        state.block.require_block(f"{tag} AND CHAIN", explicit=True)
    elif not state.block.explicit:
        context.warn(SqlState.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress")
    end_transaction(finish, chain, state)
    state.block.explicit = chain
    return Done(tag)


def end_transaction(finish: Callable[[], None], chain: bool, state: SessionState) -> None:
    modes = {name: state.settings[name] for name in TRANSACTION_MODES}
    finish()
    if chain:
        state.block.ensure()
        state.configuration.change(modes, local=True)
        state.block.apply_modes()


def _set_modes(modes: s.TransactionModes, prefix: str, context: Execution) -> None:
    values = (modes.isolation, modes.read_only, modes.deferrable)
    for name, value in zip(TRANSACTION_MODES, values, strict=True):
        if value is not None:
            assign(context.state, prefix + name, str(value), local=False)


def _warn_outside_block(command: str, context: Execution) -> None:
    if not context.in_transaction_block:
        message = f"{command} can only be used in transaction blocks"
        context.warn(SqlState.NO_ACTIVE_SQL_TRANSACTION, message)
