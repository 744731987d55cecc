import pytest

from howdah.cli.main import main


@pytest.fixture
def howdah(tmp_path, monkeypatch, capfd):
    """Runs a command in `tmp_path`, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments)])
        return status, "".join(capfd.readouterr())

    return run
