"""`howdah serve`: read the options, and only then load the engine, whose allocators they tune."""

import argparse

from .file_options import declare_file_options, file_options
from .options import declare_options, read_options
from .serve_options import ServeOptions
from .start_up import give_memory_back_soon, importing_quickly

_TIGHT_MEMORY = 2 << 30


def declare(parser: argparse.ArgumentParser) -> None:
    declare_options(parser, ServeOptions)
    declare_file_options(parser)
    parser.epilog = (
        "An option such as --port is also read from HOWDAH_PORT, and then from port in the file "
        "of --config. On the first start, the password of the user postgres is taken from "
        "HOWDAH_PASSWORD. Without that, one is generated and kept in the file pgpass in the data "
        "directory."
    )


def run(arguments: argparse.Namespace) -> int:
    options = read_options(ServeOptions, arguments)
    if options.memory is not None and options.memory < _TIGHT_MEMORY:
        give_memory_back_soon()
    with importing_quickly():
        from .serving import serve_until_stopped
    serve_until_stopped(options, *file_options(arguments))
    return 0
