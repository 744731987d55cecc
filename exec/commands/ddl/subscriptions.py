"""CREATE, ALTER and DROP SUBSCRIPTION. The following itself is the work of `follow/`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ....catalog.checks import refusal
from ....catalog.objects import Subscription
from ....planner.parse import syntax as s
from ....values.codecs import codec
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ....values.types import BOOL
from ..context import SessionContext
from .lookup import excuse, find_role

_HINTS = ("binary", "streaming", "synchronous_commit", "password_required", "run_as_owner")
"""They tune PostgreSQL's own subscriber, and change nothing that is copied."""
_AS_IT_IS_ANYWAY: Mapping[str, bool] = {
    "copy_data": True,
    "refresh": True,
    "two_phase": False,
    "failover": False,
    "disable_on_error": False,
}


def create_subscription(command: s.CreateSubscription, context: SessionContext) -> str:
    _require_superuser("create", context)
    given = _options(command.options, "connect", "create_slot", "create_publication")
    connects = _switch(given, "connect", default=True)
    subscription = Subscription(
        oid=context.transaction.new_oid(),
        name=command.name,
        parent_oid=context.session.database.oid,
        owner_oid=context.session.role.oid,
        connection=command.connection,
        publications=command.publications,
        slot=command.name,
        enabled=connects,
        owns_publication=_switch(given, "create_publication", default=False),
    )
    subscription = _configured(subscription, given)
    creates_slot = _switch(given, "create_slot", default=connects)
    if not connects and (creates_slot or subscription.enabled or subscription.owns_publication):
        message = "connect = false excludes enabled, create_slot and create_publication"
        raise SqlError(SqlState.SYNTAX_ERROR, message)
    if creates_slot and subscription.slot is None:
        raise SqlError(SqlState.SYNTAX_ERROR, "slot_name = NONE needs create_slot = false")
    if creates_slot or subscription.owns_publication:
        context.forbid_transaction_block("CREATE SUBSCRIPTION ... WITH (create_slot = true)")
    if context.catalog.catalog.subscription(subscription.parent_oid, command.name):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'subscription "{command.name}" already exists')
    context.transaction.put(subscription)
    if connects:
        context.session.followers.prepare(subscription, context, creates_slot=creates_slot)
    return "CREATE SUBSCRIPTION"


def alter_subscription(command: s.AlterSubscription, context: SessionContext) -> str:
    found = _find(command.name, "alter", context)
    if command.publications and found.owns_publication:
        raise unsupported("SET PUBLICATION of a subscription that made its own")
    changed = replace(
        _configured(found, _options(command.options)),
        connection=found.connection if command.connection is None else command.connection,
        publications=command.publications or found.publications,
        owner_oid=find_role(command.owner, context).oid if command.owner else found.owner_oid,
    )
    if changed != found:
        context.transaction.put(changed)
    return "ALTER SUBSCRIPTION"


def verify_subscription(command: s.VerifySubscription, context: SessionContext) -> str:
    context.forbid_transaction_block("ALTER SUBSCRIPTION ... VERIFY")
    found = _find(command.name, "verify", context)
    if not found.enabled:
        message = f'subscription "{found.name}" is disabled'
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    context.notify(Notice(context.session.followers.verify(found, context)))
    return "ALTER SUBSCRIPTION"


def drop_subscription(command: s.DropSubscription, context: SessionContext) -> str:
    try:
        found = _find(command.name, "drop", context)
    except SqlError as error:
        excuse(error, command.if_exists and error.state is SqlState.UNDEFINED_OBJECT, context)
        return "DROP SUBSCRIPTION"
    if found.slot:
        context.forbid_transaction_block("DROP SUBSCRIPTION")
        context.session.followers.retire(found, context)
    context.transaction.drop(found.oid)
    return "DROP SUBSCRIPTION"


def _find(name: str, verb: str, context: SessionContext) -> Subscription:
    found = context.catalog.catalog.subscription(context.session.database.oid, name)
    if found is None:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'subscription "{name}" does not exist')
    _require_superuser(verb, context)
    return found


def _require_superuser(verb: str, context: SessionContext) -> None:
    """A follower connects to any host as the server, and creates objects in any schema."""
    if not context.authority.superuser:
        raise refusal(f"must be superuser to {verb} subscriptions")


def _options(options: Iterable[s.Option], *more: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for option in options:
        name = option.name
        if name not in ("enabled", "slot_name", "origin", *_HINTS, *_AS_IT_IS_ANYWAY, *more):
            message = f'unrecognized subscription parameter: "{name}"'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        if name in given:
            message = "conflicting or redundant options"
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        given[name] = "true" if option.value is None else str(option.value)
    for name, value in _AS_IT_IS_ANYWAY.items():
        if _switch(given, name, default=value) != value:
            raise unsupported(f"a subscription with {name} = {given[name]}")
    if given.get("origin", "any") != "any":
        raise unsupported(f"a subscription with origin = {given['origin']}")
    return given


def _switch(given: Mapping[str, str], name: str, *, default: bool) -> bool:
    return bool(codec(BOOL).parse(given[name])) if name in given else default


def _configured(subscription: Subscription, given: Mapping[str, str]) -> Subscription:
    slot = None if given.get("slot_name") == "none" else given.get("slot_name", subscription.slot)
    enabled = _switch(given, "enabled", default=subscription.enabled)
    if slot is None and enabled:
        message = "a subscription without a slot name must be disabled"
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    if slot is not None and not re.fullmatch("[a-z0-9_]{1,63}", slot):
        hint = "Set slot_name to at most 63 lower case letters, numbers and underscores."
        raise SqlError(SqlState.INVALID_NAME, f'invalid replication slot name "{slot}"', hint=hint)
    return replace(subscription, slot=slot, enabled=enabled)
