"""From stored SQL back to text, under today's names and in PostgreSQL's layout."""

from ...values.errors import unsupported


def show_expression(*_, **__) -> str:
    raise unsupported("showing a stored expression")


show_query = show_expression
