"""Delta and Iceberg tables."""

import json
import shutil
import sys
import threading
import uuid
from datetime import datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from howdah.formats import lakes
from howdah.formats.lakes import scan
from howdah.server import start
from tests.formats.reading import refusal, rows
from tests.formats.test_folders import names
from tests.s3 import s3, s3_environment  # noqa: F401
from tests.shared import SHARED, needs_shared

deltalake = pytest.importorskip("deltalake", reason="install howdah[lakes]")
sql_catalog = pytest.importorskip("pyiceberg.catalog.sql", reason="install howdah[lakes]")

PUBLIC = SHARED / "files" / "lakes"


def write_delta(location, **options):
    """Three versions, of which the last has the rows 1 and 3."""
    for numbers in ([1, 2], [3]):
        table = pa.table({"n": numbers, "part": [f"a/{numbers[0]} %"] * len(numbers)})
        deltalake.write_deltalake(location, table, mode="append", partition_by="part", **options)
    deltalake.DeltaTable(location, **options).delete("n = 2")


@pytest.fixture
def iceberg(session, tmp_path):
    """Its first snapshot has the rows 1 and 2. Then columns change, and 2 gives way to 3."""
    from pyiceberg.types import LongType

    catalog = sql_catalog.SqlCatalog("c", uri="sqlite://", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("shop")
    first = pa.table({"n": pa.array([1, 2], pa.int32()), "s": [{"a": 1}, None], "old": ["x", "y"]})
    table = catalog.create_table("shop.t", first.schema)
    table.append(first)
    table.delete("n = 2")
    with table.update_schema() as update:
        update.rename_column("s.a", "b").rename_column("n", "id").delete_column("old")
        update.update_column("n", LongType())
    with table.update_schema() as update:
        update.add_column("old", LongType())
    table.append(pa.table({"id": [3], "s": [{"b": 4}], "old": [5]}))
    return table


ICEBERG_ROWS = ['1|{"b": 1}|None', '3|{"b": 4}|5']


def test_a_delta_table_follows_its_log_and_has_its_older_versions(session):
    write_delta("lake é/t")
    session.sql("create external table t location 'lake é/t'")
    assert rows(session, "t order by n") == ["1|a/1 %", "3|a/3 %"]
    assert rows(session, "read_delta('lake é/t', version => 0)") == ["1|a/1 %", "2|a/1 %"]
    assert len(rows(session, "read_delta('lake é/t', as_of => '2999-01-01')")) == 2
    assert (
        refusal(session, "select * from read_delta('lake é/t', as_of => '2001-01-01')").state
        == "22023"
    )
    deltalake.DeltaTable("lake é/t").delete("n = 1")
    assert rows(session, "t") == ["3|a/3 %"]


def test_a_delta_table_is_read_from_s3(session, s3, s3_environment):  # noqa: F811
    write_delta(f"{s3}/t", storage_options={**s3_environment, "AWS_ALLOW_HTTP": "true"})
    assert rows(session, f"read_delta('{s3}/t') order by n") == ["1|a/1 %", "3|a/3 %"]


def test_an_iceberg_table_is_read_by_the_ids_of_its_columns(session, iceberg):
    first = iceberg.snapshots()[0].snapshot_id
    shutil.move("shop/t", "moved")
    assert rows(session, "read_iceberg('moved')") == ICEBERG_ROWS
    assert rows(session, f"read_iceberg('moved', version => {first})") == [
        '1|{"a": 1}|x',
        "2|None|y",
    ]
    assert rows(session, "read_iceberg('moved', as_of => '2999-01-01')") == ICEBERG_ROWS
    assert str(first) in refusal(session, "select * from read_iceberg('moved', version => 1)").hint


def test_an_iceberg_table_is_read_from_s3(session, iceberg, s3):  # noqa: F811
    from howdah.storage.filesystems import replacing

    for path in filter(Path.is_file, Path("shop").rglob("*")):
        with replacing(f"{s3}/{path}") as write:
            write(path.read_bytes())
    shutil.rmtree("shop")
    assert names(f"{s3}/shop") == ["t"]
    assert rows(session, f"read_iceberg('{s3}/shop/t')") == ICEBERG_ROWS


def test_an_iceberg_table_is_found_through_a_rest_catalog(session, iceberg, monkeypatch):
    from pyiceberg import catalog

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = {
                "/v1/config": {"defaults": {}, "overrides": {}},
                "/v1/namespaces/shop/tables": {
                    "identifiers": [{"namespace": ["shop"], "name": "t"}]
                },
                "/v1/namespaces/shop/tables/t": {
                    "metadata-location": iceberg.metadata_location,
                    "metadata": json.loads(iceberg.metadata.model_dump_json()),
                },
            }.get(self.path.partition("?")[0])
            self.send_response(200 if answer else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer or {}).encode())

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as rest:
        threading.Thread(target=rest.serve_forever, args=(0.01,)).start()
        try:
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            monkeypatch.setenv(
                "PYICEBERG_CATALOG__PROD__URI", f"http://127.0.0.1:{rest.server_port}"
            )
            monkeypatch.setattr(catalog, "_ENV_CONFIG", type(catalog._ENV_CONFIG)())
            call = "select * from read_iceberg('iceberg://prod/shop/t')"
            assert refusal(session, call).state == "42501"
            with start() as server:
                assert server.register_files("iceberg://prod/shop") == ["t"]
                assert server.sql("select sum(id) from t").rows() == [(4,)]
                iceberg.delete("id = 1")
                assert server.sql("select sum(id) from t").rows() == [(3,)]
                with pytest.raises(Exception, match='catalog "other" is configured'):
                    server.register_files("iceberg://other/shop")
        finally:
            rest.shutdown()


def test_the_statistics_of_a_table_spare_opening_its_files(session, iceberg, monkeypatch):
    write_delta("d")
    many = range(10, 5000)
    deltalake.write_deltalake("d", pa.table({"n": many, "part": ["b"] * len(many)}), mode="append")
    iceberg.append(pa.table({"id": many}))
    opened, parquet = [], scan.Parquet
    monkeypatch.setattr(scan, "Parquet", lambda source: opened.append(source) or parquet(source))
    assert rows(session, "read_delta('d') where n = 3") == ["3|a/3 %"]
    assert rows(session, "read_iceberg('shop/t') where id = 3") == ICEBERG_ROWS[1:]
    assert len(opened) == 2


def test_bounds_that_the_log_has_cut_short_lose_no_row(session):
    moment, text, amount = datetime(2024, 1, 1, 0, 0, 0, 999), "z" * 80, Decimal("1" * 25 + ".01")
    deltalake.write_deltalake("d", pa.table({"t": [moment], "s": [text], "a": [amount]}))
    for condition in (f"t = '{moment}'", f"s = '{text}'", f"a = {amount}"):
        assert len(rows(session, f"read_delta('d') where {condition}")) == 1


def test_a_lake_table_is_never_read_as_plain_parquet(session, iceberg):
    write_delta("shop/d")
    assert names("shop") == ["d", "t"]
    partition = next(Path("shop/d").glob("part=*"))
    for location in ("shop", "shop/d", "shop/d/*/*.parquet", partition, "shop/t/data"):
        assert refusal(session, f"select * from read_parquet('{location}')").state == "42809"


def test_what_is_lacking_is_named(session, monkeypatch):
    write_delta("d")
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    Path(f"d/_delta_log/{3:020}.json").write_text(json.dumps({"protocol": protocol}))
    error = refusal(session, "select * from read_delta('d')")
    assert (error.state, "fromTheFuture" in error.message) == ("0A000", True)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    monkeypatch.delitem(sys.modules, "howdah.formats.lakes.delta")
    monkeypatch.delattr(lakes, "delta")
    assert "howdah[lakes]" in refusal(session, "select * from read_delta('d')").hint


def test_equality_deletes_match_whole_keys_and_nulls():
    columns = [pa.array([1, 1, 2, None, 3]), pa.array(["a", "b", "a", None, "b"])]
    keys = [pa.array([1, 2, None]), pa.array(["a", "b", None])]
    assert scan._are_among(columns, keys).tolist() == [True, False, False, True, False]


def plain(value):
    """As the public tables' rows are written."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        is_map = value and all(isinstance(it, list) and len(it) == 2 for it in value)
        return plain(dict(value)) if is_map else [plain(each) for each in value]
    return value.hex() if isinstance(value, bytes) else str(value)


@needs_shared
@pytest.mark.parametrize("whole_file_rows", [0, 1 << 20])
@pytest.mark.parametrize("path", sorted(PUBLIC.glob("rows/*")), ids=lambda path: path.stem)
def test_a_public_table_has_its_rows(session, path, whole_file_rows, monkeypatch):
    monkeypatch.setattr(scan, "_WHOLE_FILE_ROWS", whole_file_rows)
    with start() as server:
        [name] = server.register_files(PUBLIC / path.stem.replace(".", "/"))
        result = server.sql(f"table {name}")
        found = result.to_arrow().to_pylist()
        for column in (each.name for each in result.to_arrow().schema if each.type == pa.json_()):
            for row in found:
                row[column] = json.loads(row[column])
    expected = [json.loads(each) for each in path.read_text().splitlines()]
    assert sorted(map(plain, found), key=str) == sorted(map(plain, expected), key=str)


def test_a_table_cannot_lead_out_of_the_allowed_folders(session, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "f.parquet"
    write_delta("d")
    shutil.copy(next(Path("d").rglob("*.parquet")), outside)
    added = {"path": outside.as_uri(), "partitionValues": {"part": "x"}, "size": 1}
    added |= {"modificationTime": 0, "dataChange": True}
    Path(f"d/_delta_log/{3:020}.json").write_text(json.dumps({"add": added}))
    assert refusal(session, "select * from read_delta('d')").state == "42501"


def test_a_percent_escape_in_a_location_is_not_decoded(session):
    write_delta("t")
    shutil.copytree("t", "a b")
    deltalake.DeltaTable("t").delete("n = 1")
    shutil.move("t", "a%20b")
    assert rows(session, "read_delta('a%20b')") == ["3|a/3 %"]


@pytest.mark.parametrize("path", ["../../../s.parquet", "file:///s.parquet", "%2E%2E%2Fs.parquet"])
@pytest.mark.parametrize("form", ["json", "parquet"])
def test_a_sidecar_cannot_lead_out_of_the_log(session, path, form):
    write_delta("d")
    checkpoint = Path(f"d/_delta_log/{2:020}.checkpoint.{uuid.uuid4()}.{form}")
    action = {"sidecar": {"path": path, "sizeInBytes": 1, "modificationTime": 0}}
    if form == "json":
        checkpoint.write_text(json.dumps(action))
    else:
        pq.write_table(pa.Table.from_pylist([action, {"sidecar": None}]), checkpoint)
    assert "is not in the folder" in refusal(session, "select * from read_delta('d')").message


@needs_shared
def test_a_deletion_vector_is_found_in_any_folder_but_not_behind_a_link(session, tmp_path_factory):
    shutil.copytree(PUBLIC / "delta/table_with_dv_small", "a%20b")
    assert len(rows(session, "read_delta('a%20b')")) == 8
    [vector] = Path("a%20b").glob("*.bin")
    vector.symlink_to(shutil.move(vector, tmp_path_factory.mktemp("outside")))
    assert refusal(session, "select * from read_delta('a%20b', version => 1)").state == "42501"
