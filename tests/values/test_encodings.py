import pytest

from howdah.values.encodings import client_encoding
from howdah.values.errors import SqlError


@pytest.mark.parametrize(
    ("spelling", "name", "data"),
    [
        ("'utf-8'", "UTF8", b"\xe2\x82\xac"),
        ("ISO-8859-15", "LATIN9", b"\xa4"),
        ("win1252", "WIN1252", b"\x80"),
    ],
)
def test_the_euro_sign(spelling, name, data):
    encoding = client_encoding(spelling)
    assert (encoding.name, encoding.encode("€"), encoding.decode(data)) == (name, data, "€")


@pytest.mark.parametrize(
    ("name", "data", "state"),
    [("UTF8", b"a\xc3", "22021"), ("LATIN1", b"a\0", "22021"), ("WIN1252", b"\x81", "22P05")],
)
def test_bytes_that_are_no_text(name, data, state):
    with pytest.raises(SqlError) as raised:
        client_encoding(name).decode(data)
    assert raised.value.state == state
