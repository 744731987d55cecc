from tests.values.functions.reference import PAGE, current_page


def test_the_reference_lists_the_declared_functions():
    assert PAGE.read_text() == current_page(), "run python -m tests.values.functions.reference"
