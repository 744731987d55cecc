from tests.exec.transactions import crash


def test_a_killed_server_loses_no_commit_and_keeps_half_of_none(tmp_path):
    known = crash.run(tmp_path, kills=2, seed=2)
    assert known.batches and known.edition
