"""Views of the running server: settings, cursors, locks and the planner's rules."""

from dataclasses import dataclass

from ...catalog.objects import Relation
from ...planner.optimizer import rule_summaries
from ...values.datum import Array, Interval
from ...values.settings import DEFINITIONS, SettingDefinition, Settings, SettingType
from ...values.temporal.abbreviations import usual_meanings
from ...values.temporal.zones import require_zone, zone_names
from ..context import LockInfo, SystemContext
from ..inventory import Inventory
from ..rows import SystemRows, array, from_session, rows

_MICROSECONDS = 1_000_000


@from_session("howdah_rules")
def planner_rules(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        rule_summaries(db.catalog.extensions),
        name=lambda it: it.name,
        description=lambda it: it.description,
        essential=lambda it: it.essential,
        fired=lambda it: it.fired,
    )


@from_session("pg_settings")
def settings(db: Inventory, context: SystemContext) -> SystemRows:
    current, initial = context.settings, Settings()
    return rows(
        sorted(key for key, each in DEFINITIONS.items() if each.listed),
        name=lambda it: DEFINITIONS[it].name,
        setting=current.in_base_unit,
        unit=lambda it: DEFINITIONS[it].unit,
        short_desc=lambda it: DEFINITIONS[it].description,
        context=lambda it: DEFINITIONS[it].scope,
        vartype=lambda it: DEFINITIONS[it].kind,
        source=lambda it: "default" if current[it] == initial[it] else "session",
        min_val=lambda it: _limit(DEFINITIONS[it], DEFINITIONS[it].minimum),
        max_val=lambda it: _limit(DEFINITIONS[it], DEFINITIONS[it].maximum),
        enumvals=lambda it: array(DEFINITIONS[it].choices),
        boot_val=initial.in_base_unit,
        reset_val=initial.in_base_unit,
        pending_restart=False,
    )


def _limit(definition: SettingDefinition, value: float) -> str | None:
    if definition.kind is SettingType.INTEGER:
        return str(int(value))
    return f"{value:g}" if definition.kind is SettingType.REAL else None


@from_session("pg_locks")
def locks(db: Inventory, context: SystemContext) -> SystemRows:
    """Object locks and advisory locks. As in PostgreSQL, row locks are not listed."""
    return rows(
        ((each, _lock_tag(each, db)) for each in context.session.locks()),
        locktype=lambda it: it[1].kind,
        database=lambda it: it[1].database,
        relation=lambda it: it[1].relation,
        classid=lambda it: it[1].key[0],
        objid=lambda it: it[1].key[1],
        objsubid=lambda it: it[1].key[2],
        pid=lambda it: it[0].process_id,
        mode=lambda it: f"{it[0].mode.title().replace(' ', '')}Lock",
        granted=lambda it: it[0].granted,
        fastpath=False,
    )


@dataclass(frozen=True, slots=True)
class _LockTag:
    kind: str
    database: int | None
    relation: int | None = None
    key: tuple[int | None, int | None, int | None] = (None, None, None)


def _lock_tag(lock: LockInfo, db: Inventory) -> _LockTag:
    if isinstance(lock.target, tuple):
        database, numbers = lock.target
        halves = divmod(numbers[0] % 2**64, 2**32) if len(numbers) == 1 else numbers
        return _LockTag(
            "advisory", database, key=(halves[0] % 2**32, halves[1] % 2**32, len(numbers))
        )
    found = db.catalog.get(lock.target)
    if found and not isinstance(found, Relation):
        return _LockTag("object", None, key=(None, lock.target, 0))
    schema = found and db.catalog.get(found.parent_oid)
    return _LockTag("relation", schema and schema.parent_oid, lock.target)


@from_session("pg_prepared_statements")
def prepared_statements(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        context.session.prepared_statements(),
        name=lambda it: it.name,
        statement=lambda it: it.text,
        prepare_time=lambda it: it.prepare_time,
        parameter_types=lambda it: Array.of(tuple(each.oid for each in it.parameter_types)),
        result_types=lambda it: array(each.oid for each in it.result_types or ()),
        from_sql=lambda it: it.from_sql,
    )


@from_session("pg_cursors")
def cursors(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        context.session.open_cursors(),
        name=lambda it: it.name,
        statement=lambda it: it.text,
        is_holdable=lambda it: it.holdable,
        is_binary=lambda it: it.binary,
        is_scrollable=lambda it: it.scrollable,
        creation_time=lambda it: it.creation_time,
    )


@from_session("pg_timezone_names")
def time_zones(db: Inventory, context: SystemContext) -> SystemRows:
    now = context.transaction_time
    return rows(
        ((name, require_zone(name).period_at(now)) for name in sorted(zone_names().values())),
        name=lambda it: it[0],
        abbrev=lambda it: it[1].abbreviation,
        utc_offset=lambda it: Interval(0, 0, it[1].offset * _MICROSECONDS),
        is_dst=lambda it: it[1].is_daylight,
    )


@from_session("pg_timezone_abbrevs")
def zone_abbreviations(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        sorted(usual_meanings(context.transaction_time).items()),
        abbrev=lambda it: it[0],
        utc_offset=lambda it: Interval(0, 0, it[1].offset * _MICROSECONDS),
        is_dst=lambda it: it[1].is_daylight,
    )
