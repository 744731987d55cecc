"""A short run of `make fuzz`'s damaged input."""

import pytest

from tests.malformed import campaign, replication


def test_no_input_causes_a_fault():
    outcomes, reports = campaign.run(0, 4000)
    assert not reports
    assert all(outcomes[each] > 20 for each in ("accepted", "08P01", "22P02", "42601", "22P04"))


@pytest.mark.parametrize("is_full", [False, True])
def test_a_replication_message_that_is_cut_short_is_refused(is_full):
    messages = replication.transaction(is_full)
    assert replication.states(messages) == []
    for at in range(2, 6):
        for length in range(len(messages[at])):
            assert replication.states([*messages[:at], messages[at][:length]]) == ["08P01"]
