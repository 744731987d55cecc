"""LIKE gives the same for long texts, which it searches a stretch at a time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.values.functions.patterns import like


@given(st.text("ab%", max_size=12), st.text("ab%%_\\", max_size=6).map(lambda it: it.rstrip("\\")))
def test_in_stretches(text, pattern):
    expected = like.like(text, pattern)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(like, "_STEPS_AT_ONCE", 0)
        assert like.like(text, pattern) == expected
