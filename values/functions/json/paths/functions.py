"""The `jsonb_path_*` functions, `@?` and `@@`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .....native.registers import Flag
from .....native.strings import Text
from ....compiled.forms import Value
from ....compiled.site import Site, only_if
from ....errors import SqlError, SqlState
from ....json.tree import load
from ....jsonpath.reader import read_path
from ....types import BOOL, JSONB, JSONPATH
from ....volatility import Volatility
from ...declare import CallSite, function, operator, set_returning
from .compiled import TRUE, UNKNOWN, all_items, found_in, has_plain_path, has_plain_test, truth_in
from .evaluation import PathEvaluation
from .items import Item, PathError, as_array, as_jsonb
from .moments import Calendar


def _found(evaluation: PathEvaluation) -> list[Item]:
    return list(evaluation.items_before_error() if evaluation.is_silent else evaluation.items())


def _exists(evaluation: PathEvaluation) -> bool | None:
    try:
        return evaluation.exists()
    except PathError:
        if not evaluation.is_silent:
            raise
        return None


def _match(evaluation: PathEvaluation) -> bool | None:
    match _found(evaluation):
        case [bool() | None as truth]:
            return truth
        case _ if evaluation.is_silent:
            return None
        case _:
            message = "single boolean result is expected"
            raise SqlError(SqlState.SINGLETON_SQL_JSON_ITEM_REQUIRED, message)


def _each(evaluation: PathEvaluation) -> Iterator[str]:
    return map(as_jsonb, _found(evaluation))


def _first(evaluation: PathEvaluation) -> str | None:
    return next(_each(evaluation), None)


def _array(evaluation: PathEvaluation) -> str:
    return as_array(_found(evaluation))


def _evaluated(
    result: Callable[[PathEvaluation], object],
    may_use_zone: bool,
    site: CallSite,
    jsonb: str,
    path: str,
    variables: str = "{}",
    is_silent: bool = True,
) -> object:
    if not isinstance(named := load(variables), dict):
        detail = 'Jsonpath parameters should be encoded as key-value pairs of "vars" object.'
        message = '"vars" argument is not an object'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, detail=detail)
    calendar = Calendar(site.environment, may_use_zone)
    return result(
        PathEvaluation(read_path(path), load(jsonb), named, calendar, is_silent=is_silent)
    )


def _check_variables(site: Site, others: tuple[Any, ...]) -> None:
    if len(others) > 1:
        site.fail_if(others[1].byte(0) != ord("{"))


@only_if(has_plain_path)
def _finds(site: Site, jsonb: Text, *others: Any) -> Flag:
    _check_variables(site, others)
    return found_in(site, jsonb).total != 0


@only_if(has_plain_test)
def _holds(site: Site, jsonb: Text, *others: Any) -> Value:
    _check_variables(site, others)
    truth = truth_in(site, jsonb)
    return Value(BOOL, truth == TRUE, truth == UNKNOWN)


@only_if(has_plain_path)
def _find_first(site: Site, jsonb: Text, *others: Any) -> Value:
    _check_variables(site, others)
    first, total = found_in(site, jsonb)
    return Value(JSONB, first, total == 0)


@only_if(has_plain_path)
def _find_all(site: Site, jsonb: Text, *others: Any) -> Text:
    _check_variables(site, others)
    return all_items(site, jsonb)


for declare, name, result, type, form in (
    (function, "exists", _exists, BOOL, _finds),
    (function, "match", _match, BOOL, _holds),
    (set_returning, "query", _each, JSONB, None),
    (function, "query_array", _array, JSONB, _find_all),
    (function, "query_first", _first, JSONB, _find_first),
):
    for suffix, volatility in {"": Volatility.IMMUTABLE, "_tz": Volatility.STABLE}.items():
        declare(
            f"jsonb_path_{name}{suffix}",
            [JSONB, JSONPATH, JSONB, BOOL],
            type,
            volatility=volatility,
            contextual=True,
            names=("target", "path", "vars", "silent"),
            defaults=("{}", False),
            compiled=form,
        )(partial(_evaluated, result, bool(suffix)))

# JDBC takes `?` for a parameter, so its users call these by name.
for symbol, name, result, form in (
    ("@?", "exists", _exists, _finds),
    ("@@", "match", _match, _holds),
):
    for declare, spelling in ((operator, symbol), (function, f"jsonb_path_{name}_opr")):
        declare(spelling, [JSONB, JSONPATH], BOOL, contextual=True, compiled=form)(
            partial(_evaluated, result, False)
        )
