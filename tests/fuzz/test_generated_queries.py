"""A quick, seeded run of the generator. `make fuzz` is the long one."""

from contextlib import closing

from tests.fuzz.campaign import Campaign
from tests.fuzz.engines import Howdah, Postgres

FIVE_RULES = (
    "share_equal_expressions",
    "pull_up_union_constants",
    "pull_up_group_constants",
    "merge_windows",
    "share_window_sorts",
)


def differences(campaign, seeds):
    return "\n\n".join(str(each) for seed in seeds for each in campaign.run(seed))


def test_the_rules_change_no_answer(session):
    campaign = Campaign(Howdah(session))
    assert not differences(campaign, range(2))
    assert campaign.tally.refused == 0
    assert [rule for rule in FIVE_RULES if not campaign.tally.fired[rule]] == []


def test_the_answers_are_those_of_postgres(session, oracle):
    with closing(Postgres(oracle)) as postgres:
        campaign = Campaign(Howdah(session), postgres)
        assert not differences(campaign, [2])
    assert campaign.tally.with_rows > campaign.tally.compared / 4


class Forgetful(Howdah):
    """With the rules on, it takes every LEFT JOIN for an inner one."""

    def answer(self, query, disabled_rules):
        return super().answer(
            query if disabled_rules else query.replace("left join", "join"), "all"
        )


def test_a_wrong_answer_is_found_and_shrunk(session):
    campaign = Campaign(Forgetful(session))
    difference = next(each for seed in range(10) for each in campaign.run(seed))
    assert "left join" in str(difference.query)
    assert len(str(difference.query)) < 200
