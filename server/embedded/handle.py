"""`start`, and the handle through which a program reaches and extends its server."""

from __future__ import annotations

import os
import secrets
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar
from urllib.parse import quote

from ...catalog.objects import BOOTSTRAP_ROLE_OID, Role
from ...exec.session import Engine
from ...exec.session.provided import drop_unprovided, provide
from ...exec.transactions.store import Store
from ..following import following
from ..listener import running
from ..options import ServerOptions

if TYPE_CHECKING:
    from ...planner.rules.declare import Rule
    from .functions import VolatilityName
    from .queries import Sessions
    from .results import Result

_HOST = "127.0.0.1"

_Path: TypeAlias = str | os.PathLike[str]
_Function = TypeVar("_Function", bound=Callable[..., object])


class Server:
    """A server on this process's threads. It runs until `stop`, or the end of its `with` block.

    What is registered is in the database `postgres`, and lasts as long as the server.
    """

    def __init__(self, engine: Engine, port: int, password: str, resources: ExitStack) -> None:
        self._running: Engine | None = engine
        self._resources = resources
        user = quote(engine.store.catalog.require(BOOTSTRAP_ROLE_OID, Role).name, safe="")
        self.dsn = f"postgresql://{user}:{password}@{_HOST}:{port}/postgres"
        self.port = port
        self.data = engine.store.path
        self._sessions: Sessions | None = None
        self._lock = threading.Lock()

    def sql(
        self,
        query: str,
        parameters: Sequence[object] = (),
        *,
        tell: Callable[[str], object] = warnings.warn,
    ) -> Result:
        """Run statements as the superuser, and return the result of the last.

        `parameters` are the values of `$1`, `$2` and so on. `tell` hears the notices.
        """
        from .queries import Sessions

        engine = self._engine
        with self._lock:
            if self._sessions is None:
                self._sessions = Sessions(engine)
                self._resources.callback(self._sessions.close)
        return self._sessions.run(query, parameters, tell)

    @property
    def bytes_read(self) -> int:
        """How much of their files it has gone through for tables in place, to show progress."""
        return self._engine.external.bytes_read

    def register_table(self, name: str, frame: object, *, schema: str = "public") -> None:
        """An Arrow table, or a pandas or Polars frame, with the rows that it has now."""
        from .tables import FrameProvider

        provide(self._engine, schema, name, FrameProvider(frame, self._engine.store.folder.cache))

    def register_scan(
        self,
        name: str,
        row_type: object,
        scan: Callable[[], Iterable[object]],
        *,
        schema: str = "public",
    ) -> None:
        """A table whose rows `scan` gives, once for each statement that reads it."""
        from .tables import ScanProvider

        provide(self._engine, schema, name, ScanProvider(name, row_type, scan))

    def register_files(
        self,
        *paths: _Path,
        format: str | None = None,
        tell: Callable[[str], object] = warnings.warn,
        **options: object,
    ) -> list[str]:
        """Serve files in place, as `howdah serve` does, and return the names of their tables.

        `tell` hears what is worth knowing of how they are read, such as a title that is left out.
        """
        from .files import provide_files

        given = [(name, str(value)) for name, value in options.items()]
        return provide_files(self._engine, [os.fspath(it) for it in paths], format, given, tell)

    def register_function(
        self,
        function: _Function,
        *,
        name: str | None = None,
        volatility: VolatilityName = "volatile",
    ) -> _Function:
        """Its annotations give its SQL types. It is returned, so this can be its decorator."""
        from .functions import declared_function
        from .registry import register

        register(self._engine.store, declared_function(function, name, volatility))
        return function

    def register_rule(self, rule: Rule) -> Rule:
        """Provisional: the classes of the plan that a rule sees can change in any release."""
        from .registry import register
        from .rules import guarded_rule

        register(self._engine.store, guarded_rule(rule))
        return rule

    def stop(self) -> None:
        self._running = None
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def _engine(self) -> Engine:
        if self._running is None:
            raise RuntimeError("the server has stopped")
        return self._running


def start(
    data: _Path | None = None,
    *,
    port: int = 0,
    memory: int | None = None,
    allow_files: Sequence[_Path] = (),
    settings: Mapping[str, str] | None = None,
    follow: bool = True,
) -> Server:
    """Serve `data`, or else a temporary directory, on loopback. `memory` is in bytes.

    Without `follow`, the directory's subscriptions rest.
    """
    paths: Sequence[_Path] = [allow_files] if isinstance(allow_files, str) else allow_files
    folders = [os.fspath(each) for each in paths]
    with ExitStack() as resources:
        if data is None:
            data = resources.enter_context(TemporaryDirectory(prefix="howdah-"))
        store = resources.enter_context(Store.open(Path(data), memory=memory))
        engine = Engine(store, settings, allow_files=folders)
        password = secrets.token_hex(16)
        options = ServerOptions(_HOST, port, password=password)
        drop_unprovided(engine)
        if follow:
            resources.enter_context(following(engine))
        port = resources.enter_context(running(engine, options))
        return Server(engine, port, password, resources.pop_all())
