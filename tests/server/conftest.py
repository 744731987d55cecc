"""Conversations with no socket."""

import pytest

from howdah.exec.session import Engine
from tests.server.client import Client, message, startup


@pytest.fixture
def engine(shared_store):
    return Engine(shared_store)


@pytest.fixture
def client(engine):
    client = Client(engine)
    assert client.say(startup(user="postgres"))[-1] == "Z I"
    yield client
    client.say(message(b"X"))
