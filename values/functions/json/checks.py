"""What `IS JSON` and `WITH UNIQUE KEYS` ask of a text."""

import json
from collections.abc import Sequence

from ...errors import SqlError, SqlState
from ...json.parts import Shape, shape_of
from ...json.syntax import check_escapes, check_unique, read
from ...types import BOOL, JSON, TEXT
from ..declare import syntax


def _check_members(members: Sequence[tuple[str, object]]) -> None:
    check_unique([key for key, _ in members])


_KEY_CHECKER = json.JSONDecoder(object_pairs_hook=_check_members, parse_int=len, parse_float=len)


@syntax("$with_unique_keys", [JSON], JSON)
def with_unique_keys(text: str) -> str:
    check_escapes(text)
    read(text, _KEY_CHECKER)
    return text


@syntax("$is_json", [TEXT, TEXT, BOOL], BOOL)
def is_json(text: str, shape: str, unique_keys: bool) -> bool:
    try:
        read(text)
        if unique_keys:
            with_unique_keys(text)
    except SqlError as error:
        if error.state is SqlState.STATEMENT_TOO_COMPLEX:
            raise
        return False
    found = shape_of(text)
    return shape in ("value", found if found in (Shape.OBJECT, Shape.ARRAY) else "scalar")
