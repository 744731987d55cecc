import pytest

from howdah.exec.transactions import Store


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "data") as store:
        yield store
