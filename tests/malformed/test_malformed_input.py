"""A short run of `make fuzz`'s damaged input."""

from tests.malformed import campaign


def test_no_input_causes_a_fault():
    outcomes, reports = campaign.run(0, 4000)
    assert not reports
    assert all(outcomes[each] > 20 for each in ("accepted", "08P01", "22P02", "42601", "22P04"))
