import pytest

from howdah.values.settings import DEFINITIONS, Settings
from howdah.values.settings.definition import split_names


@pytest.mark.parametrize("definition", DEFINITIONS.values(), ids=list(DEFINITIONS))
def test_a_default_is_valid_and_in_its_printed_form(definition):
    assert definition.normalize(definition.default) == definition.default


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (" ", ()),
        ('"$user", Public', ("$user", "public")),
        ('"a,""B""" ,É', ('a,"B"', "É")),
        ("a,", None),
        ("a b", None),
        ('"a', None),
    ],
)
def test_name_lists(text, names):
    assert split_names(text) == names


def test_units():
    settings = Settings({"lock_timeout": "2min"})
    assert settings.milliseconds("lock_timeout") == 120_000
    assert settings.in_base_unit("effective_cache_size") == "524288"
