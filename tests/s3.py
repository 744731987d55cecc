"""An S3 server on loopback. Import the fixtures `s3` and `s3_environment` to use it.

The endpoint, region and credentials are all explicit, so nothing looks for a real host.
"""

import logging
import secrets
import urllib.request
from contextlib import contextmanager

import pytest


@contextmanager
def moto_server():
    """Yields the environment variables that lead a process to it."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    try:
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ENDPOINT_URL_S3": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_SESSION_TOKEN": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        server.stop()


def new_bucket(environment):
    """The URL of an empty bucket."""
    name = f"bucket-{secrets.token_hex(4)}"
    request = urllib.request.Request(f"{environment['AWS_ENDPOINT_URL']}/{name}", method="PUT")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    return f"s3://{name}"


@pytest.fixture(scope="session")
def s3_environment():
    pytest.importorskip("moto.server", reason="install moto[server] to test S3")
    with moto_server() as environment:
        yield environment


@pytest.fixture
def s3(s3_environment, monkeypatch):
    """The URL of an empty bucket, which this process and its children can reach."""
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    return new_bucket(s3_environment)
