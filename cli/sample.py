"""The sample database: a shop, which `sample.sql` makes up."""

from contextlib import closing
from importlib.resources import files

from ..exec.session import Engine
from ..exec.transactions.store import Store

SAMPLE_DATABASE = "shop"
_WHILE_LOADING = "howdah_sample_loading"


def load_sample(store: Store) -> None:
    """Make the database, unless there is one of its name.

    It gets that name only once it is whole, so the next start redoes a load that was cut short.
    """
    if store.catalog.database(SAMPLE_DATABASE):
        return
    print("Loading the sample database.", flush=True)
    engine = Engine(store)
    with closing(engine.connect()) as administrator:
        administrator.sql(f"DROP DATABASE IF EXISTS {_WHILE_LOADING}")
        administrator.sql(f"CREATE DATABASE {_WHILE_LOADING}")
        with closing(engine.connect(_WHILE_LOADING)) as loader:
            loader.sql(files(__name__.rpartition(".")[0]).joinpath("sample.sql").read_text("utf-8"))
        administrator.sql(f"ALTER DATABASE {_WHILE_LOADING} RENAME TO {SAMPLE_DATABASE}")
