"""Other people's files, read as `../shared/files/README.md` says."""

import csv
import json
import math
from decimal import Decimal

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from howdah.server import start
from howdah.values.errors import SqlError
from tests.shared import SHARED, needs_shared

pytestmark = needs_shared
FILES = SHARED / "files"


def names(pattern):
    return sorted(each.name for each in FILES.glob(pattern))


@pytest.fixture(scope="module")
def connection():
    with (
        start(allow_files=[FILES], settings={"timezone": "UTC"}) as server,
        psycopg.connect(server.dsn, autocommit=True) as it,
    ):
        psycopg.types.json.set_json_loads(lambda text: json.loads(text, parse_float=Decimal), it)
        yield it


@pytest.mark.parametrize("name", names("csv/*.csv"))
def test_a_csv_prints_as_its_text(session, name):
    path = FILES / "csv" / name
    expected = path.with_suffix(".json").read_text()
    if b"\r" not in path.read_bytes():  # The copies here of the CRLF files have plain line ends.
        expected = expected.replace("\\r", "")
    rows = session.query(f"select * from read_csv('{path}')")
    assert [[cell or "" for cell in row] for row in rows] == [
        [*row.values()] for row in json.loads(expected)
    ]


def is_same(ours, scalar):
    if ours is None or not scalar.is_valid:
        return ours is None and not scalar.is_valid
    type = scalar.type
    if pa.types.is_map(type):
        pairs = [(ours[str(it[0].as_py())], it[1]) for it in scalar.values]
        return len(ours) == len(pairs) and all(is_same(*each) for each in pairs)
    if pa.types.is_struct(type):
        return ours.keys() == {*type.names} and all(is_same(ours[it], scalar[it]) for it in ours)
    if pa.types.is_list(type):
        return all(is_same(*each) for each in zip(ours, scalar.values, strict=True))
    if pa.types.is_timestamp(type) and isinstance(ours, str):
        return np.datetime64(ours.removesuffix("+00:00")) == np.datetime64(scalar.value, type.unit)
    theirs = scalar.as_py()
    if isinstance(theirs, float):
        width = np.float64 if type == pa.float64() else np.float32
        return width(ours) == width(theirs) or (math.isnan(float(ours)) and math.isnan(theirs))
    if isinstance(theirs, bytes) and isinstance(ours, str):
        return ours == "\\x" + theirs.hex()
    if getattr(type, "extension_name", "") == "arrow.json":
        return ours == json.loads(theirs, parse_float=Decimal)
    return ours == theirs


@pytest.mark.parametrize("name", names("parquet/*.parquet"))
def test_a_parquet_file_has_the_values_that_pyarrow_reads(connection, name):
    path = FILES / "parquet" / name
    with (FILES / "parquet" / "expected.tsv").open() as listed:
        expected = {it["file"]: it for it in csv.DictReader(listed, delimiter="\t")}[name]
    if name == "int96_from_spark.parquet":
        query = f"select extract(epoch from a) * 1000000 from read_parquet('{path}')"
        counts = [each for (each,) in connection.execute(query)]
        assert (counts[0], *counts[-2:]) == (1704141296123456, None, 9089380393200000000)
        return
    cursor = connection.execute(f"select * from read_parquet('{path}')")
    rows, table = cursor.fetchall(), pq.read_table(path)
    assert (len(rows), len(cursor.description)) == (int(expected["rows"]), int(expected["columns"]))
    for ours, column in zip(zip(*rows, strict=True), table.columns, strict=False):
        for pair in zip(ours, column, strict=True):
            assert is_same(*pair)


@pytest.mark.parametrize("name", names("parquet/*encrypted*"))
def test_an_encrypted_file_is_refused_as_such(session, name):
    with pytest.raises(SqlError, match="is encrypted"):
        session.query(f"select * from read_parquet('{FILES / 'parquet' / name}')")
