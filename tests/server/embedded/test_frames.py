"""`Server.sql`, and functions on Arrow arrays."""

import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from howdah.server import start
from howdah.values.errors import SqlError

MIXED = """
    select * from (values
        (9007199254740993, 1.50, 'é', date '2024-02-29', interval '1 day 2 hours',
            array[1], '{"a": 1}'::jsonb),
        (null, 0.125, null, null, null, null, null)
    ) v (n, price, word, day, wait, list, document)
"""


@pytest.fixture(scope="module")
def server():
    with start() as it:
        yield it


def test_parameters_keep_their_types_and_stay_values(server):
    values = (
        *(1, 2**40, 2**70, 1.5, Decimal("1.10"), "'; drop", None, True, b"\0", UUID(int=1)),
        *(date(2024, 1, 1), datetime(2024, 1, 1, 9), datetime(2024, 1, 1, tzinfo=UTC)),
        *(timedelta(1, 5), [1, None, 2**40], ["a"]),
    )
    places = ", ".join(f"${at + 1}" for at in range(len(values)))
    assert server.sql(f"select {places}", values).rows() == [values]
    query = "select substr('abc', $1), date '2024-01-02' - $2, 1 = any($3)"
    assert server.sql(query, [np.int64(2), "2024-01-01", []]).rows() == [("bc", 1, False)]
    with pytest.raises(TypeError, match="2 parameters"):
        server.sql("select $1::int, $2::int", [1])


def test_a_thread_keeps_its_session_through_errors(server):
    server.sql("create table kept (n int)")
    server.sql("begin")
    assert server.sql("insert into kept values ($1)", [1]).tag == "INSERT 0 1"
    seen = []
    thread = threading.Thread(target=lambda: seen.append(len(server.sql("table kept"))))
    thread.start()
    thread.join()
    server.sql("commit")
    with pytest.raises(SqlError, match="division by zero"):
        server.sql("insert into kept values (2); select 1 / 0")
    assert (seen, server.sql("table kept").rows()) == ([0], [(1,)])


def test_a_result_becomes_arrow_and_pandas_with_every_digit(server):
    result = server.sql(MIXED)
    assert pa.table(result) == result.to_arrow()
    first = (9007199254740993, Decimal("1.5"), "é", date(2024, 2, 29), timedelta(1, 7200), [1])
    assert result.rows()[0] == (*first, '{"a": 1}')
    frame = result.to_pandas()
    assert (frame.n[0], frame.price.sum(), frame.day[0].day) == (first[0], Decimal("1.625"), 29)
    assert frame.iloc[1].isna().sum() == 6
    frame = server.sql("select 1 n, 2 n").to_pandas()
    frame.loc[0, "n_2"] = 3
    assert frame.to_dict("list") == {"n": [1], "n_2": [3]}
    assert server.sql(f"{MIXED} where false").to_pandas().shape == (0, 7)


def test_a_result_becomes_polars(server):
    pytest.importorskip("polars")
    result = server.sql(MIXED)
    assert result.to_polars().rows() == result.rows()


def test_what_a_frame_cannot_hold_is_text(server):
    query = "select 'NaN'::numeric, 'infinity'::date, interval '1 month', time '24:00'"
    assert server.sql(query).rows() == [("NaN", "infinity", "1 mon", "24:00:00")]


def test_a_result_shows_as_a_table(server):
    result = server.sql("select n, '<b>' word from generate_series(1, 50) n")
    page = result._repr_html_()
    assert (page.count("<tr>"), "<td>&lt;b&gt;</td>" in page, "50 rows" in page) == (21, True, True)
    assert repr(result).splitlines()[:3] == ["n  | word", "---+-----", "1  | <b>"]


def test_a_function_takes_arrow_arrays(server):
    lengths = []

    @server.register_function
    def scaled(x: pa.Int64Array, by: Annotated[pa.Array, "float8"]) -> pa.DoubleArray:
        lengths.append(len(x))
        return pc.multiply(pc.fill_null(x, 0), by)

    query = "select sum(scaled(nullif(n, 1), 0.5)) from generate_series(1, 10000) n"
    assert server.sql(query).rows() == [(25002499.5,)]
    assert (sum(lengths), len(lengths) < 10) == (10000, True)
    assert server.sql("select scaled(3, 2)").rows() == [(6,)]


@pytest.mark.parametrize(("result", "state"), [([], "42804"), (["1"], "42804"), (None, "38000")])
def test_a_wrong_array_is_an_error(server, result, state):
    def wrong(x: pa.Int64Array) -> pa.Int64Array:
        return result

    server.register_function(wrong)
    with pytest.raises(SqlError) as caught:
        server.sql("select wrong(1)")
    assert caught.value.state == state


def test_arrays_become_lists(server):
    query = """
        select * from (values
            (array[1.5, null], array['a', 'NULL'], array['x'], '{{1},{2}}'::numeric[]),
            ('{}', array['b, c'], null, null)
        ) v
    """
    assert server.sql(query).rows() == [
        ([Decimal("1.5"), None], ["a", "NULL"], ["x"], "{{1},{2}}"),
        ([], ["b, c"], None, None),
    ]


def test_a_registered_frame_keeps_its_periods_and_loses_no_nanosecond(server):
    server.register_table(
        "months", pd.DataFrame({"p": pd.PeriodIndex(["2024-01", None], freq="M")})
    )
    assert server.sql("table months").rows() == [("2024-01",), (None,)]
    with pytest.raises(SqlError, match="would lose digits"):
        server.register_table("fine", pd.DataFrame({"t": pd.to_datetime([1], unit="ns")}))
