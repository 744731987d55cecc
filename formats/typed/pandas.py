"""What pandas keeps in a schema's metadata rather than in the columns."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from ...values.errors import unsupported
from ...values.kernels import compute, to_numpy

_UNITS = {"M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}

_arrow: Any = pa


def named_range(schema: Any) -> tuple[str, range] | None:
    """An index that counts evenly, such as the years 2021 to 2023, is stored as its ends."""
    try:
        [index] = json.loads(schema.metadata[b"pandas"])["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
    except (TypeError, KeyError, ValueError):
        return None
    return None if name is None else (str(name), values)


def period_frequency(field: Any) -> str | None:
    """Once pandas is imported, Arrow knows its types, and they are no longer in the metadata."""
    metadata: dict[bytes, bytes] = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return json.loads(field.type.__arrow_ext_serialize__())["freq"]
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    return None


def period_texts(column: Any, frequency: str) -> Any:
    """As pandas prints them: `2024-01`, `2024Q1` or `2024-01-01/2024-01-07`."""
    column = getattr(column, "storage", column)
    counts, (unit, _, anchor) = to_numpy(column), frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A"):
        parts = [(counts + 1970).astype(str)]
    elif unit == "Q":
        parts = [(counts // 4 + 1970).astype(str), "Q", (counts % 4 + 1).astype(str)]
    elif unit == "W":
        # Week 1 is the one that ends on Sunday, 4 January 1970, or up to six days after.
        ends = (
            counts * 7
            - 4
            + ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].index(anchor or "SUN")
        )
        parts = [_moments(ends - 6, "D"), "/", _moments(ends, "D")]
    elif unit in _UNITS:
        parts = [_moments(counts, _UNITS[unit]), ":00" * (_UNITS[unit] == "h")]
    else:
        raise unsupported(f'a pandas period of the frequency "{frequency}"')
    columns = [each if isinstance(each, str) else _arrow.array(each, pa.string()) for each in parts]
    texts = compute("binary_join_element_wise", *columns, "")
    texts = compute("replace_substring", texts, pattern="T", replacement=" ")
    return compute("if_else", column.is_valid(), texts, None)


def _moments(counts: Any, unit: str) -> Any:
    numpy: Any = np
    return numpy.datetime_as_string(counts.astype(f"datetime64[{unit}]"))
