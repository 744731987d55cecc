"""Makes a SQL function of a Python one, from its annotations."""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, cast, get_args, get_origin

from ...values.codecs.strings import MAX_NAME_BYTES
from ...values.datum import Datum
from ...values.functions import overloads
from ...values.functions.declare import Function, Kind
from ...values.volatility import Volatility
from .arrays import ArrayCaller, array_type
from .conversions import Conversion, conversion_for
from .faults import raised_by

VolatilityName: TypeAlias = Literal["volatile", "stable", "immutable"]


def declared_function(
    python: Callable[..., object], name: str | None, volatility: VolatilityName
) -> Function:
    name = _checked_name(getattr(python, "__name__", "") if name is None else name)
    if volatility not in get_args(VolatilityName):
        raise ValueError(f"volatility must be volatile, stable or immutable, not {volatility!r}")
    if inspect.iscoroutinefunction(python) or inspect.isasyncgenfunction(python):
        raise TypeError(f"{name} is async, and SQL calls a function on a thread")
    signature = _signature(python, name)
    parameters = list(signature.parameters.values())
    if on_arrays := _array_function(python, name, signature, Volatility[volatility.upper()]):
        return on_arrays
    inputs = [_input(each, name) for each in parameters]
    kind, output = _output(signature.return_annotation, name)
    keywords = tuple(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
    caller = _Caller(name, python, inputs, keywords, output)
    return Function(
        kind,
        name,
        tuple(each.type for each in inputs),
        output.type,
        caller.values if kind is Kind.SET_RETURNING else caller.value,
        Volatility[volatility.upper()],
        strict=bool(inputs) and not any(each.optional for each in inputs),
        names=tuple(each.name for each in parameters),
        defaults=_defaults(parameters, inputs, name),
    )


def _array_function(
    python: Callable[..., object], name: str, signature: inspect.Signature, volatility: Volatility
) -> Function | None:
    """None if no annotation is of an Arrow array."""
    parameters = list(signature.parameters.values())
    found = [array_type(it.annotation, f'parameter "{it.name}" of {name}') for it in parameters]
    output = array_type(signature.return_annotation, f"the result of {name}")
    if not output and not any(found):
        return None
    inputs = tuple(filter(None, found))
    is_plain = all(
        it.kind <= it.POSITIONAL_OR_KEYWORD and it.default is it.empty for it in parameters
    )
    if not (output and inputs and len(inputs) == len(found) and is_plain):
        raise TypeError(f"{name} must take only Arrow arrays, with no defaults, and return one")
    caller = ArrayCaller(name, python, inputs, output)
    return Function(
        Kind.SCALAR,
        name,
        inputs,
        output,
        caller.value,
        volatility,
        strict=False,
        names=tuple(signature.parameters),
        kernel=caller.column,
    )


@dataclass(frozen=True, slots=True)
class _Caller:
    name: str
    python: Callable[..., object]
    inputs: Sequence[Conversion]
    keywords: tuple[str, ...]
    """The last parameters, which Python passes only by name."""
    output: Conversion

    def value(self, *datums: Datum) -> Datum:
        try:
            return self._datum(self._call(datums))
        except (Exception, SystemExit) as fault:
            raise raised_by(f"function {self.name}", fault) from None

    def values(self, *datums: Datum) -> Iterator[Datum]:
        try:
            yield from map(self._datum, cast("Iterable[object] | None", self._call(datums)) or ())
        except (Exception, SystemExit) as fault:
            raise raised_by(f"function {self.name}", fault) from None

    def _call(self, datums: Sequence[Datum]) -> object:
        arguments: list[object] = []
        for conversion, datum in zip(self.inputs, datums, strict=True):
            if datum is None and not conversion.optional:
                return None
            arguments.append(None if datum is None else conversion.to_python(datum))
        if not self.keywords:
            return self.python(*arguments)
        cut = -len(self.keywords)
        by_name = dict(zip(self.keywords, arguments[cut:], strict=True))
        return self.python(*arguments[:cut], **by_name)

    def _datum(self, value: object) -> Datum:
        return None if value is None else self.output.to_datum(value)


def _checked_name(name: str) -> str:
    """In lower case, which is what SQL makes of a name without quotes."""
    name = name.lower()
    if not name.isidentifier() or len(name.encode()) > MAX_NAME_BYTES or name.startswith("_pg_"):
        raise ValueError(f"{name!r} cannot name a SQL function; give it another with name=")
    if overloads(name):
        raise ValueError(f"{name} is a built-in function; give yours another name with name=")
    return name


def _signature(python: Callable[..., object], name: str) -> inspect.Signature:
    try:
        return inspect.signature(python, eval_str=True)
    except (NameError, ValueError) as error:
        raise TypeError(f"cannot read the annotations of {name}: {error}") from None


def _input(parameter: inspect.Parameter, function: str) -> Conversion:
    what = f'parameter "{parameter.name}" of {function}'
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(f"{what} takes any number of arguments; annotate a list instead")
    if parameter.annotation is parameter.empty:
        raise TypeError(f"{what} needs an annotation, such as {parameter.name}: int")
    conversion = conversion_for(parameter.annotation, what)
    return replace(conversion, optional=True) if parameter.default is None else conversion


def _output(annotation: object, function: str) -> tuple[Kind, Conversion]:
    what = f"the result of {function}"
    if annotation is inspect.Signature.empty:
        raise TypeError(f"{what} needs an annotation, such as -> int")
    if get_origin(annotation) in (Iterator, Iterable, Generator) and get_args(annotation):
        return Kind.SET_RETURNING, conversion_for(get_args(annotation)[0], what)
    return Kind.SCALAR, conversion_for(annotation, what)


def _defaults(
    parameters: Sequence[inspect.Parameter], inputs: Sequence[Conversion], function: str
) -> tuple[Datum, ...]:
    defaults: list[Datum] = []
    for parameter, conversion in zip(parameters, inputs, strict=True):
        value: object = parameter.default
        if value is not parameter.empty:
            defaults.append(None if value is None else conversion.to_datum(value))
        elif defaults:
            what = f'parameter "{parameter.name}" of {function}'
            raise TypeError(f"{what} needs a default, because one before it has one")
    return tuple(defaults)
