"""Checks a new value for a setting, and puts it in the form that SHOW prints."""

import re
from collections.abc import Callable, Mapping, Sequence

from ...catalog.authority import Authority
from ...planner.optimizer import disabled_rules
from ...planner.parse import quote_identifier
from ...planner.parse import syntax as s
from ...values.encodings import client_encoding
from ...values.errors import SqlError, SqlState, unsupported
from ...values.settings import DEFINITIONS, SettingContext, Settings
from ...values.settings.absent import ABSENT
from ...values.settings.definition import split_names
from ...values.temporal.zones import zone_setting

_CUSTOM_NAME = re.compile(r"(?!howdah\.)[^\W\d][\w$]*(\.[^\W\d][\w$]*)+")
_NAME_LIMIT = 63

_DATE_STYLES = {"iso": "ISO", "sql": "SQL", "postgres": "Postgres", "german": "German"}
_DATE_ORDERS = {
    "ymd": "YMD",
    **dict.fromkeys(("dmy", "euro", "european"), "DMY"),
    **dict.fromkeys(("mdy", "us", "noneuro", "noneuropean"), "MDY"),
}


_NAME_LISTS = ("search_path", "temp_tablespaces")
_WORD_LISTS = ("datestyle", "howdah.disabled_rules", "restrict_nonsystem_relation_kind")


def joined_values(name: str, values: Sequence[s.Literal]) -> str:
    texts = [each.text for each in values]
    if name in _NAME_LISTS:
        return ", ".join(map(quote_identifier, texts))
    if len(texts) > 1 and name not in _WORD_LISTS:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"SET {name} takes only one argument")
    return ", ".join(texts)


def unknown_setting(name: str) -> SqlError:
    if name.lower() in ABSENT:
        return unsupported(f'the parameter "{name}"')
    return SqlError(SqlState.UNDEFINED_OBJECT, f'unrecognized configuration parameter "{name}"')


def require_settable(name: str) -> None:
    """A name with a dot in it is the user's own, and is made by setting it."""
    definition = DEFINITIONS.get(name)
    if definition is None:
        if not _CUSTOM_NAME.fullmatch(name):
            raise unknown_setting(name)
    elif definition.scope not in (SettingContext.USER, SettingContext.SUPERUSER):
        when = " without restarting the server" if definition.scope is SettingContext.SERVER else ""
        message = f'parameter "{name}" cannot be changed{when}'
        raise SqlError(SqlState.CANT_CHANGE_RUNTIME_PARAM, message)


def require_allowed(name: str, authority: Authority) -> None:
    definition = DEFINITIONS.get(name)
    if definition and definition.scope is SettingContext.SUPERUSER and not authority.superuser:
        message = f'permission denied to set parameter "{name}"'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)


def checked_value(name: str, text: str, current: Settings) -> str:
    definition = DEFINITIONS.get(name)
    if definition is None:
        return text
    value = _CHECKS[name](text, current) if name in _CHECKS else definition.normalize(text)
    if definition.supported is not None and value not in definition.supported:
        raise unsupported(f'setting {definition.name} to "{value}"')
    return value


def _date_style(text: str, current: Settings) -> str:
    """A style, a field order or both. What is left out stays, but German implies DMY."""
    definition = DEFINITIONS["datestyle"]
    words = split_names(text)
    if words is None:
        raise definition.invalid(text, "List syntax is invalid.")
    words = [word.lower() for word in words]
    for word in words:
        if word not in (*_DATE_STYLES, *_DATE_ORDERS, "default"):
            raise definition.invalid(text, f'Unrecognized key word: "{word}".')
    styles = {_DATE_STYLES[word] for word in words if word in _DATE_STYLES}
    orders = {_DATE_ORDERS[word] for word in words if word in _DATE_ORDERS}
    if len(styles) > 1 or len(orders) > 1:
        raise definition.invalid(text, 'Conflicting "DateStyle" specifications.')
    style, order = (definition.default if "default" in words else current["datestyle"]).split(", ")
    if "German" in styles:
        order = "DMY"
    return f"{next(iter(styles), style)}, {next(iter(orders), order)}"


def _search_path(text: str, _: Settings) -> str:
    if split_names(text) is None:
        raise DEFINITIONS["search_path"].invalid(text, "List syntax is invalid.")
    return text


def _restricted_kinds(text: str, _: Settings) -> str:
    words = split_names(text)
    if words is None or not {each.lower() for each in words} <= {"view", "foreign-table"}:
        raise DEFINITIONS["restrict_nonsystem_relation_kind"].invalid(text)
    return text


def _temporary_tablespaces(text: str, _: Settings) -> str:
    for name in () if text == '""' else split_names(text) or ():
        if name != "pg_default":
            raise SqlError(SqlState.UNDEFINED_OBJECT, f'tablespace "{name}" does not exist')
    return text


def _naming(name: str, *existing: str) -> Callable[[str, Settings], str]:
    """The check of a setting that names an object, of which there are only these."""

    def check(text: str, _: Settings) -> str:
        if text not in existing:
            raise DEFINITIONS[name].invalid(text, f'"{text}" does not exist.')
        return text

    return check


def _disabled_rules(text: str, _: Settings) -> str:
    disabled_rules(text)
    return text


def _application_name(text: str, _: Settings) -> str:
    """Printable ASCII only, as it goes into the log."""
    data = text.encode()[:_NAME_LIMIT]
    return "".join(chr(byte) if 32 <= byte < 127 else f"\\x{byte:02x}" for byte in data)


_CHECKS: Mapping[str, Callable[[str, Settings], str]] = {
    "application_name": _application_name,
    "client_encoding": lambda text, _: client_encoding(text).name,
    "datestyle": _date_style,
    "default_table_access_method": _naming("default_table_access_method", "heap"),
    "default_tablespace": _naming("default_tablespace", "", "pg_default"),
    "restrict_nonsystem_relation_kind": _restricted_kinds,
    "temp_tablespaces": _temporary_tablespaces,
    "howdah.disabled_rules": _disabled_rules,
    "search_path": _search_path,
    "timezone": lambda text, _: zone_setting(text),
}
