"""A short run of `make soak`."""

from pathlib import Path

import pytest

from tests.server.soak import soak


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="it reads Linux's /proc")
def test_every_answer_is_right():
    done, _ = soak(connections=12, seconds=3, pause=0.02)
    assert done["total"] and done["transfer"]
