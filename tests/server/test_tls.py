"""TLS, with certificates that OpenSSL makes and libpq checks."""

import shutil
import socket
import ssl
import subprocess

import psycopg
import pytest

from howdah.exec.session import Engine
from howdah.server import ServerOptions, running
from howdah.server.conversation import Conversation
from howdah.server.tls import Certificate
from howdah.system.monitoring import Peer
from howdah.values.errors import SqlError
from tests.server.client import Client, message, startup

TLS_REQUEST = message(b"", (80877103).to_bytes(4))


def made(folder, name):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    files = folder / f"{name}.crt", folder / f"{name}.key"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command = ["openssl", "req", "-x509", *key, *subject, "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return made(tmp_path_factory.mktemp("tls"), "server")


@pytest.fixture(scope="module")
def port(shared_store, files):
    options = ServerOptions(port=0, password="secret", certificate=Certificate(*files))
    with running(Engine(shared_store), options) as port:
        yield port


def connect(port, **options):
    given = {"host": "localhost", "user": "postgres", "password": "secret", **options}
    return psycopg.connect(hostaddr="127.0.0.1", port=port, **given)


@pytest.mark.parametrize("negotiation", ["postgres", "direct"])
@pytest.mark.parametrize("binding", ["require", "disable"])
def test_a_verified_connection(port, files, negotiation, binding):
    options = {"sslnegotiation": negotiation, "channel_binding": binding}
    with connect(port, sslmode="verify-full", sslrootcert=files[0], **options) as connection:
        sql = "select ssl, version, repeat('x', 3000000) from pg_stat_ssl where pid = %s"
        [row] = connection.execute(sql, [connection.info.backend_pid])
        assert row == (True, "TLSv1.3", "x" * 3_000_000)
        assert connection.execute("select length(%s)", [row[2]]).fetchone() == (3_000_000,)
        connection.cancel_safe()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"host": "elsewhere"}, "does not match"), ({"password": "wrong"}, "authentication failed")],
)
def test_what_the_client_or_the_server_refuses(port, files, options, cause):
    with pytest.raises(psycopg.OperationalError, match=cause):
        connect(port, sslmode="verify-full", sslrootcert=files[0], **options)


def test_plain_text_sent_with_the_request_is_not_trusted(port):
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(TLS_REQUEST + startup(user="postgres"))
        assert b"unencrypted data" in link.recv(1000)


def test_direct_tls_must_name_the_protocol(port, files):
    context = ssl.create_default_context(cafile=files[0])
    with (
        socket.create_connection(("127.0.0.1", port)) as link,
        context.wrap_socket(link, server_hostname="localhost") as tunnel,
    ):
        assert tunnel.recv(1000) == b""


@pytest.mark.parametrize(("allowed", "reply"), [(False, "E 28000"), (True, "R")])
def test_another_host_must_encrypt(engine, files, allowed, reply):
    client, options = Client(engine), ServerOptions(allow_plaintext=allowed)
    client.conversation = Conversation(engine, options, Peer("192.0.2.1", 1), client)
    assert client.say(startup(user="postgres")) == [reply]


def test_listening_beyond_loopback_needs_tls_or_the_flag(files):
    with pytest.raises(SqlError, match="--allow-plaintext"):
        ServerOptions("0.0.0.0").check()
    ServerOptions("0.0.0.0", allow_plaintext=True).check()
    ServerOptions("0.0.0.0", certificate=Certificate(*files)).check()


def test_files_that_will_not_do(files, tmp_path):
    for pair, cause in [
        ((files[0], made(tmp_path, "other")[1]), "not the certificate's"),
        ((files[0], tmp_path / "absent"), "No such file"),
        ((files[1], files[0]), "PEM"),
    ]:
        with pytest.raises(SqlError, match=cause):
            Certificate(*pair)
