"""The options of a server: the one table behind its flags, its variables and its TOML file."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from . import options
from .options import Option, declare_options, read_options, switch


@dataclass(frozen=True, slots=True, kw_only=True)
class ServeOptions:
    data: Annotated[Path, Option(Path, "DIR", "the data directory (default: howdah-data)")] = Path(
        "howdah-data"
    )
    host: Annotated[str, Option(str, "H", "where to listen (default: 127.0.0.1)")] = "127.0.0.1"
    port: Annotated[int, Option(options.port, "N", "0 takes a free one (default: 5432)")] = 5432
    memory: Annotated[
        int | None,
        Option(
            options.size,
            "SIZE",
            "memory for cached columns, such as 512MB or 4GB (default: a quarter of the RAM)",
        ),
    ] = None
    trust: Annotated[bool, Option(switch, "", "ask for no password; on loopback only")] = False
    sample: Annotated[
        bool, Option(switch, "", "load the sample database shop, unless it is there")
    ] = False


def declare_data(parser: argparse.ArgumentParser) -> None:
    """`--data` and `--config`, for a command that works on a server's directory."""
    declare_options(parser, ServeOptions, "data")


def data_directory(arguments: argparse.Namespace) -> Path:
    return read_options(ServeOptions, arguments).data
