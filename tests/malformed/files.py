"""Sound Parquet and Arrow files, damaged and then scanned by compiled code or loaded by COPY."""

import io
import itertools
import os
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from howdah.exec.operators import execution as limits
from tests.malformed.inputs import damaged
from tests.server import client as c

_ROWS = 2 * limits.FEW_ROWS
_COLUMNS = {
    "i int4": (pa.int32(), lambda n: n % 7),
    "b int8": (pa.int64(), lambda n: n * 10**9),
    "f float8": (pa.float64(), lambda n: n / 3),
    "n numeric(6,2)": (pa.decimal128(6, 2), lambda n: Decimal(n) / 4),
    "w numeric(30,2)": (pa.decimal128(30, 2), lambda n: Decimal(n) * 10**20),
    "s text": (pa.string(), lambda n: "héllo"[: n % 6] * (n % 4)),
    "c text": (pa.dictionary(pa.int8(), pa.string()), lambda n: "abc"[n % 3]),
    "y bytea": (pa.binary(), lambda n: bytes(n % 3)),
    "o bool": (pa.bool_(), lambda n: n % 2 == 0),
    "d date": (pa.date32(), lambda n: date(2024, 1, 1) + timedelta(n)),
    "t timestamp": (pa.timestamp("us"), lambda n: datetime(2024, 1, 1) + timedelta(hours=n)),
    "h time": (pa.time64("us"), lambda n: time(n % 24)),
    "a int4[]": (pa.list_(pa.int32()), lambda n: [n] * (n % 3)),
    "j jsonb": (pa.struct({"k": pa.string()}), lambda n: {"k": str(n % 5)}),
}
_GROUPS = [["i", "n", "s"], ["b", "w", "c", "o"], ["f", "d", "t", "h"], ["y", "a", "j"]]
"""Few columns to a file keep each input quick."""
_QUERIES = [
    "select i, sum(n), max(upper(s) || i), count(distinct n) from {} where i <> 3 group by 1",
    "select c, o, sum(w), avg(b) from {} where b >= 0 group by 1, 2 order by 3",
    "select date_trunc('month', t), sum(f), max(d + 1)::text, min(h) from {} group by 1",
    "select md5(y), sum(cardinality(a)), max(j ->> 'k') from {} group by 1",
]
_PARQUET_STYLES = [
    {"compression": "none"},
    {"compression": "none", "use_dictionary": False, "store_schema": False},
    {"compression": "snappy", "data_page_version": "2.0", "row_group_size": limits.FEW_ROWS},
]
_FORMATS = ("parquet", "arrow")
_versions = itertools.count(1)


def set_up(folder):
    """The SQL for a table over each file, and for one to load it into."""
    statements = []
    for group, format in itertools.product(range(len(_GROUPS)), _FORMATS):
        (path := folder / f"{group}.{format}").write_bytes(_sound(group, format)[0])
        columns = ", ".join(_definitions(group))
        statements.append(f"create external table {format}_{group} ({columns}) location '{path}'")
        statements.append(f"create table if not exists loaded_{group} ({columns})")
    return "; ".join(statements)


def columnar_file(draw, samples):
    group, format = draw.randrange(len(_GROUPS)), draw.choice(_FORMATS)
    path = samples["folder"] / f"{group}.{format}"
    path.write_bytes(_damaged_file(draw, draw.choice(_sound(group, format))))
    os.utime(path, ns=(0, next(_versions)))
    return c.query(_QUERIES[group].format(f"{format}_{group}"))


def columnar_stream(draw, _samples):
    group, format = draw.randrange(len(_GROUPS)), draw.choice(_FORMATS)
    data = _damaged_file(draw, _sound(group, format)[0])
    statement = f"copy loaded_{group} from stdin (format {format})"
    return c.query(statement) + c.message(b"d", data) + c.message(b"c")


def _damaged_file(draw, sound):
    """Most keep their offsets right, since a wrong one is noticed at once."""
    if draw.random() < 0.1:
        return damaged(draw, sound)
    data, metadata = bytearray(sound), draw.choice([range(600), range(-900, 0), range(len(sound))])
    for _ in range(draw.choice([1, 1, 2, 4])):
        at = draw.choice(metadata) % len(data)
        data[at] = draw.choice([0, 0x7F, 0xFF, draw.randrange(256), data[at] ^ 1 << at % 8])
    return bytes(data)


def _definitions(group):
    return [each for each in _COLUMNS if each.split()[0] in _GROUPS[group]]


@cache
def _sound(group, format):
    """The same rows, written in several ways."""
    columns = {}
    for each in _definitions(group):
        type, value = _COLUMNS[each]
        values = [None if n % 11 == 5 else value(n) for n in range(_ROWS)]
        columns[each.split()[0]] = pa.array(values, type)
    table, files = pa.table(columns), []
    for style in _PARQUET_STYLES if format == "parquet" else (pa.ipc.new_stream, pa.ipc.new_file):
        files.append(file := io.BytesIO())
        if format == "parquet":
            pq.write_table(table, file, **style)
        else:
            with style(file, table.schema) as writer:
                writer.write_table(table)
    return [each.getvalue() for each in files]
