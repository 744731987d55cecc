"""`howdah passwd`: set a role's password in a directory that no server is using."""

import argparse
import getpass
import os
import sys
from dataclasses import replace

from ..catalog.objects import BOOTSTRAP_ROLE_OID, Role
from ..exec.transactions.store import Store
from ..storage.directory import read_journal
from ..values.errors import SqlError, SqlState
from .credentials import PASSWORD_FILE, generate_password, set_password
from .failure import CommandError
from .serve_options import data_directory, declare_data


def declare(parser: argparse.ArgumentParser) -> None:
    declare_data(parser)
    parser.add_argument("role", nargs="?", metavar="ROLE", help="default: the first user, postgres")
    parser.epilog = (
        "The password comes from HOWDAH_PASSWORD, or else from a prompt or from standard input. "
        "If it is empty, one is generated."
    )


def run(arguments: argparse.Namespace) -> int:
    data = data_directory(arguments)
    # Opening a store would make a new one out of a mistyped path.
    read_journal(data).close()
    try:
        with Store.open(data) as store:
            print(_change(store, _role(store, arguments.role)))
    except SqlError as error:
        if error.state is SqlState.OBJECT_IN_USE:
            raise CommandError(f"{error}; stop it first, or use ALTER ROLE") from None
        raise
    return 0


def _role(store: Store, name: str | None) -> Role:
    if name is None:
        return store.catalog.require(BOOTSTRAP_ROLE_OID, Role)
    if (role := store.catalog.role(name)) is None:
        raise CommandError(f'role "{name}" does not exist')
    return role


def _change(store: Store, role: Role) -> str:
    chosen = os.environ.get("HOWDAH_PASSWORD") or _ask(role.name)
    password = chosen or generate_password()
    set_password(store, replace(role, valid_until=None), password)
    if role.oid == BOOTSTRAP_ROLE_OID:
        (store.path / PASSWORD_FILE).unlink(missing_ok=True)
    if chosen:
        return f'Changed the password of "{role.name}".'
    return f'The password of "{role.name}" is now {password}'


def _ask(name: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password = getpass.getpass(f'New password for "{name}" (empty to generate one): ')
        if password and password != getpass.getpass("Again: "):
            raise CommandError("the passwords differ, so nothing was changed")
    except EOFError:
        raise CommandError("no password was given, so nothing was changed") from None
    return password
