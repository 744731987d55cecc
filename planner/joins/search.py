"""The search for a cheap join tree: greedy while there are many inputs, then exhaustive."""

from itertools import combinations

from .trees import CostModel, JoinedSet, JoinTree, cost_of_joining

EXHAUSTIVE_LIMIT = 10
"""The search looks at up to 3 ** n splits of n inputs."""


def cheapest_tree(model: CostModel) -> JoinTree:
    greedy = _Greedy(model)
    trees = greedy.reduce(model.leaves(), EXHAUSTIVE_LIMIT)
    # What is left after this has no condition between its parts.
    return greedy.reduce(_exhaustive(trees, model), 1)[0]


class _Greedy:
    """Joins the two linked trees that give the fewest rows, again and again."""

    def __init__(self, model: CostModel) -> None:
        self._model = model
        self._joined: dict[int, JoinedSet] = {}

    def reduce(self, trees: list[JoinTree], count: int) -> list[JoinTree]:
        while len(trees) > count:
            pairs = list(combinations(trees, 2))
            linked = [(a, b) for a, b in pairs if _are_linked(a.joined, b.joined)]
            choices = linked or [(a, b) for a, b in pairs if a.joined.can_join(b.joined)]
            a, b = min(choices, key=lambda pair: self._join(*pair).rows)
            joined = self._join(a, b)
            merged = JoinTree(joined, cost_of_joining(a, b, joined.rows), (a, b))
            trees = [merged if each is a else each for each in trees if each is not b]
        return trees

    def _join(self, a: JoinTree, b: JoinTree) -> JoinedSet:
        inputs = a.joined.inputs | b.joined.inputs
        if inputs not in self._joined:
            self._joined[inputs] = self._model.join(a.joined, b.joined)
        return self._joined[inputs]


def _exhaustive(trees: list[JoinTree], model: CostModel) -> list[JoinTree]:
    """The cheapest tree for each group of `trees` that conditions link."""
    best = {1 << at: tree for at, tree in enumerate(trees)}
    for subset in range(1, 1 << len(trees)):
        if subset not in best and (tree := _cheapest_split(subset, best, model)):
            best[subset] = tree
    groups: list[JoinTree] = []
    covered = 0
    for subset in sorted(best, key=int.bit_count, reverse=True):
        if not subset & covered:
            covered |= subset
            groups.append(best[subset])
    return groups


def _cheapest_split(subset: int, best: dict[int, JoinTree], model: CostModel) -> JoinTree | None:
    cheapest: JoinTree | None = None
    # Keeping the lowest bit out of `part` visits each split once.
    part = rest = subset & (subset - 1)
    while part:
        if (b := best.get(part)) and (a := best.get(subset ^ part)):
            cheapest = _cheaper(cheapest, a, b, model)
        part = (part - 1) & rest
    return cheapest


def _cheaper(known: JoinTree | None, a: JoinTree, b: JoinTree, model: CostModel) -> JoinTree | None:
    if not _are_linked(a.joined, b.joined):
        return known
    joined = known.joined if known else model.join(a.joined, b.joined)
    cost = cost_of_joining(a, b, joined.rows)
    return JoinTree(joined, cost, (a, b)) if known is None or cost < known.cost else known


def _are_linked(a: JoinedSet, b: JoinedSet) -> bool:
    return bool(a.neighbours & b.inputs) and a.can_join(b)
