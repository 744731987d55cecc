"""The options in WITH (...). They are checked and recorded. Only `check_option` has an effect."""

from collections.abc import Callable, Iterable, Mapping

from ....planner.parse import syntax as s
from ....planner.parse.syntax import ObjectKind
from ....values.codecs import codec
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BOOL, FLOAT8, Type


def _read(type: Type, text: str) -> object:
    try:
        return codec(type).parse(text)
    except SqlError:
        return None


def _is_switch(text: str) -> bool:
    return _read(BOOL, text) is not None


def _between(low: float, high: float = 2**31 - 1) -> Callable[[str], bool]:
    return lambda text: isinstance(number := _read(FLOAT8, text), float) and low <= number <= high


def _is_switch_or_auto(text: str) -> bool:
    return text.lower() == "auto" or _is_switch(text)


_AUTOVACUUM_NUMBERS = (
    *("vacuum_threshold", "vacuum_max_threshold", "vacuum_scale_factor"),
    *("vacuum_insert_threshold", "vacuum_insert_scale_factor"),
    *("analyze_threshold", "analyze_scale_factor", "vacuum_cost_delay", "vacuum_cost_limit"),
    *("freeze_min_age", "freeze_max_age", "freeze_table_age"),
    *("multixact_freeze_min_age", "multixact_freeze_max_age", "multixact_freeze_table_age"),
)
_OF_TABLES: Mapping[str, Callable[[str], bool]] = {
    "fillfactor": _between(10, 100),
    "parallel_workers": _between(0, 1024),
    "toast_tuple_target": _between(128, 8160),
    "log_autovacuum_min_duration": _between(-1),
    "vacuum_max_eager_freeze_failure_rate": _between(0, 1),
    "vacuum_index_cleanup": _is_switch_or_auto,
    **dict.fromkeys(("autovacuum_enabled", "vacuum_truncate", "user_catalog_table"), _is_switch),
    **{f"autovacuum_{name}": _between(-1) for name in _AUTOVACUUM_NUMBERS},
}
_KNOWN: Mapping[ObjectKind, Mapping[str, Callable[[str], bool]]] = {
    ObjectKind.TABLE: _OF_TABLES,
    ObjectKind.MATERIALIZED_VIEW: _OF_TABLES,
    ObjectKind.VIEW: {
        "check_option": lambda text: text.lower() in ("local", "cascaded"),
        **dict.fromkeys(("security_barrier", "security_invoker"), _is_switch),
    },
    ObjectKind.INDEX: {
        "fillfactor": _between(10, 100),
        "buffering": _is_switch_or_auto,
        "gin_pending_list_limit": _between(64),
        "pages_per_range": _between(1, 131072),
        **dict.fromkeys(("deduplicate_items", "fastupdate", "autosummarize"), _is_switch),
    },
}


def storage_options(
    options: Iterable[s.Option], kind: ObjectKind, before: Iterable[str] = ()
) -> tuple[str, ...]:
    """As `pg_class.reloptions` has them, with those of `before` that are not set again."""
    given: dict[str, str] = {}
    for option in options:
        name, value = option.name, "true" if option.value is None else str(option.value)
        if name == "oids" and kind is ObjectKind.TABLE:
            if _read(BOOL, value) is not False:
                raise unsupported("a table WITH OIDS")
            continue
        is_valid = _KNOWN.get(kind, {}).get(name.removeprefix("toast."))
        if is_valid is None:
            raise _invalid(f'unrecognized parameter "{name}"')
        if name in given:
            raise _invalid(f'parameter "{name}" specified more than once')
        if not is_valid(value):
            raise _invalid(f'invalid value for option "{name}": {value}')
        given[name] = value
    kept = (each for each in before if each.partition("=")[0] not in given)
    return (*kept, *(f"{it}={value}" for it, value in given.items() if "." not in it))


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
