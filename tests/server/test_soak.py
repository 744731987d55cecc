"""A short run of `make soak`."""

from tests.server.process import needs_proc
from tests.server.soak import soak


@needs_proc
def test_every_answer_is_right():
    done, _ = soak(connections=12, seconds=3, pause=0.02)
    assert done["total"] and done["transfer"] and done["improvise"]
