"""Random window calls, with every kind of frame, whose values do not depend on how ties fall."""

from tests.fuzz import functions, kinds
from tests.fuzz.fragments import sql

_COUNTS = ("0", "1", "1", "2", "5", "100")
_DURATIONS = ("interval '0'", "interval '12 hours'", "interval '1 day'", "interval '1 mon'")
_DISTANCES = {
    kinds.INT: _COUNTS,
    kinds.BIG: ("0", "1", "4294967296", "9223372036854775807"),
    **dict.fromkeys([kinds.MIDDLE, kinds.LOW], ("0", "1", "32767", "2147483647")),
    **dict.fromkeys([kinds.NUMERIC, kinds.MONEY], ("0", "0.5", "1.50", "1000")),
    **dict.fromkeys([kinds.FLOAT, kinds.DOUBLE, kinds.REAL], ("0", "0.5", "2", "'infinity'")),
    **dict.fromkeys([*kinds.MOMENTS, kinds.TIME, kinds.INTERVAL], _DURATIONS),
}
_BOUNDS = (
    "unbounded preceding",
    "{} preceding",
    "current row",
    "{} following",
    "unbounded following",
)
_EXCLUSIONS = ("", "", "", "", " exclude current row", " exclude group", " exclude ties")


class Windows:
    """The calls of one query. They take their keys from one list, so that their sorts are alike."""

    def __init__(self, make, scope):
        self._make, self._random = make, make.random
        self._keys = [make.column(scope) for _ in range(3)]
        self._splits = self._random.choice([[2], [1], [1], [0], [0, 1, 2]])
        self.scope = scope.plain()
        self._tie_breakers = scope.key
        if not scope.key:
            # Rows that tie on all that the query reads can change places unseen, in one call.
            read = dict.fromkeys([*self._keys, *(make.column(scope) for _ in range(2))])
            self._tie_breakers = tuple(read)
            self.scope = type(scope)(tuple(each.loosened() for each in read))

    def call(self, kind):
        """Of `kind` if there is such a call, and else of integers."""
        if self._tie_breakers and self._make.chance(0.55):
            window = self._window(self._tie_breakers)
            self._tie_breakers = self.scope.key
            if self._make.chance(0.5):
                return self._function(functions.ROW_WINDOWS, kind, window)
        else:
            window = self._window(())
            if functions.PEER_WINDOWS[kind] and self._make.chance(0.4):
                return self._function(functions.PEER_WINDOWS, kind, window)
        return self._make.aggregate(self.scope, kind, window)

    def rank(self):
        name = self._random.choice(["row_number", "row_number", "rank", "dense_rank"])
        window = self._window(self._tie_breakers if name == "row_number" else (), framed=False)
        return sql("{}(){}", name, window, kind=kinds.INT)

    def _function(self, calls, kind, window):
        template, arguments = self._random.choice(calls[kind]).spelled(self._random, kind)
        arguments = [self._make.leaf(self.scope, each).settled() for each in arguments]
        return sql(template + "{}", *arguments, window, kind=kind)

    def _window(self, tie_breakers, *, framed=True):
        split = self._random.choice(self._splits)
        partition = self._random.sample(self._keys[:split], split)
        order = [*self._keys[split : split + self._random.choice([0, 1, 1, 1])], *tie_breakers]
        clauses = [f"partition by {', '.join(map(str, partition))}"] if partition else []
        if order:
            clauses.append("order by " + ", ".join(f"{it}{self._make.direction()}" for it in order))
        if order and framed and self._make.chance(0.75):
            clauses.append(self._frame(order, is_total=bool(tie_breakers)))
        return f" over ({' '.join(clauses)})"

    def _frame(self, order, *, is_total):
        unit = self._random.choice(["rows"] * 5 * is_total + ["range", "range", "groups"])
        offsets = _COUNTS
        if unit == "range":
            offsets = _DISTANCES.get(order[0].kind, ()) if len(order) == 1 else ()
        places = range(len(_BOUNDS)) if offsets else (0, 2, 4)
        start = self._random.choice(places[:-1])
        end = self._random.choice([each for each in places[1:] if each >= start])
        first, last = (
            _BOUNDS[each].format(offsets and self._random.choice(offsets)) for each in (start, end)
        )
        exclusion = self._random.choice(_EXCLUSIONS)
        if unit == "rows" and exclusion.endswith("ties") and not start <= 2 <= end:
            exclusion = " exclude group"  # PostgreSQL gets the other wrong: see docs/sql.md.
        return f"{unit} between {first} and {last}{exclusion}"
