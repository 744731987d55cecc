"""COMMENT ON."""

from dataclasses import replace

from ....catalog.checks import require_owner
from ....catalog.objects import Attribute, Domain, Table
from ....planner.parse import syntax as s
from ..context import SessionContext
from .domains import with_comment
from .lookup import WithColumns, find_column, find_object, not_for_kind, require_kind
from .members import (
    find_constraint,
    find_policy,
    find_trigger,
    with_column,
    with_constraint,
    with_policy,
    with_trigger,
)


def comment(command: s.Comment, context: SessionContext) -> str:
    object, text = find_object(command.kind, command.name, context), command.text or None
    require_owner(object, context)
    if command.member is not None and isinstance(object, Domain):
        object = with_comment(object, command.member, text)
    elif command.member is None:
        require_kind(object, command.kind)
        object = replace(object, comment=text)
    elif command.kind is s.ObjectKind.COLUMN and isinstance(object, WithColumns):
        object = with_column(object, replace(find_column(object, command.member), comment=text))
    elif command.kind is s.ObjectKind.POLICY and isinstance(object, Table):
        object = with_policy(object, replace(find_policy(object, command.member), comment=text))
    elif command.kind is s.ObjectKind.TRIGGER and isinstance(object, WithColumns):
        object = with_trigger(object, replace(find_trigger(object, command.member), comment=text))
    elif isinstance(object, Table):
        constraint = find_constraint(object, command.member)
        if isinstance(constraint, Attribute):
            object = with_column(object, replace(constraint, not_null_comment=text))
        else:
            object = with_constraint(object, replace(constraint, comment=text))
    else:
        message = f'cannot set comment on a {command.kind.lower()} of relation "{object.name}"'
        raise not_for_kind(message, object)
    context.transaction.put(object)
    return "COMMENT"
