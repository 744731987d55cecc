"""The options of a server: the one table behind its flags, its variables and its TOML file."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .options import (
    Option,
    assignment,
    between,
    declare_options,
    duration,
    one_of,
    port,
    read_options,
    size,
    switch,
)

_FILES = Option(
    str,
    "FILE",
    "a file, folder, pattern or S3 URL to serve in place",
    repeats=True,
    positional=True,
)
_ALLOW = Option(str, "DIR", "a folder or S3 URL whose files SQL may read and write", repeats=True)
_DATA = Option(Path, "DIR", "the data directory (default: howdah-data)")
_HOST = Option(str, "H", "where to listen (default: 127.0.0.1)")
_PORT = Option(port, "N", "0 takes a free one (default: 5432)")
_MEMORY = Option(size, "SIZE", "for cached columns and queries together (default: half the RAM)")
_RAY = Option(str, "ADDRESS", "the Ray cluster to run large queries on; local starts one")
_STORAGE = Option(str, "URL", "move the segments to this shared folder or S3 URL")
_TRUST = Option(switch, "", "ask for no password; on loopback only")
_SAMPLE = Option(switch, "", "load the sample database shop, unless it is there")
_CERTIFICATE = Option(Path, "FILE", "the server's certificate, in PEM format")
_KEY = Option(Path, "FILE", "its private key")
_PLAINTEXT = Option(switch, "", "let clients from other hosts in without TLS")
_CONNECTIONS = Option(between(1, 10_000), "N", "the most sessions at one time (default: 200)")
_LOGIN = Option(duration, "TIME", "how long a client has to log in (default: 1min)")
_SET = Option(assignment, "NAME=VALUE", "a setting that every session starts with", repeats=True)
_LOG_FORMAT = Option(one_of("text", "json"), "FORMAT", "text or json (default: text)")
_METRICS_HOST = Option(str, "H", "where to serve the metrics (default: 127.0.0.1)")
_METRICS_PORT = Option(port, "N", "serve Prometheus metrics on this port")


@dataclass(frozen=True, slots=True, kw_only=True)
class ServeOptions:
    files: Annotated[tuple[str, ...], _FILES] = ()
    allow_files: Annotated[tuple[str, ...], _ALLOW] = ()
    data: Annotated[Path, _DATA] = Path("howdah-data")
    host: Annotated[str, _HOST] = "127.0.0.1"
    port: Annotated[int, _PORT] = 5432
    memory: Annotated[int | None, _MEMORY] = None
    ray: Annotated[str | None, _RAY] = None
    storage: Annotated[str | None, _STORAGE] = None
    trust: Annotated[bool, _TRUST] = False
    sample: Annotated[bool, _SAMPLE] = False
    tls_cert: Annotated[Path | None, _CERTIFICATE] = None
    tls_key: Annotated[Path | None, _KEY] = None
    allow_plaintext: Annotated[bool, _PLAINTEXT] = False
    max_connections: Annotated[int, _CONNECTIONS] = 200
    authentication_timeout: Annotated[float, _LOGIN] = 60
    set: Annotated[tuple[tuple[str, str], ...], _SET] = ()
    log_format: Annotated[str, _LOG_FORMAT] = "text"
    metrics_host: Annotated[str, _METRICS_HOST] = "127.0.0.1"
    metrics_port: Annotated[int | None, _METRICS_PORT] = None


def declare_data(parser: argparse.ArgumentParser) -> None:
    """`--data` and `--config`, for a command that works on a server's directory."""
    declare_options(parser, ServeOptions, "data")


def data_directory(arguments: argparse.Namespace) -> Path:
    return read_options(ServeOptions, arguments).data
