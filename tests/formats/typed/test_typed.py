"""What Parquet and Arrow files hold beyond SQL's own types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from howdah.formats.listing import list_files
from howdah.formats.typed.columns import fields_of
from howdah.formats.typed.parquet import Parquet
from howdah.values.errors import SqlError
from tests.formats.reading import refusal, rows

FINE = pa.array([1_000, 1_001, None], pa.timestamp("ns"))


@pytest.mark.parametrize("as_int96", [False, True])
def test_nanoseconds_are_kept_or_cut_only_on_request(session, as_int96):
    def write(column):
        pq.write_table(
            pa.table({"t": column}), "f.parquet", use_deprecated_int96_timestamps=as_int96
        )

    write(FINE[:1])
    assert rows(session, "read_parquet('f.parquet')") == ["1970-01-01 00:00:00.000001"]
    write(FINE)
    assert "types" in refusal(session, "select * from read_parquet('f.parquet')").hint
    for type, second in {
        "text": "1970-01-01 00:00:00.000001001",
        "bigint": "1001",
        "timestamp": "1970-01-01 00:00:00.000001",
    }.items():
        assert rows(session, f"read_parquet('f.parquet', types => 't {type}')")[1] == second


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1], pa.duration("ns")),
        pa.array([1], pa.time64("ns")),
        pa.array([[1]], pa.list_(FINE.type)),
        pa.array([{"at": 1}], pa.struct([("at", FINE.type)])),
    ],
)
def test_nanoseconds_are_found_in_other_types(session, column):
    pq.write_table(pa.table({"t": column}), "f.parquet")
    assert "types" in refusal(session, "select * from read_parquet('f.parquet')").hint


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_pandas_periods_read_as_pandas_prints_them(session, frequency):
    periods = pd.PeriodIndex(["1969-12-30 10:11:12", "2024-02-29 23:00"], freq=frequency)
    pd.DataFrame({"p": periods}).to_parquet("f.parquet")
    assert rows(session, "read_parquet('f.parquet')") == [str(each) for each in periods]


def test_a_named_pandas_index_is_a_column(session):
    frame = pd.DataFrame({"v": [1, 2, 3]}, pd.RangeIndex(2020, 2026, 2, name="year"))
    frame.to_parquet("f.parquet", row_group_size=2)
    frame.to_feather("f.arrow")
    for call in ("read_parquet('f.parquet')", "read_arrow('f.arrow')"):
        assert rows(session, call) == ["1|2020", "2|2022", "3|2024"]


def test_inverted_bounds_prune_nothing(session):
    column = pa.array([-5, 3, 700], pa.int32())
    pq.write_table(pa.table({"v": column}), "f.parquet")
    content = Path("f.parquet").read_bytes()
    low, high = (b"\x04" + each.to_bytes(4, "little", signed=True) for each in (-5, 700))
    swapped = content.replace(low, b"\x04LOW.").replace(high, low).replace(b"\x04LOW.", high)
    Path("f.parquet").write_bytes(swapped)
    assert pq.read_metadata("f.parquet").row_group(0).column(0).statistics.min == 700
    assert rows(session, "read_parquet('f.parquet') where v = 3") == ["3"]


def test_no_damaged_byte_of_a_footer_ends_the_process(tmp_path):
    """Some make pyarrow throw where nothing catches, once a column's statistics are asked for."""
    table = pa.table({"n": [1, None], "d": pa.array([1, 2], pa.decimal128(12, 2))})
    pq.write_table(table, path := tmp_path / "f.parquet", store_schema=False)
    sound, refused = path.read_bytes(), 0
    for at in range(len(sound) - 8 - int.from_bytes(sound[-8:-4], "little"), len(sound) - 8):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x10]) + sound[at + 1 :])
        try:
            file = Parquet(list_files([str(path)]).sources[0])
            for column, field in enumerate(fields_of(file.schema) if file.lengths else ()):
                file.statistics(column, 0, field)
        except SqlError:
            refused += 1
    assert refused > 50
