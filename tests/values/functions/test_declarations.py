"""Declarations say what PostgreSQL's catalogs say, and definitions compute what it computes."""

import itertools
import random

import psycopg
import pytest

from howdah.values.casts import converter
from howdah.values.casts.lookup import declared_casts
from howdah.values.codecs import STANDARD, codec
from howdah.values.errors import SqlError, SqlState
from howdah.values.functions import all_functions
from howdah.values.functions.absent import ABSENT
from howdah.values.functions.declare import CallSite, Kind
from howdah.values.settings.absent import ABSENT as ABSENT_SETTINGS
from howdah.values.types import (
    BOOL,
    BYTEA,
    CITEXT,
    FLOAT4,
    FLOAT8,
    INT2,
    INT4,
    INT8,
    JSONB,
    NUMERIC,
    TEXT,
    Category,
)
from howdah.values.volatility import Volatility
from tests.values.functions.absent import absent_names, absent_settings

EDGES = {
    JSONB: ["1.50", '"a"', "null", "[]", "{}", '["a", [2], null]', '{"a": {"b": null}, "": [1]}'],
    BOOL: ["t", "f"],
    INT2: ["0", "1", "-1", "7", "16", "32767", "-32768"],
    INT4: ["0", "1", "-1", "2", "3", "-7", "33", "200", "2147483647", "-2147483647"],
    INT8: ["0", "1", "-1", "9", "9007199254740993", str(2**63 - 1), str(-(2**63))],
    FLOAT4: ["0", "-0", "-1", "0.1", "2.5", "3e38", "1e-45", "16777216", "NaN", "-inf"],
    FLOAT8: [
        *("0", "-0", "1", "-1", "0.5", "2.5", "0.3", "30", "90", "-270", "710", "-750"),
        *("1e23", "1e-200", "1.7e308", "5e-324", "NaN", "inf", "-inf"),
    ],
    NUMERIC: [
        *("0", "0.00", "1", "-1", "3", "0.5", "-2.5", "10", "0.001", "9999", "10000"),
        *("1.000000001", "123456789.123456789", "1e-30", "1e40", "NaN", "inf", "-inf"),
    ],
    TEXT: ["", "a", " a b ", "abcabc", ",", "a,b,,c", "ÄßǆİΣς", "hex", "base64", "YQ==", "a\\'"],
    BYTEA: ["", "a", "\\x00ff5c27", "abcabc", "\\xffffffff"],
}
LEFT_OUT = {
    *("repeat", "lpad", "rpad"),  # The largest integers ask for gigabytes.
    *("gamma", "lgamma"),  # Python computes them itself, to within a few units of the last place.
}
FUNCTIONS = [each for overloads in all_functions().values() for each in overloads]


def is_checked(function):
    definition = getattr(function.definition, "func", function.definition)
    home = getattr(definition, "__module__", None) or ""
    return (
        function.kind in (Kind.SCALAR, Kind.OPERATOR)
        and function.volatility is Volatility.IMMUTABLE
        and function.parameters
        and function.name not in LEFT_OUT
        and not function.name.startswith("$")
        and all(each in EDGES for each in (*function.parameters, function.result))
        and ("howdah" not in home or home.startswith("howdah.values"))
        and "patterns" not in home
    )


def ours(type, compute, *arguments):
    try:
        value = compute(*arguments)
    except SqlError as error:
        return error.state
    return None if value is None else codec(type).render(value)


def theirs(connection, expression, texts):
    result = connection.pgconn.exec_params(
        f"select {expression}".encode(), [t.encode() for t in texts]
    )
    value = result.error_field(psycopg.pq.DiagnosticField.SQLSTATE) or result.get_value(0, 0)
    return None if value is None else value.decode()


def spelled(function):
    arguments = [f"${n}::{type.name}" for n, type in enumerate(function.parameters, 1)]
    if function.kind is Kind.SCALAR:
        return f'"{function.name}"({", ".join(arguments)})'
    return " ".join([*arguments[:-1], function.name, arguments[-1]])


def calls(function, count):
    """Edge values as texts, and as the definition's arguments."""
    every = list(itertools.product(*(EDGES[type] for type in function.parameters)))
    site = [CallSite(STANDARD, function.parameters, function.result)] * function.contextual
    for texts in random.Random(1).sample(every, min(count, len(every))):
        pairs = zip(function.parameters, texts, strict=True)
        yield texts, site + [codec(type).parse(text) for type, text in pairs]


@pytest.fixture
def postgresql(oracle):
    with psycopg.connect(oracle, autocommit=True) as connection:
        yield connection


def test_definitions_agree_on_edge_values(postgresql):
    for function in filter(is_checked, FUNCTIONS):
        for texts, arguments in calls(function, 60):
            expected = theirs(postgresql, spelled(function), texts)
            assert ours(function.result, function.definition, *arguments) == expected, (
                function,
                texts,
            )


def test_what_is_declared_unable_to_fail_does_not():
    for function in filter(is_checked, FUNCTIONS):
        for texts, arguments in calls(function, 0 if function.can_fail else 200):
            outcome = ours(function.result, function.definition, *arguments)
            assert not isinstance(outcome, SqlState), (function, texts)


def test_casts_agree_on_edge_values(postgresql):
    for source, target in itertools.product(EDGES, repeat=2):
        for text in EDGES[source]:
            expected = theirs(postgresql, f"$1::{source.name}::{target.name}", [text])
            value = codec(source).parse(text)
            assert (
                ours(target, lambda s, t, v: converter(s, t, True)(v), source, target, value)
                == expected
            )


def test_casts_have_the_contexts_of_pg_cast(postgresql):
    listed = postgresql.execute("select castsource, casttarget, castcontext::text from pg_cast")
    contexts = {(source, target): context for source, target, context in listed}
    declared = {pair: rule.context.name[0].lower() for pair, rule in declared_casts().items()}
    built_in = {pair: context for pair, context in declared.items() if max(pair) < CITEXT.oid}
    assert built_in.items() <= contexts.items()


def test_signatures_are_those_of_pg_proc_and_pg_operator(postgresql):
    listed = postgresql.execute("""
        select proname, proargtypes::oid[], prorettype from pg_proc
        union all  -- As called without defaults, and with a variadic parameter's element type.
        select proname, proargtypes[:pronargs - pronargdefaults - 1], prorettype from pg_proc
        union all
        select proname, proargtypes[:pronargs - 2] || provariadic, prorettype from pg_proc
        union all
        select oprname, array_remove(array[oprleft, oprright], 0), oprresult from pg_operator
    """)
    # A parameter that takes a catalog's row is a `record` here.
    rows = dict(
        postgresql.execute(
            "select oid, 'record'::regtype::oid from pg_type where typrelid <> 0"
        ).fetchall()
    )
    signatures = {
        (name, tuple(rows.get(each, each) for each in parameters), result)
        for name, parameters, result in listed
    }
    names = {name for name, _, _ in signatures}
    unknown = [
        function
        for function in FUNCTIONS
        if function.name in names
        # PostgreSQL declares these once, over `anyrange`.
        and all(each.category is not Category.RANGE for each in function.parameters)
        and (function.name, tuple(each.oid for each in function.parameters), function.result.oid)
        not in signatures
    ]
    assert unknown == []


def test_each_function_of_postgresql_is_declared_or_known_to_be_absent(postgresql):
    assert absent_names(postgresql) <= ABSENT, "run python -m tests.values.functions.absent"


def test_so_is_each_of_its_settings(postgresql):
    assert absent_settings(postgresql) <= ABSENT_SETTINGS


@pytest.mark.parametrize(
    ("call", "state"),
    [("hashname('a')", "0A000"), ("public.hashname('a')", "42883"), ("hash_name('a')", "42883")],
)
def test_an_absent_function_is_told_from_a_misspelled_one(session, call, state):
    with pytest.raises(SqlError, match=r"hash_?name") as raised:
        session.query(f"select {call}")
    assert raised.value.state == state
