import struct

import pytest
import scramp

from howdah.server.startup import startup_settings
from tests.server.client import Client, fields, message, query, startup, string


@pytest.fixture
def user(session):
    session.sql("create role ann superuser login password 'open sesame'")
    yield "ann"
    session.sql("drop role ann")


def log_in(engine, user, password):
    """The salt that the server gave, and its last messages."""
    client = Client(engine, trust=False)
    assert client.say(startup(user=user, database="postgres")) == ["R"]
    scram = scramp.ScramClient(["SCRAM-SHA-256"], "ignored", password)
    first = scram.get_client_first().encode()
    body = string("SCRAM-SHA-256") + struct.pack("!i", len(first)) + first
    [(_, challenge)] = client.exchange(message(b"p", body))
    scram.set_server_first(challenge[4:].decode())
    replies = client.exchange(message(b"p", scram.get_client_final().encode()))
    if replies[0][0] == "R":
        scram.set_server_final(replies[0][1][4:].decode())
    client.say(message(b"X"))
    return challenge.split(b",")[1], replies


def test_the_right_password_is_let_in(engine, user):
    _, replies = log_in(engine, user, "open sesame")
    assert replies[-1] == ("Z", b"I")
    assert ("S", b"session_authorization\0ann\0") in replies


def test_an_unknown_user_fails_like_a_wrong_password(engine, user):
    salt, [(_, wrong)] = log_in(engine, user, "open barley")
    decoy, [(_, unknown)] = log_in(engine, "bob", "open barley")
    assert fields(wrong)["C"] == "28P01"
    assert unknown == wrong.replace(b"ann", b"bob")
    assert len(decoy) == len(salt)
    assert log_in(engine, "bob", "other")[0] == decoy


def test_nothing_runs_before_the_login(engine):
    client = Client(engine, trust=False)
    assert client.say(startup(user="postgres"), query("select 1")) == ["R", "E 08P01"]
    assert client.conversation.finished


@pytest.mark.parametrize("code", [80877103, 80877104])
def test_encryption_is_declined(engine, code):
    client = Client(engine)
    client.conversation.resume(struct.pack("!ii", 8, code))
    assert client.output == b"N"
    assert client.say(startup(user="postgres"), message(b"X"))[-1] == "Z I"


@pytest.mark.parametrize(("asked", "key_size"), [(0, 4), (2, 32), (7, 32)])
def test_versions(engine, asked, key_size):
    replies = dict(Client(engine).exchange(startup(asked, user="postgres"), message(b"X")))
    assert len(replies["K"]) == 4 + key_size
    assert replies.get("v") == (struct.pack("!hhi", 3, 2, 0) if asked > 2 else None)


def test_unknown_extensions_are_named(engine):
    packet = startup(user="postgres", **{"_pq_.x": "1"})
    replies = Client(engine).exchange(packet, message(b"X"))
    assert replies[0] == ("v", struct.pack("!hhi", 3, 0, 1) + b"_pq_.x\0")


@pytest.mark.parametrize(
    ("parameters", "state"),
    [
        ({}, "28000"),
        ({"user": "nobody"}, "28000"),
        ({"user": "postgres", "database": "nowhere"}, "3D000"),
        ({"user": "postgres", "no_such": "1"}, "42704"),
        ({"user": "postgres", "TimeZone": "Mars/Olympus"}, "22023"),
        ({"user": "postgres", "options": "-x"}, "42601"),
        ({"user": "postgres", "replication": "database"}, "0A000"),
    ],
)
def test_refusals(engine, parameters, state):
    client = Client(engine)
    assert client.say(startup(**parameters))[-1] == f"E {state}"
    assert client.conversation.finished
    assert not engine.states()


def test_too_many_clients(engine, client):
    engine.capacity = 1
    assert Client(engine).say(startup(user="postgres"))[-1] == "E 53300"


def test_options():
    options = r"-c work_mem=8MB -csearch_path=a,\ b --statement-timeout=5 -c geqo=on"
    assert startup_settings({"user": "u", "options": options, "geqo": "off"}) == {
        "work_mem": "8MB",
        "search_path": "a, b",
        "statement_timeout": "5",
        "geqo": "off",
    }
