"""Make a table of whatever Python can list: here, the files of a folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg

from howdah.server import start


@dataclass
class File:
    name: str
    size: int


def files() -> Iterator[File]:
    for path in Path(__file__).parent.glob("*.py"):
        yield File(path.name, path.stat().st_size)


with start() as server, psycopg.connect(server.dsn) as connection:
    server.register_scan("files", File, files)
    for (name,) in connection.execute("select name from files where size > 0 order by name"):
        print(name)
