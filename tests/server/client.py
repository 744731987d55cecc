"""Just enough of a client to say exactly which messages go to a conversation."""

import struct

from howdah.server import ServerOptions
from howdah.server.conversation import Conversation
from howdah.system.monitoring import Peer


def message(kind, body=b""):
    return kind + struct.pack("!i", len(body) + 4) + body


def string(text):
    return text.encode() + b"\0"


def startup(minor=0, **parameters):
    pairs = b"".join(string(name) + string(value) for name, value in parameters.items())
    return message(b"", struct.pack("!hh", 3, minor) + pairs + b"\0")


def query(sql):
    return message(b"Q", string(sql))


def parse(sql, name="", oids=()):
    return message(b"P", string(name) + string(sql) + counted("I", oids))


def bind(*values, statement="", portal="", formats=(), results=()):
    data = b"".join(b"\xff" * 4 if v is None else struct.pack("!i", len(v)) + v for v in values)
    arguments = counted("h", formats) + struct.pack("!h", len(values)) + data
    return message(b"B", string(portal) + string(statement) + arguments + counted("h", results))


def describe(kind, name=""):
    return message(b"D", kind.encode() + string(name))


def execute(portal="", limit=0):
    return message(b"E", string(portal) + struct.pack("!i", limit))


def counted(code, numbers):
    return struct.pack(f"!h{len(numbers)}{code}", len(numbers), *numbers)


SYNC = message(b"S")


def split(data):
    """The kind and the body of each of the server's messages."""
    offset = 0
    while offset < len(data):
        (length,) = struct.unpack_from("!i", data, offset + 1)
        yield chr(data[offset]), data[offset + 5 : offset + 1 + length]
        offset += 1 + length


def fields(body, errors="strict"):
    return {chr(each[0]): each[1:].decode(errors=errors) for each in body.split(b"\0") if each}


def row(body):
    values, offset = [], 2
    while offset < len(body):
        (length,) = struct.unpack_from("!i", body, offset)
        values.append(None if length < 0 else body[offset + 4 : offset + 4 + length])
        offset += 4 + max(length, 0)
    assert len(values) == int.from_bytes(body[:2])
    return tuple(values)


def summary(kind, body):
    """A message in a few characters, such as `E 42601` or `D 1|NULL`."""
    match kind:
        case "E" | "N":
            return f"{kind} {fields(body)['C']}"
        case "C" | "Z" | "S":
            return f"{kind} " + body.rstrip(b"\0").replace(b"\0", b"=").decode()
        case "D":
            return "D " + "|".join("NULL" if v is None else v.decode("latin1") for v in row(body))
        case _:
            return kind


class Client:
    """It is also the conversation's link."""

    def __init__(self, engine, trust=True):
        self.conversation = Conversation(
            engine, ServerOptions(trust=trust), Peer("127.0.0.1", 1), self
        )
        self.output = b""

    def exchange(self, *messages):
        self.output = b""
        self.conversation.resume(b"".join(messages))
        return list(split(self.output))

    def say(self, *messages):
        return [summary(*each) for each in self.exchange(*messages)]

    def send(self, data):
        self.output += data

    def receive(self):
        raise AssertionError("the server waits for more than was sent")

    def wake(self):
        pass
