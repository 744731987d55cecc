"""ALTER ROLE and ALTER DATABASE with SET or RESET: the settings that new sessions start with."""

from dataclasses import replace

from ....catalog.checks import require_owner
from ....catalog.objects import Role
from ....catalog.roles import Preset
from ....planner.parse import syntax as s
from ....values.errors import unsupported
from ....values.settings import DEFINITIONS, SettingContext
from ...commands.ddl.lookup import find_database, find_role
from ...commands.ddl.roles import require_unreserved
from ...commands.results import Done
from ..execution import Execution
from ..setting_values import checked_value, joined_values, require_allowed, require_settable


def alter_presets(command: s.AlterPresets, context: Execution) -> Done:
    database = find_database(command.database, context) if command.database else None
    holder = find_role(command.role, context) if command.role else database
    if holder is None:
        raise unsupported("ALTER ROLE ALL without IN DATABASE")
    authority, change = context.authority, command.change
    if isinstance(holder, Role):
        require_unreserved(holder)
    if holder.oid != authority.role_oid:
        require_owner(holder, context)
    place = database.oid if database and isinstance(holder, Role) else 0
    name = change.name and change.name.lower()
    if name:
        require_settable(name)
        require_allowed(name, authority)

    def stays(preset: Preset) -> bool:
        definition = DEFINITIONS.get(preset.name)
        is_guarded = (
            definition and definition.scope is SettingContext.SUPERUSER and not authority.superuser
        )
        return preset.database_oid != place or name not in (None, preset.name) or bool(is_guarded)

    presets = [each for each in holder.presets if stays(each)]
    if name and isinstance(change, s.Set) and change.values:
        value = checked_value(name, joined_values(name, change.values), context.settings)
        presets.append(Preset(name, value, place))
    context.transaction.put(replace(holder, presets=tuple(presets)))
    return Done(f"ALTER {command.kind}")
