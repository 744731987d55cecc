"""Statements about roles and their privileges, other than those that define them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from ....catalog.objects import PolicyCommand
from .base import Node, ObjectName, Option, Spelled
from .expressions import Expression


class SessionRole(StrEnum):
    """A role named by a keyword. Test for it before `str`, which it also is."""

    CURRENT_USER = "current_user"
    SESSION_USER = "session_user"
    PUBLIC = "public"


RoleSpec: TypeAlias = SessionRole | str


@dataclass(frozen=True, slots=True)
class GrantRole(Node):
    """Also REVOKE, where `options` are those to take away instead of the membership."""

    revoke: bool
    roles: tuple[RoleSpec, ...]
    members: tuple[RoleSpec, ...]
    options: tuple[Option, ...] = ()
    """Of `admin`, `inherit` and `set`, each `true` or `false`."""
    grantor: RoleSpec | None = None
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class ReassignOwned(Node):
    roles: tuple[RoleSpec, ...]
    owner: RoleSpec


@dataclass(frozen=True, slots=True)
class DropOwned(Node):
    roles: tuple[RoleSpec, ...]
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class AlterPolicy(Node):
    """What it leaves out stays as it is."""

    name: str
    table: ObjectName
    roles: tuple[RoleSpec, ...] = ()
    using: Spelled[Expression] | None = None
    check: Spelled[Expression] | None = None
    new_name: str | None = None


@dataclass(frozen=True, slots=True)
class CreatePolicy(Node):
    clauses: AlterPolicy
    command: PolicyCommand
    permissive: bool
    unsupported: str | None = None
    """What a restrictive one's conditions use that cannot be parsed. They are then left out."""


@dataclass(frozen=True, slots=True)
class DropPolicy(Node):
    name: str
    table: ObjectName
    if_exists: bool = False
