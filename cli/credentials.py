"""The password of the first user, and the psql line that gets in with it.

The catalog holds only a verifier. A generated password is also kept in a libpq password file that
only its owner can read, so that every start can print a line that works and yet holds no secret.
A password that the user chose is never written down.
"""

import os
import secrets
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from ..catalog.objects import BOOTSTRAP_ROLE_OID, FIRST_DATABASE_OID, Role
from ..catalog.passwords import Verifier, make_verifier
from ..catalog.state import Catalog
from ..exec.transactions.store import Store
from ..exec.transactions.transaction import separate_transaction
from ..storage import disk

PASSWORD_FILE = "pgpass"
_ANY_SERVER = "*:*:*:*:"


@dataclass(frozen=True, slots=True)
class Login:
    user: str
    advice: str
    password_file: Path | None = None

    def psql_line(self, address: str, database: str) -> str:
        url = f"postgresql://{quote(self.user, safe='')}@{address}/{database}"
        if self.password_file:
            url += f"?passfile={quote(os.fsencode(self.password_file))}"
        return shlex.join(["psql", url])


def prepare_login(store: Store, chosen: str | None, *, trust: bool) -> Login:
    """Give the first user a password if it needs one and has none, and find how it gets in."""
    role, file = store.catalog.require(BOOTSTRAP_ROLE_OID, Role), store.path / PASSWORD_FILE
    if role.verifier is None and (chosen or not trust):
        role = set_password(store, role, chosen or _kept_new_password(file))
    is_chosen = _is_password(chosen, role)
    if chosen and not is_chosen:
        warning = f'HOWDAH_PASSWORD is ignored, as "{role.name}" already has another password'
        print(f"howdah: {warning}; ALTER ROLE changes it", file=sys.stderr)
    if trust:
        return Login(role.name, "It asks for no password.")
    if _is_password(_kept_password(file), role):
        return Login(role.name, f'For other clients, the password is in "{file}".', file)
    source = "in HOWDAH_PASSWORD" if is_chosen else "that was set earlier"
    return Login(role.name, f"The password is the one {source}.")


def generate_password() -> str:
    return secrets.token_hex(16)


def _kept_new_password(file: Path) -> str:
    password = generate_password()
    with disk.reporting("write", file):
        file.unlink(missing_ok=True)
        file.touch(0o600, exist_ok=False)
        file.write_text(f"# host:port:database:user:password\n{_ANY_SERVER}{password}\n")
    disk.sync(file)
    return password


def _kept_password(file: Path) -> str | None:
    try:
        return file.read_text().partition(_ANY_SERVER)[2].strip()
    except (OSError, UnicodeError):
        return None


def set_password(store: Store, role: Role, password: str) -> Role:
    role = replace(role, verifier=make_verifier(password))
    with separate_transaction(store, FIRST_DATABASE_OID, Catalog.of(())) as transaction:
        transaction.put(role)
    return role


def _is_password(password: str | None, role: Role) -> bool:
    known = Verifier.read(role.verifier or "")
    return bool(password and known and (password == role.verifier or known.matches(password)))
