"""The built-in functions and operators, with their OIDs and descriptions in the catalogs."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TypeVar

from ..catalog import objects
from ..catalog.objects import FIRST_USER_OID, PG_CATALOG_OID, Mode, RoutineParameter
from ..catalog.reader import Extension
from ..catalog.routines import routine_of
from ..planner.deparse.names import is_true_array
from ..values.functions import all_functions
from ..values.functions.declare import Function, Kind
from ..values.ranges import is_multirange
from ..values.settings import DEFINITIONS
from ..values.types import (
    ANY,
    ANYARRAY,
    ANYENUM,
    ANYMULTIRANGE,
    ANYRANGE,
    BYTEA,
    INT4,
    OID,
    REFCURSOR,
    Category,
    Type,
    array_of,
)
from ..values.volatility import Volatility
from .builtins import INFORMATION_SCHEMA_OID
from .type_facts import CSTRING, INTERNAL, LISTED_TYPES, io_function, is_read_with_modifier

_JSON_AGGREGATES = {
    "agg": "a JSON array of the values",
    "agg_strict": "a JSON array of the values that are not null",
    "object_agg": "a JSON object of the keys and values",
    "object_agg_strict": "a JSON object, leaving out null values",
    "object_agg_unique": "a JSON object, refusing a repeated key",
    "object_agg_unique_strict": "a JSON object, without null values, refusing a repeated key",
}

PURPOSES: Mapping[str, str] = {
    "any_value": "one of the values, whichever",
    "array_agg": "an array of the values",
    "avg": "the mean of the values",
    "bit_and": "the bits that are set in every value",
    "bit_or": "the bits that are set in some value",
    "bit_xor": "the bits that are set in an odd number of values",
    **dict.fromkeys(("bool_and", "every"), "boolean-and aggregate"),
    "bool_or": "boolean-or aggregate",
    "corr": "Pearson's correlation of y and x",
    "count": "how many rows there are, or values that are not null",
    "covar_pop": "the covariance of y and x, taken as a whole population",
    "covar_samp": "the covariance of y and x, taken as a sample",
    "cume_dist": "the share of rows that come before this one or tie with it",
    "dense_rank": "the place in the order, where ties leave no gaps",
    "first_value": "the value in the frame's first row",
    **{f"{it}_{name}": text for it in ("json", "jsonb") for name, text in _JSON_AGGREGATES.items()},
    "lag": "the value in an earlier row",
    "last_value": "the value in the frame's last row",
    "lead": "the value in a later row",
    "max": "the greatest value",
    "min": "the least value",
    "mode": "the value that occurs most often",
    "nth_value": "the value in the frame's nth row",
    "ntile": "which of n equal shares the row falls in",
    "percent_rank": "the rank, scaled to lie from 0 to 1",
    "percentile_cont": "the value at a fraction of the order, interpolated",
    "percentile_disc": "the first value at or after a fraction of the order",
    "range_agg": "the union of the ranges",
    "range_intersect_agg": "what all the ranges have in common",
    "rank": "the place in the order, where ties leave gaps",
    "regr_avgx": "the mean of x, over the complete pairs",
    "regr_avgy": "the mean of y, over the complete pairs",
    "regr_count": "how many pairs are complete",
    "regr_intercept": "where the fitted line meets the y axis",
    "regr_r2": "the share of the variance of y that the fitted line explains",
    "regr_slope": "how steep the fitted line is",
    "regr_sxx": "the squared deviations of x, added up",
    "regr_sxy": "the products of the deviations of x and y, added up",
    "regr_syy": "the squared deviations of y, added up",
    "row_number": "the row's number in its partition, from 1",
    **dict.fromkeys(("stddev", "stddev_samp"), "the standard deviation, taken as a sample"),
    "stddev_pop": "the standard deviation, taken as a whole population",
    "string_agg": "the values joined, with a delimiter between them",
    "sum": "the values added up",
    **dict.fromkeys(("variance", "var_samp"), "the variance, taken as a sample"),
    "var_pop": "the variance, taken as a whole population",
}


T = TypeVar("T")

_FIRST_ADDED_OID = 2_100_000_000
_KIND_LETTERS = {Kind.AGGREGATE: "a", Kind.ORDERED_SET: "a", Kind.WINDOW: "w"}


@dataclass(frozen=True, slots=True)
class ListedRoutine:
    name: str
    parameters: tuple[Type, ...]
    """A variadic one is the array type that PostgreSQL declares."""
    result: Type
    function: Function | None = None
    """None for a type's input and output functions, which are its codec and cannot be called."""
    stored: objects.Routine | None = None
    """Set if it is a user's."""

    @property
    def kind(self) -> Kind:
        return self.function.kind if self.function else Kind.SCALAR

    @property
    def kind_letter(self) -> str:
        """As `pg_proc.prokind`."""
        return self.stored.kind if self.stored else _KIND_LETTERS.get(self.kind, "f")

    @property
    def is_strict(self) -> bool:
        return self.function is None or self.function.strict

    @property
    def volatility(self) -> Volatility:
        return self.function.volatility if self.function else Volatility.IMMUTABLE

    @property
    def source(self) -> str:
        if self.stored is None:
            return self.name
        if self.stored.aggregation:
            return "aggregate_dummy"
        return "" if self.stored.bound else self.stored.body

    @property
    def schema_oid(self) -> int:
        if self.stored:
            return self.stored.parent_oid
        return INFORMATION_SCHEMA_OID if self.name.startswith("_pg_") else PG_CATALOG_OID

    @property
    def declared(self) -> tuple[RoutineParameter, ...]:
        """All its parameters, with their names and modes."""
        if self.stored:
            return self.stored.parameters
        function = self.function
        names = function.names if function and function.names else ("",) * len(self.parameters)
        inputs = list(map(RoutineParameter, names, self.parameters))
        if function and function.variadic:
            inputs[-1] = replace(inputs[-1], mode=Mode.VARIADIC)
        columns = function.columns if function else ()
        return (*inputs, *(RoutineParameter(it.name, it.type, Mode.OUT) for it in columns))

    @staticmethod
    def of(function: Function) -> "ListedRoutine":
        stored = routine_of(function)
        assert stored is not None
        inputs = tuple(each.type for each in stored.inputs)
        return ListedRoutine(stored.name, inputs, stored.result, function, stored)


@lru_cache(maxsize=16)
def routines(extensions: tuple[Extension, ...] = ()) -> Mapping[int, ListedRoutine]:
    """The built-in ones, and the functions among `extensions`."""
    added = enumerate((it for it in extensions if isinstance(it, Function)), _FIRST_ADDED_OID)
    return {
        **_built_in(),
        **{oid: ListedRoutine(f.name, f.parameters, f.result, f) for oid, f in added},
    }


@cache
def _built_in() -> Mapping[int, ListedRoutine]:
    callable_ = (each for each in _declared() if each.kind not in (Kind.OPERATOR, Kind.SYNTAX))
    found = {(each.name, each.parameters): each for each in (*_io_routines(), *callable_)}
    return numbered((_signature(each), each) for each in found.values())


@cache
def operators() -> Mapping[int, ListedRoutine]:
    return numbered((_signature(it), it) for it in _declared() if it.kind is Kind.OPERATOR)


@lru_cache(maxsize=16)
def routines_by_name(extensions: tuple[Extension, ...] = ()) -> Mapping[str, list[int]]:
    oids: dict[str, list[int]] = {}
    for oid, routine in routines(extensions).items():
        oids.setdefault(routine.name, []).append(oid)
    return oids


def setting_name(name: str) -> str:
    """As it is shown, such as `TimeZone`."""
    return DEFINITIONS[name].name if name in DEFINITIONS else name


def io_oid(type: Type, job: str) -> int:
    name = io_function(type, job)
    return routines_by_name()[name][0] if name else 0


def numbered(items: Iterable[tuple[str, T]]) -> dict[int, T]:
    """Each item under a built-in OID that follows from its signature, so that few ever move."""
    found: dict[int, T] = {}
    for signature, item in sorted(items, key=lambda pair: pair[0]):
        oid = zlib.crc32(signature.encode()) % FIRST_USER_OID
        while not oid or oid in found:
            oid = (oid + 1) % FIRST_USER_OID
        found[oid] = item
    return found


def _signature(routine: ListedRoutine) -> str:
    return f"{routine.name}{routine.parameters}"


def _declared() -> Iterator[ListedRoutine]:
    for name, overloads in all_functions().items():
        if not name.startswith("$"):
            yield from (ListedRoutine(name, _parameters(it), it.result, it) for it in overloads)


def _parameters(function: Function) -> tuple[Type, ...]:
    if function.variadic and function.parameters[-1].array_oid:
        return (*function.parameters[:-1], array_of(function.parameters[-1]))
    return function.parameters


def _io_routines() -> Iterator[ListedRoutine]:
    any_enum = Type(0, "", "", Category.ENUM)
    for type in (*(each for each in LISTED_TYPES if each != REFCURSOR), any_enum):
        value = ANYARRAY if is_true_array(type) else ANYENUM if type is any_enum else type
        if type.category is Category.RANGE:
            value = ANYMULTIRANGE if is_multirange(type) else ANYRANGE
        more = (OID,) if type is any_enum else (OID, INT4) * is_read_with_modifier(type)
        signatures = {
            "in": ((CSTRING, *more), value),
            "out": ((value,), CSTRING),
            "recv": ((INTERNAL, *more), value),
            "send": ((value,), BYTEA),
        }
        for job, signature in signatures.items():
            if name := io_function(type, job):
                yield ListedRoutine(name, *signature)
    yield ListedRoutine("domain_in", (CSTRING, OID, INT4), ANY)
    yield ListedRoutine("domain_recv", (INTERNAL, OID, INT4), ANY)
    yield ListedRoutine("array_subscript_handler", (INTERNAL,), INTERNAL)
