from random import Random

from memsync.brain.graph import Graph


def graphs():
    """With several roots, and parents that are missing."""
    for seed in range(600):
        random = Random(seed)
        ids = [random.randbytes(4) for _ in range(random.randint(2, 25))]
        parents = {
            id_: random.sample(ids[max(0, n - 6) : n], min(n, random.choice((0, 1, 1, 1, 2, 2, 3))))
            for n, id_ in enumerate(ids)
            if n < 2 or random.random() < 0.95
        }
        yield random, parents


def before(parents, starts):
    found = set(starts)
    for id_ in reversed(parents):
        if id_ in found:
            found.update(parent for parent in parents[id_] if parent in parents)
    return found


def test_a_fork_is_what_brute_force_finds():
    several = 0
    for random, parents in graphs():
        resolves = {id_ for id_ in parents if random.random() < 0.15}
        for _ in range(5):
            sides = [random.sample([*parents], random.randint(1, 2)) for _ in range(2)]
            left, right = (before(parents, side) for side in sides)
            common = left & right
            latest = common - {parent for id_ in common for parent in parents[id_]}
            resolved = bool(resolves & (left - right)), bool(resolves & (right - left))
            assert Graph(parents, resolves).fork(*sides) == (tuple(sorted(latest)), resolved)
            several += len(latest) > 1
    assert several > 100


def test_heads_ancestry_and_progeny_are_what_brute_force_finds():
    for random, parents in graphs():
        graph, one = Graph(parents), random.choice([*parents])
        later = {a: {b for b in parents if a in before(parents, [b])} for a in parents}
        assert graph.heads() == tuple(sorted(id_ for id_ in parents if later[id_] == {id_}))
        assert graph.ancestors([one, b"absent"]) == before(parents, [one])
        assert graph.descendants([one]) == later[one]


def test_parents_come_first_whatever_the_clocks_and_the_order_of_arrival():
    for random, parents in graphs():
        rank = {id_: random.randrange(5) for id_ in parents}
        order = Graph(parents).in_order(rank)
        assert sorted(order) == sorted(parents)
        assert not any(p in order[n:] for n, id_ in enumerate(order) for p in parents[id_])
        assert Graph(dict(sorted(parents.items()))).in_order(rank) == order
