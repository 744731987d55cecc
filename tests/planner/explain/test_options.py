import pytest

from howdah.planner.explain.options import (
    ExplainFormat,
    ExplainOptions,
    Serialization,
    read_options,
)
from howdah.planner.parse import parse
from howdah.values.errors import SqlError


def options(written):
    [statement] = parse(f"explain {written} select 1")
    return read_options(statement.command.options)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", ExplainOptions()),
        ("ANALYSE VERBOSE", ExplainOptions(analyze=True, verbose=True, timing=True, summary=True)),
        (
            "(FORMAT XML, costs 'OFF', buffers, memory 1)",
            ExplainOptions(ExplainFormat.XML, costs=False),
        ),
        ("(analyze false, timing false, wal 0, serialize none)", ExplainOptions()),
        ("(format json, verbose, format yaml, verbose off)", ExplainOptions(ExplainFormat.YAML)),
        (
            "(analyze, timing off, summary off, serialize)",
            ExplainOptions(analyze=True, serialize=Serialization.TEXT),
        ),
    ],
)
def test_spellings(written, expected):
    assert options(written) == expected


@pytest.mark.parametrize(
    ("written", "state"),
    [
        ("(fast)", "42601"),
        ("(costs 2)", "42601"),
        ("(format)", "42601"),
        ("(format csv)", "22023"),
        ("(analyze, serialize json)", "22023"),
        ("(timing)", "22023"),
        ("(wal)", "22023"),
        ("(serialize binary)", "22023"),
        ("(analyze, generic_plan)", "22023"),
    ],
)
def test_refusals(written, state):
    with pytest.raises(SqlError) as error:
        options(written)
    assert error.value.state == state
