import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.server.protocol import frontend as f
from howdah.server.protocol.decoder import Decoder
from howdah.values.errors import SqlError
from tests.server.client import SYNC, bind, execute, message, parse, query, startup


def decode(*pieces, authenticated=True):
    decoder, found = Decoder(), []
    decoder.authenticated = authenticated
    for piece in pieces:
        decoder.feed(piece)
        found += iter(decoder.next, None)
    return found


def test_messages_may_be_cut_anywhere():
    data = (
        startup(user="ann")
        + parse("select $1, $2", "s", [23, 2**32 - 1])
        + bind(b"7", None, statement="s", formats=[0], results=[1])
        + execute(limit=5)
        + SYNC
    )
    expected = [
        f.Startup(0, {"user": "ann"}),
        f.Parse(b"s", b"select $1, $2", (23, 2**32 - 1)),
        f.Bind(b"", b"s", (0,), (b"7", None), (1,)),
        f.Execute(b"", 5),
        f.Sync(),
    ]
    assert decode(data) == expected
    assert decode(*(bytes([byte]) for byte in data)) == expected


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.1\r\n",
        struct.pack("!i", 3),
        message(b"", struct.pack("!hh", 3, 0) + b"user\0"),
        startup(user="a") + message(b"?"),
        startup(user="a") + b"Q" + struct.pack("!i", -1),
        startup(user="a") + b"Q" + struct.pack("!i", 2**30 + 1),
        startup(user="a") + b"S" + struct.pack("!i", 20_000),
    ],
)
def test_a_stream_that_cannot_be_followed_is_refused(data):
    with pytest.raises(SqlError) as raised:
        decode(data)
    assert raised.value.state == "08P01"


def test_large_messages_need_a_login():
    data = startup(user="a") + query(" " * 20_000)
    assert len(decode(data)) == 2
    with pytest.raises(SqlError, match="invalid message length"):
        decode(data, authenticated=False)


@given(st.sampled_from(b"QPBDECHSdcfFp"), st.binary(max_size=30))
def test_no_body_loses_the_next_message(kind, body):
    _, _, last = decode(startup(user="a") + message(bytes([kind]), body) + query("x"))
    assert last == f.Query(b"x")
