import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.server.protocol.rows import copy_data, data_rows
from howdah.values.codecs.client import WireFormat
from howdah.values.environment import STANDARD, DetachedEnvironment
from howdah.values.errors import SqlError
from howdah.values.settings import Settings
from howdah.values.types import HSTORE, INT4, TEXT
from tests.server.client import row, split

LATIN1 = DetachedEnvironment(Settings({"client_encoding": "LATIN1"}))


def encoded(batch, formats):
    return [row(body) for _, body in split(b"".join(data_rows(batch, formats)))]


@given(
    st.lists(st.tuples(st.none() | st.integers(-(2**31), 2**31 - 1), st.none() | st.text())),
    st.sampled_from([1, 20]),
    st.booleans(),
)
def test_few_and_many_rows_are_encoded_alike(rows, repeats, binary):
    rows = [(0, "sliced off"), *rows * repeats]
    numbers, texts = zip(*rows, strict=True)
    batch = pa.record_batch({"n": pa.array(numbers, pa.int32()), "t": pa.array(texts, pa.string())})

    def number(n):
        return n.to_bytes(4, signed=True) if binary else str(n).encode()

    formats = [WireFormat(INT4, binary, STANDARD), WireFormat(TEXT, binary, STANDARD)]
    assert encoded(batch.slice(1), formats) == [
        (None if n is None else number(n), None if t is None else t.encode()) for n, t in rows[1:]
    ]


def test_a_large_batch_comes_in_pieces():
    batch = pa.record_batch({"t": ["x" * 10_000] * 1000})
    sizes = [len(piece) for piece in data_rows(batch, [WireFormat(TEXT, False, STANDARD)])]
    assert max(sizes) < 2 * 2**20
    assert sum(sizes) == 1000 * 10_011


@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize("binary", [False, True])
def test_text_is_in_the_clients_encoding(count, binary):
    formats = [WireFormat(TEXT, binary, LATIN1)]
    assert encoded(pa.record_batch({"t": ["é"] * count}), formats) == [(b"\xe9",)] * count
    assert formats[0].read(b"\xe9") == "é"
    with pytest.raises(SqlError) as raised:
        encoded(pa.record_batch({"t": ["€"] * count}), formats)
    assert raised.value.state == "22P05"


def test_an_hstore_gives_the_lengths_of_its_words_in_the_clients_encoding():
    """PostgreSQL gives their lengths in UTF-8, and cannot read that back."""
    form, sent = WireFormat(HSTORE, True, LATIN1), b"\0\0\0\1\0\0\0\1\xe9\xff\xff\xff\xff"
    assert form.write_all(pa.array(['{"é": null}'])) == [sent]
    assert form.codec.render(form.read(sent)) == '"é"=>NULL'


def test_each_line_of_copy_is_a_message():
    lines = pa.array([b"no\n", b"a\n", b"bc\n"], pa.binary()).slice(1)
    assert list(split(copy_data(lines))) == [("d", b"a\n"), ("d", b"bc\n")]
