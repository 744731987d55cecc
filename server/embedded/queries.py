"""Runs a program's statements in a session of its own process, with no socket."""

import threading
import weakref
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, cast

import numpy as np

from ...catalog.objects import BOOTSTRAP_ROLE_OID, Role
from ...exec.commands import results
from ...exec.session import Engine, Session
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.types import Type
from .conversions import PYTHON_TYPES, Conversion, conversion_for
from .results import Result

_INTEGER, _INSTANT = Annotated[int, "integer"], Annotated[datetime, "timestamptz"]
_TEXT = conversion_for(str, "a parameter")


class _Own:
    """A thread's session, which ends with the thread."""

    def __init__(self, session: Session) -> None:
        self.session, self.is_busy = session, False
        self.close = weakref.finalize(self, session.close)


class Sessions:
    """Each thread has one, so its settings and its transaction last from call to call."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._local = threading.local()
        self._open: weakref.WeakSet[_Own] = weakref.WeakSet()

    def run(
        self, query: str, parameters: Sequence[object], tell: Callable[[str], object]
    ) -> Result:
        if isinstance(parameters, str | bytes | dict):
            raise TypeError("the parameters are a list or a tuple, for $1, $2 and so on")
        own = self._own()
        if own.is_busy:
            raise RuntimeError("a registered function cannot run a statement inside its own")
        session, own.is_busy = own.session, True
        try:
            session.start_request()
            return _run(session, query, list(map(_plain, parameters)))
        except BaseException:
            session.fail()
            raise
        finally:
            session.end_cycle()
            own.is_busy = False
            for notice in iter(session.next_notice, None):
                tell(notice.message)

    def close(self) -> None:
        for each in list(self._open):
            each.close()

    def _own(self) -> _Own:
        own: _Own | None = getattr(self._local, "own", None)
        if own is None:
            user = self._engine.store.catalog.require(BOOTSTRAP_ROLE_OID, Role).name
            own = self._local.own = _Own(self._engine.connect(user=user))
            self._open.add(own)
        elif own.session.terminated:
            self._local.own = None
            own.close()
            own.session.check_terminated()
        return own


def _run(session: Session, query: str, parameters: Sequence[object]) -> Result:
    found: list[Result] = []

    def deliver(result: results.Result, environment: Environment) -> str:
        found[:] = [Result(result, environment)]
        return found[0].tag

    if parameters:
        _run_with(session, query, parameters, deliver)
    else:
        list(session.run_script(query, deliver))
    if not found:
        raise ValueError("the query has no statement")
    return found[0]


def _run_with(
    session: Session,
    query: str,
    parameters: Sequence[object],
    deliver: Callable[[results.Result, Environment], str],
) -> None:
    conversions = [_conversion(each, f"parameter ${at}") for at, each in enumerate(parameters, 1)]
    session.prepare("", query, [each.type.oid if each else 0 for each in conversions])
    prepared = session.prepared("")
    if (count := len(prepared.parameter_types)) != len(parameters):
        raise TypeError(f"the query has {count} parameters, and {len(parameters)} are given")

    def read_values(types: Sequence[Type], environment: Environment) -> list[Datum]:
        values: list[Datum] = []
        for value, conversion, type in zip(parameters, conversions, types, strict=True):
            if conversion:
                values.append(conversion.to_datum(value))
            elif value is None:
                values.append(None)
            else:
                text = "{}" if value == [] else _TEXT.to_datum(value)
                values.append(codec(type, environment).parse(str(text)))
        return values

    if not (portal := session.bind("", prepared, read_values)).is_empty:
        session.execute(portal, None, deliver)
    session.sync()


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = cast(Any, value).tolist()
    return list(map(_plain, cast(Any, value))) if isinstance(value, list | tuple) else value


def _conversion(value: object, what: str) -> Conversion | None:
    """None leaves the type to the query, as for a literal in quotes."""
    if value is None or isinstance(value, str) or value == []:
        return None
    return conversion_for(_annotation(value), what)


def _annotation(value: object) -> Any:
    match value:
        case list():
            items = [each for each in cast("list[object]", value) if each is not None]
            kinds = set(map(_annotation, items))
            widest = next((it for it in (float, Decimal, int) if it in kinds), None)
            return cast(Any, list)[widest or next(iter(kinds), str)]
        case int() if not isinstance(value, bool):
            return _INTEGER if abs(value) < 2**31 else int if abs(value) < 2**63 else Decimal
        case datetime() if value.tzinfo:
            return _INSTANT
        case _:
            return next((each for each in PYTHON_TYPES if isinstance(value, each)), type(value))
