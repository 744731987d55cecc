"""A short run of the generator, and proof that it sees faults. `make fuzz` is the long one."""

from contextlib import closing

import pytest

from tests.fuzz.campaign import Campaign
from tests.fuzz.databases import Database, generate
from tests.fuzz.engines import Howdah, Postgres
from tests.fuzz.fragments import Sql
from tests.fuzz.modes import MODES, OTHER_MODES, Mode
from tests.fuzz.tables import Table

FIVE_RULES = (
    "share_equal_expressions",
    "pull_up_union_constants",
    "pull_up_group_constants",
    "merge_windows",
    "share_window_sorts",
)


def differences(campaign, seed, count):
    return "\n\n".join(str(campaign.shrunk(it)) for it in campaign.run(*generate(seed, count))[:1])


def test_the_modes_agree(session, shared_store):
    assert not differences(Campaign(Howdah(session, shared_store)), 1, 30)


def test_the_rules_keep_the_answers(session, shared_store):
    modes = [MODES[0], OTHER_MODES[0]]
    campaign = Campaign(Howdah(session, shared_store), modes=modes)
    for seed in range(12, 30):  # Any change to the generator changes which rules a seed fires.
        assert not differences(campaign, seed, 120)
        if all(campaign.tally.fired[rule] for rule in FIVE_RULES):
            break
    assert [rule for rule in FIVE_RULES if not campaign.tally.fired[rule]] == []


def test_the_answers_are_those_of_postgres(session, shared_store, oracle):
    with closing(Postgres(oracle)) as postgres:
        campaign = Campaign(Howdah(session, shared_store), postgres)
        assert not differences(campaign, 5, 30)
    assert campaign.tally.queries["rows"] > 30 / 3


def test_tables_have_several_segments_with_deleted_rows(session, shared_store):
    database, _ = generate(1, 0)
    table = max(database.tables, key=lambda each: len(each.rows))
    table = Table("spread", table.columns, table.rows, 2, ("delete from spread where id = 1",))
    Howdah(session, shared_store).load(Database(tables=(table,)))
    [(oid,)] = session.query("select 'spread'::regclass::oid")
    data = shared_store.state.tables[int(oid)].view.data
    assert [len(each.deleted) for each in data.settled] == [1, 0]
    assert data.recent


class Faulty(Howdah):
    """In its second mode, it takes one piece of SQL for another."""

    MODES = (Mode("sound"), Mode("faulty", {"application_name": "faulty"}))

    def __init__(self, session, store, written, taken):
        self._mistake = written, taken
        super().__init__(session, store)

    def run(self, statement):
        if self._session.query("show application_name") == [("faulty",)]:
            statement = statement.replace(*self._mistake)
        return super().run(statement)


@pytest.mark.parametrize(
    ("written", "taken"), [("left join", "join"), (" exclude current row", "")]
)
def test_a_wrong_answer_is_found_and_shrunk(session, shared_store, written, taken):
    campaign = Campaign(Faulty(session, shared_store, written, taken), modes=Faulty.MODES)
    database, queries = generate(1, 150)
    found = campaign.run(database, [each for each in queries if written in str(each)][:12])
    difference = campaign.shrunk(min(found, key=lambda each: len(str(each.query))))
    assert written in str(difference.query)
    assert len(str(difference).partition("\n--")[0]) < 600


@pytest.mark.parametrize("taken", ["1", "'x'::int"])
def test_a_missing_or_other_error_is_a_difference(session, shared_store, taken):
    campaign = Campaign(Faulty(session, shared_store, "1 / 0", taken), modes=Faulty.MODES)
    assert campaign.run(Database(), [Sql(("select 1 / 0",), fails=("22012",))])
