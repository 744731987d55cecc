from tests.cli.conftest import howdah as howdah
