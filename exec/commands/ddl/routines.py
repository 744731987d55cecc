"""CREATE and ALTER of functions, procedures and aggregates."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ....catalog.checks import refusal, require, require_owner, require_usable
from ....catalog.objects import (
    AggregateDefinition,
    Attribute,
    Mode,
    Routine,
    RoutineKind,
    RoutineParameter,
    StoredSql,
    type_identity,
)
from ....catalog.privileges import Creatable, Privilege
from ....catalog.routines import routine_of, variadic_element, with_current_types
from ....catalog.state import FullName
from ....planner.bodies import program_of, result_reader, sql_statements, statements_of
from ....planner.parse import quote_identifier
from ....planner.parse import syntax as s
from ....planner.parse.syntax import plpgsql as pl
from ....planner.plan.expressions import Call
from ....planner.plan.operators import ONE_ROW
from ....planner.validate import (
    Variables,
    bind_default,
    bind_statements,
    is_polymorphic,
    resolve_declared_type,
    validate,
)
from ....values import types as t
from ....values.codecs import codec
from ....values.errors import SqlError, SqlState, unsupported
from ....values.ranges import new_family
from ....values.types import Category, Type, record_of
from ....values.volatility import Volatility
from ..context import QueryContext, SessionContext
from .defaults import initial_acl
from .lookup import find_altered
from .naming import require_free_signature, schema_for

_MOST_PARAMETERS = 100


def create_routine(command: s.CreateRoutine, context: QueryContext) -> str:
    options, is_standard = command.options, command.standard_body is not None
    kind = RoutineKind.PROCEDURE if command.is_procedure else RoutineKind.FUNCTION
    routine = _new(command.name, kind, command.parameters, context)
    language = _language(options.language or ("sql" if is_standard else None))
    if is_standard == (options.body is not None):
        raise _invalid(f"{'duplicate' if is_standard else 'no'} function body specified")
    if is_standard and language != "sql":
        raise _invalid("inline SQL function body only valid for language SQL")
    routine = replace(
        routine,
        result=_result(command, routine, context),
        returns_set=command.returns_set,
        rows=1000.0 * command.returns_set,
        language=language,
        body=command.standard_body or options.body or "",
    )
    routine = _with_options(routine, options, context)
    _check_types(routine)
    if is_standard:
        routine = replace(routine, bound=_bound(routine, command.script, context))
    # It is stored first, so that its body can call it.
    routine = _store(routine, context, or_replace=command.or_replace)
    if is_standard or context.settings.flag("check_function_bodies"):
        _check_body(routine, context)
    return f"CREATE {kind.name}"


def alter_routine(command: s.AlterRoutine, context: QueryContext) -> str:
    routine = find_altered(command.kind, command.name, context, if_exists=False)
    assert isinstance(routine, Routine)
    if routine.aggregation:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{routine.name}" is an aggregate function')
    context.transaction.put(_with_options(routine, command.options, context))
    return f"ALTER {command.kind}"


def _new(
    name: s.ObjectName,
    kind: RoutineKind,
    parameters: Sequence[s.RoutineParameter],
    context: SessionContext,
) -> Routine:
    schema, owner_oid = schema_for(name, context), context.session.role.oid
    routine = Routine(
        oid=context.transaction.new_oid(),
        name=name.last,
        parent_oid=schema.oid,
        owner_oid=owner_oid,
        acl=initial_acl(Creatable.FUNCTION, schema, owner_oid, context),
        kind=kind,
        parameters=tuple(_parameter(each, context) for each in parameters),
        result=t.VOID,
    )
    _check_parameters(routine)
    return routine


def _type(node: s.TypeName | s.TypeOf, context: SessionContext) -> Type:
    type = resolve_declared_type(node, context.catalog).unmodified
    require_usable([type], context)
    return type


def _parameter(node: s.RoutineParameter, context: SessionContext) -> RoutineParameter:
    parameter = RoutineParameter(node.name, _type(node.type, context), node.mode or Mode.IN)
    if node.default is None:
        return parameter
    if not parameter.is_input:
        raise _invalid("only input parameters can have default values")
    column = Attribute(0, node.name, parameter.type)
    default = bind_default(node.default, column, context.catalog, context)
    return replace(parameter, default=default.stored)


def _check_parameters(routine: Routine) -> None:
    arguments, modes = routine.arguments, {each.mode for each in routine.parameters}
    if len(routine.parameters) > _MOST_PARAMETERS:
        message = f"functions cannot have more than {_MOST_PARAMETERS} arguments"
        raise SqlError(SqlState.TOO_MANY_ARGUMENTS, message)
    if Mode.TABLE in modes and not modes.isdisjoint([Mode.OUT, Mode.INOUT]):
        message = "OUT and INOUT arguments aren't allowed in TABLE functions"
        raise SqlError(SqlState.SYNTAX_ERROR, message)
    for place, each in enumerate(arguments):
        if each.mode is Mode.VARIADIC and place < len(arguments) - 1:
            raise _invalid("VARIADIC parameter must be the last input parameter")
        if each.mode is Mode.VARIADIC and not (variadic_element(each.type) or each.type == t.ANY):
            raise _invalid("VARIADIC parameter must be an array")
        if place and arguments[place - 1].default and not each.default:
            raise _invalid("parameters after one with a default value must also have defaults")
    for group in (routine.inputs, [each for each in routine.parameters if each.is_output]):
        names = [each.name for each in group if each.name]
        if repeated := next((each for each in names if names.count(each) > 1), None):
            raise _invalid(f'parameter name "{repeated}" used more than once')


def _language(name: str | None) -> str:
    if name is None:
        raise _invalid("no language specified")
    if name in ("c", "internal") or (name.startswith("pl") and name != "plpgsql"):
        raise unsupported(f"a function in the language {name}")
    if name not in ("sql", "plpgsql"):
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'language "{name}" does not exist')
    return name


def _result(command: s.CreateRoutine, routine: Routine, context: SessionContext) -> Type:
    outputs = [each.type for each in routine.parameters if each.is_output]
    implied = t.RECORD if routine.returns_row else next(iter(outputs), None)
    if command.result is None:
        if implied is None and not command.is_procedure:
            raise _invalid("function result type must be specified")
        return implied or t.VOID
    result = _type(command.result, context)
    if implied and type_identity(result) != type_identity(implied):
        raise _invalid(f"function result type must be {implied.sql_name} because of OUT parameters")
    return result


def _with_options(routine: Routine, given: s.RoutineOptions, context: QueryContext) -> Routine:
    of_functions = (given.volatility, given.strict, given.leakproof, given.parallel, given.cost)
    if routine.kind is RoutineKind.PROCEDURE and {*of_functions, given.rows} != {None}:
        raise _invalid("invalid attribute in procedure definition")
    if given.leakproof and not context.authority.superuser:
        raise refusal("only superuser can define a leakproof function")
    if any(each is not None and each <= 0 for each in (given.cost, given.rows)):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "COST and ROWS must be positive")
    if given.rows and not routine.returns_set:
        message = "ROWS is not applicable when function does not return a set"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    names = ("strict", "security_definer", "leakproof", "parallel", "cost", "rows")
    changes = {name: value for name in names if (value := getattr(given, name)) is not None}
    if given.volatility:
        changes["volatility"] = Volatility[given.volatility.upper()]
    settings = dict(routine.settings)
    for each in given.settings:
        if each.name is None:
            settings.clear()
        elif each.values == ():
            settings.pop(each.name.lower(), None)
        else:
            settings[each.name.lower()] = context.checked_setting(each.name.lower(), each.values)
    return replace(routine, **changes, settings=tuple(settings.items()))


def _check_types(routine: Routine) -> None:
    results = [routine.result, *(each.type for each in routine.columns)]
    inputs = [each.type for each in routine.inputs]
    for family in t.POLYMORPHIC_FAMILIES:
        # A subtype does not tell its range, since it may have several.
        for kin in (family, [each for each in family if each in t.POLYMORPHIC_RANGES]):
            if any(it.is_a(*kin) for it in results) and not any(it.is_a(*kin) for it in inputs):
                raise _invalid("cannot determine result data type")
    if routine.kind is RoutineKind.AGGREGATE:
        return
    is_sql = routine.language == "sql"
    if routine.result.is_a(t.TRIGGER) and (is_sql or routine.parameters):
        raise _invalid("a trigger function must be in PL/pgSQL, and have no declared arguments")
    for each in (*inputs, *results):
        is_known = (each.element or each).is_a(
            t.VOID, t.TRIGGER, t.RECORD, *chain(*t.POLYMORPHIC_FAMILIES)
        )
        is_open = each.is_a(t.VOID, t.TRIGGER) or (is_sql and each == t.RECORD)
        if (each.category is Category.PSEUDO and not is_known) or (is_open and each in inputs):
            state = (
                SqlState.INVALID_FUNCTION_DEFINITION if is_sql else SqlState.FEATURE_NOT_SUPPORTED
            )
            raise SqlError(state, f"functions cannot take or return type {each.sql_name}")


def _queries(
    statements: Sequence[pl.Sql], types: Sequence[Type]
) -> list[tuple[s.Query | s.Write, Variables, Sequence[Type]]]:
    return [
        (each.statement.command, Variables(each.names), [types[slot] for slot in each.slots])
        for each in statements
        if isinstance(each.statement, s.Statement)
        and isinstance(each.statement.command, s.Query | s.Write)
    ]


def _bound(routine: Routine, script: str, context: SessionContext) -> StoredSql:
    types = [each.type for each in routine.inputs]
    if any(map(is_polymorphic, types)):
        raise _invalid("SQL function with unquoted function body cannot have polymorphic arguments")
    statements = statements_of(replace(routine, body=script))
    return bind_statements(script, _queries(statements, types), context.catalog, context)


def _check_body(routine: Routine, context: QueryContext) -> None:
    try:
        if routine.language == "plpgsql":
            for variable in program_of(routine).block.variables:
                if variable.type and variable.like is None:
                    resolve_declared_type(variable.type, context.catalog)
        else:
            path = dict(routine.settings).get("search_path")
            _check_sql(routine, context.with_search_path(path) if path else context)
    except SqlError as error:
        error.position = None  # It points into the body, and not into the statement.
        error.context = f'{routine.language} function "{routine.name}"'
        raise


def _check_sql(routine: Routine, context: QueryContext) -> None:
    statements, types = statements_of(routine), [each.type for each in routine.inputs]
    if any(map(is_polymorphic, types)):
        return
    columns = None
    for statement in statements:
        columns = None
        for query, variables, own in _queries([statement], types):
            variables = variables._replace(bound=routine.bound)
            columns = validate(query, context.catalog, context, own, variables=variables).columns
    if not routine.result.is_a(t.VOID):
        result = record_of(routine.columns) if routine.returns_row else routine.result
        given = None if columns is None else [each.type for each in columns]
        result_reader(given, result, routine, context.catalog, context)


def _store(routine: Routine, context: SessionContext, *, or_replace: bool) -> Routine:
    old = context.catalog.catalog.named(FullName.of(routine))
    if not or_replace:
        require_free_signature(routine, context)
    elif isinstance(old, Routine):
        require_owner(old, context)
        _require_compatible(with_current_types(old, context.catalog.object), routine)
        routine = replace(
            routine, oid=old.oid, owner_oid=old.owner_oid, acl=old.acl, comment=old.comment
        )
    context.transaction.put(routine)
    return routine


def _require_compatible(old: Routine, new: Routine) -> None:
    """Whatever calls it must go on meaning the same."""

    def result(routine: Routine) -> object:
        columns = routine.columns if routine.returns_row else ()
        return type_identity(routine.result), routine.returns_set, columns

    def fail(message: str) -> SqlError:
        error = _invalid(message)
        error.hint = f"Use DROP {old.kind.name} first."
        return error

    if old.kind is not new.kind:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, "cannot change routine kind")
    if result(old) != result(new):
        raise fail("cannot change return type of existing function")
    for before, after in zip(old.inputs, new.inputs, strict=True):
        if before.name and before.name != after.name:
            raise fail(f'cannot change name of input parameter "{before.name}"')
        if before.default and not after.default:
            raise fail("cannot remove parameter defaults from existing function")


def create_aggregate(command: s.CreateAggregate, context: QueryContext) -> str:
    routine = _new(command.name, RoutineKind.AGGREGATE, command.parameters, context)
    if any(each.is_output or each.default for each in routine.parameters):
        raise unsupported("an aggregate with outputs or defaults")
    inputs, state = [each.type for each in routine.parameters], _type(command.state_type, context)
    if state.category is Category.PSEUDO and not (is_polymorphic(state) or state.fields):
        raise _invalid(f"aggregate transition data type cannot be {state.sql_name}")
    _check_types(replace(routine, result=state))
    is_variadic = any(each.mode is Mode.VARIADIC for each in routine.parameters)
    step, call = _support(command.step, [state, *inputs], context, is_variadic=is_variadic)
    if not call.type.is_a(_example(state)):
        message = f"return type of transition function {command.step} is not {state.sql_name}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    if command.initial is None:
        if call.function.strict and inputs[:1] != [state]:
            raise _invalid(
                "must not omit initial value when transition function is strict "
                "and transition type is not compatible with input type"
            )
    elif not is_polymorphic(state):
        codec(state, context).parse(command.initial)
    final, result, volatility = None, state, call.function.volatility
    if command.final:
        types = [state, *inputs] if command.final_extra else [state]
        is_variadic &= command.final_extra
        final, call = _support(command.final, types, context, is_variadic=is_variadic)
        is_open = is_polymorphic(call.function.result) and any(map(is_polymorphic, types))
        result = call.function.result if is_open else call.type.plain
        volatility = max(volatility, call.function.volatility)
    aggregation = AggregateDefinition(state, command.initial, step, final)
    routine = replace(
        routine, result=result, language="internal", volatility=volatility, aggregation=aggregation
    )
    _check_types(routine)
    _store(routine, context, or_replace=command.or_replace)
    return "CREATE AGGREGATE"


def _example(type: Type) -> Type:
    """A type that no function takes but a polymorphic one, to stand for a polymorphic type."""
    if type.is_a(t.ANYARRAY, t.ANYCOMPATIBLEARRAY):
        return t.array_of(t.ACLITEM)
    if type.is_a(*t.POLYMORPHIC_RANGES):
        single, multiple = new_family(t.ACLITEM, (-1, "anyrange", 0), (-2, "anymultirange", 0))
        return single if type.is_a(t.ANYRANGE, t.ANYCOMPATIBLERANGE) else multiple
    return t.ACLITEM if is_polymorphic(type) else type


def _support(
    name: s.ObjectName, types: Sequence[Type], context: QueryContext, *, is_variadic: bool
) -> tuple[StoredSql, Call]:
    """The query that calls one of an aggregate's functions, and that call."""
    *first, last = (f"${number}" for number in range(1, len(types) + 1))
    listed = ", ".join([*first, "VARIADIC " * is_variadic + last])
    text = f"SELECT {'.'.join(map(quote_identifier, name.parts))}({listed})"
    queries = _queries(sql_statements(text, "", ("",) * len(types)), list(map(_example, types)))
    ((query, variables, own),) = queries
    try:
        plan = validate(query, context.catalog, context, own, variables=variables).plan
    except SqlError as error:
        error.position = None
        raise
    call = next(iter(plan.expressions), None)
    if not isinstance(call, Call) or plan.inputs != [ONE_ROW]:
        raise SqlError(SqlState.DATATYPE_MISMATCH, f"{name} is not a function of single values")
    if called := routine_of(call.function):
        require(called, context, Privilege.EXECUTE)
    return bind_statements(text, queries, context.catalog, context), call


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_FUNCTION_DEFINITION, message)
