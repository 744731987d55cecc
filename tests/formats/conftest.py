import pytest

from howdah.exec.session import Engine
from tests.shared import SHARED


@pytest.fixture
def session(session, shared_store, tmp_path, monkeypatch):
    """It may use the files of `tmp_path`, which is also the working directory."""
    monkeypatch.chdir(tmp_path)
    engine = Engine(shared_store, allow_files=[str(tmp_path), str(SHARED), "s3://"])
    [(database,)] = session.query("select current_database()")
    allowed = engine.connect(database=database, user="postgres")
    yield allowed
    allowed.close()
