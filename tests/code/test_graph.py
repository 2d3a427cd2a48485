import random
import subprocess
import sys
from itertools import pairwise

import networkx
import numpy
import pytest

from memsync.code import graph
from memsync.code.graph import betweenness, cycles

SEEDS = range(40)


def some_edges(seed):
    chance = random.Random(seed)
    paths = [f"f{n}.py" for n in range(chance.randint(2, 30))]
    return {
        path: sorted(set(chance.choices(paths, k=chance.randint(0, 3))) - {path}) for path in paths
    }


def centrality(edges):
    """The files are numbered in the order given."""
    numbers = {path: number for number, path in enumerate(edges)}
    importers = [[numbers[p] for p in sorted(edges) if path in edges[p]] for path in edges]
    ranks = graph.centrality([numbers[path] for path in sorted(edges)], importers)
    return dict(zip(edges, ranks, strict=True))


def impact(edges, starts):
    return graph.impact(lambda path: [user for user in edges if path in edges[user]], starts)


def shuffled(edges):
    return {path: edges[path][::-1] for path in random.Random(1).sample(list(edges), len(edges))}


@pytest.mark.parametrize("seed", SEEDS)
def test_centrality_is_the_steady_state_of_the_google_matrix(seed):
    edges = some_edges(seed)
    matrix = networkx.google_matrix(networkx.DiGraph(edges), nodelist=list(edges))
    steady = numpy.linalg.matrix_power(matrix, 500)[0]
    assert centrality(edges) == pytest.approx(dict(zip(edges, steady, strict=True)), rel=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_knot_gives_one_of_its_shortest_cycles(seed):
    edges = some_edges(seed)
    whole = networkx.DiGraph(edges)
    knots = [knot for knot in networkx.strongly_connected_components(whole) if len(knot) > 1]
    knots.sort(key=lambda knot: (-len(knot), min(knot)))
    for knot, cycle in zip(knots, cycles(edges), strict=True):
        assert set(cycle) <= knot
        assert all(b in edges[a] for a, b in pairwise((*cycle, cycle[0])))
        assert len(cycle) == min(map(len, networkx.simple_cycles(whole.subgraph(knot))))


@pytest.mark.parametrize("seed", SEEDS)
def test_impact_finds_every_dependant_by_a_shortest_chain(seed):
    edges, starts = some_edges(seed), {"f0.py", "f1.py"}
    depths = networkx.multi_source_dijkstra_path_length(networkx.DiGraph(edges).reverse(), starts)
    found = impact(edges, starts)
    assert [(d, p) for p, d, _ in found] == sorted((d, p) for p, d in depths.items() if d)
    for path, depth, via in found:
        assert via[0] in starts and len(via) == depth
        assert all(a in edges[b] for a, b in pairwise((*via, path)))


def test_no_answer_depends_on_the_order_given(monkeypatch):
    monkeypatch.setattr(graph, "_SAMPLED_STEPS", 200)
    for edges in map(some_edges, SEEDS):
        for ask in (centrality, betweenness, cycles, lambda e: impact(e, ["f1.py", "f0.py"])):
            assert ask(edges) == ask(shuffled(edges))


@pytest.mark.parametrize("steps", [1000, 10**6])
def test_the_file_between_two_halves_has_the_most_betweenness(monkeypatch, steps):
    monkeypatch.setattr(graph, "_SAMPLED_STEPS", steps)
    edges = {f"user{n}": ["door"] for n in range(40)} | {f"part{n}": [] for n in range(40)}
    edges["door"] = [f"part{n}" for n in range(40)]
    assert [path for path, share in betweenness(edges).items() if share] == ["door"]


def test_a_long_ring_and_a_dense_knot_are_not_enumerated():
    ring = {f"r{n:05}": [f"r{(n + 1) % 20_000:05}"] for n in range(20_000)}
    dense = {f"d{n}": [f"d{m}" for m in range(60)] for n in range(60)}
    assert cycles(ring | dense) == [tuple(ring), ("d0", "d1")]


def test_nothing_self_imports_and_unknown_files_are_harmless():
    assert (centrality({}), betweenness({}), cycles({}), impact({}, ["a"])) == ({}, {}, [], [])
    edges = {"a": ["a", "gone"], "b": []}
    assert graph.centrality([0, 2], [[], [], []]) == [0.5, 0, 0.5]
    assert cycles(edges) == impact(edges, ["a"]) == []


def test_centrality_imports_nothing_heavy():
    script = (
        "import sys; from memsync.code.graph import centrality; centrality([0, 1], [[], [0]]);"
        "print({'networkx', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
