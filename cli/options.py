"""Options that come from the command line, the environment or a TOML file, in that order.

A command declares them as the fields of a dataclass. The field `max_connections` is then
`--max-connections`, `HOWDAH_MAX_CONNECTIONS`, and `max_connections` in the file.
"""

import argparse
import dataclasses
import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar, cast, get_args, get_origin, get_type_hints

from .failure import CommandError

_Table = TypeVar("_Table")

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|s|min|h)?")
_SECONDS = {None: 0.001, "ms": 0.001, "s": 1, "min": 60, "h": 3600}
_LEAST_SIZE = 2**20
_LAST_PORT = 65535


@dataclass(frozen=True, slots=True)
class Option:
    read: Callable[[str], object]
    """Raises `argparse.ArgumentTypeError`. An option read by `switch` takes no value."""
    metavar: str
    help: str
    repeats: bool = False
    """The field is a tuple: a list in the file, and separated as PATH is in the environment."""
    positional: bool = False


def switch(text: str) -> bool:
    if text.lower() in ("1", "true", "on", "yes"):
        return True
    if text.lower() in ("0", "false", "off", "no"):
        return False
    raise argparse.ArgumentTypeError(f'"{text}" is neither true nor false')


def port(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text) or int(text) > _LAST_PORT:
        raise argparse.ArgumentTypeError(f'"{text}" is not a port from 0 to {_LAST_PORT}')
    return int(text)


def size(text: str) -> int:
    """Read a size such as `4GB` as bytes. As in PostgreSQL's settings, a kB is 1024."""
    found = _SIZE.fullmatch(text)
    if found is None:
        raise argparse.ArgumentTypeError(f'"{text}" is not a size such as 512MB or 4GB')
    count = int(float(found[1]) * 1024 ** " kmgt".index((found[2] or " ").lower()))
    if count < _LEAST_SIZE:
        raise argparse.ArgumentTypeError(f'"{text}" is less than 1MB')
    return count


def duration(text: str) -> float:
    """In seconds. As in PostgreSQL's settings, a bare number counts milliseconds."""
    found = _DURATION.fullmatch(text)
    if found is None:
        raise argparse.ArgumentTypeError(f'"{text}" is not a time such as 500ms, 2s or 1min')
    return float(found[1]) * _SECONDS[found[2]]


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NAME=VALUE')
    return name.strip(), value.strip()


def between(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch("[0-9]{1,18}", text) or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f'"{text}" is not a number from {least} to {most}')
        return int(text)

    return read


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise argparse.ArgumentTypeError(f'"{text}" is not one of {", ".join(choices)}')
        return text

    return read


def declare_options(parser: argparse.ArgumentParser, table: type, *only: str) -> None:
    """Give `parser` the options of `table`, or only those named, and `--config`."""
    for name, option in _options(table).items():
        if only and name not in only:
            continue
        flag, about = f"--{name.replace('_', '-')}", option.help
        if option.read is switch:
            parser.add_argument(flag, action="store_true", default=None, help=about)
        elif option.positional:
            parser.add_argument(
                name, nargs="*", type=option.read, metavar=option.metavar, help=about
            )
        else:
            action = "append" if option.repeats else "store"
            parser.add_argument(
                flag, action=action, type=option.read, metavar=option.metavar, help=about
            )
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of options")


def read_options(table: type[_Table], arguments: argparse.Namespace) -> _Table:
    """Reads the options of `table`, each from the first place that sets it."""
    options = _options(table)
    file: Path | str | None = arguments.config or os.environ.get("HOWDAH_CONFIG")
    values = dict(_from_file(Path(file), options)) if file else {}
    for name, option in options.items():
        if name not in arguments:
            continue
        variable = f"HOWDAH_{name.upper()}"
        if (given := getattr(arguments, name)) not in (None, []):
            values[name] = tuple(given) if option.repeats else given
        elif text := os.environ.get(variable):
            texts = re.split(":(?!//)", text) if option.repeats else [text]
            values[name] = _value(option, texts, variable)
    return table(**values)


def _options(table: type) -> dict[str, Option]:
    hints = get_type_hints(table, include_extras=True)
    declared = {field.name: hints[field.name] for field in dataclasses.fields(table)}
    return {
        name: get_args(hint)[1] for name, hint in declared.items() if get_origin(hint) is Annotated
    }


def _from_file(file: Path, options: Mapping[str, Option]) -> Iterator[tuple[str, object]]:
    try:
        entries: dict[str, object] = tomllib.loads(file.read_text("utf-8"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise CommandError(f'"{file}" is not valid TOML: {error}') from None
    for key, entry in entries.items():
        name, place = key.replace("-", "_"), f'{key} in "{file}"'
        if (option := options.get(name)) is None:
            near = "".join(
                f"; did you mean {each}?" for each in difflib.get_close_matches(name, options, 1)
            )
            raise CommandError(f"{place} is not an option{near}")
        items = (
            cast("list[object]", entry) if option.repeats and isinstance(entry, list) else [entry]
        )
        if not all(isinstance(each, str | int | float) for each in items):
            raise CommandError(f"{place}: expected a string, a number, true or false")
        texts = [str(each) for each in items]
        if option.read is Path:
            # A service starts in no directory in particular.
            texts = [str(file.parent / each) for each in texts]
        yield name, _value(option, texts, place)


def _value(option: Option, texts: list[str], place: str) -> object:
    try:
        values = tuple(map(option.read, texts))
    except argparse.ArgumentTypeError as error:
        raise CommandError(f"{place}: {error}") from None
    return values if option.repeats else values[0]
