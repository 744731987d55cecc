"""A parcel carrier's tables, as an ORM would store them, and the reports that its staff run."""

import re
from pathlib import Path

import duckdb

from ..datasets import CACHE, made
from ..measure import Peer
from ..peers import DuckDB

PARCELS = 750_000
"""At scale 1. Each has four scans."""

_HERE = Path(__file__).parent
_SCHEMA = (_HERE / "schema.sql").read_text()
_TABLES = re.findall(r"create table (\w+)", _SCHEMA)

REPORTS = dict(re.findall(r"(?ms)^-- (\w+)\n(.*?);$", (_HERE / "reports.sql").read_text()))

# PostgreSQL's names for what DuckDB has, so that both run the same text.
_DUCKDB_NAMES = """
create type jsonb as json;
create macro jsonb_contains(whole, part) as json_contains(whole, part);
create macro jsonb_array_elements_text(elements) as table select unnest(elements ->> '$[*]');
"""


def load(peer: Peer, parcels: int) -> None:
    if isinstance(peer, DuckDB):
        peer.run(_DUCKDB_NAMES)
    peer.run("set timezone = 'UTC'")
    peer.run(_SCHEMA)
    for table in _TABLES:
        peer.load(table, _generated(parcels) / f"{table}.csv")


def _generated(parcels: int) -> Path:
    folder = CACHE / f"parcels-{parcels}"
    if not folder.exists():
        with made(folder) as scratch, duckdb.connect() as database:
            database.execute(f"set timezone = 'UTC'; set variable parcels = {parcels}")
            database.execute("set enable_progress_bar = false")
            database.execute((_HERE / "rows.sql").read_text())
            for table in _TABLES:
                database.view(table).write_csv(str(scratch / f"{table}.csv"), header=True)
    return folder
