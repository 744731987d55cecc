"""The work of a join, in units of one row looked up in a hash table."""

_BUILD = 3.0
_RESULT = 1.0


def join_cost(streamed: float, held: float, result: float, *, hashed: bool) -> float:
    """The arguments are numbers of rows. Without a hash key, every pair is looked at."""
    search = streamed if hashed else streamed * held
    return search + held * _BUILD + result * _RESULT
