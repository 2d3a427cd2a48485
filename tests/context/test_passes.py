"""The pure passes, each alone."""

import itertools
import random

import pytest

from memsync import Entry
from memsync.brain.entry import content_of
from memsync.code.roles import is_test
from memsync.context.boosts import boosted
from memsync.context.candidates import Candidate, Spot
from memsync.context.duplicates import distinct, nested
from memsync.context.entry_worth import Routed
from memsync.context.knapsack import fit
from memsync.context.packet import Form, form
from memsync.context.session_history import compacted
from memsync.context.task import read_task


def random_offers(rng, count, largest):
    return [
        [
            Form(rng.random(), rng.randint(1, largest), f"{n}", None)
            for _ in range(rng.randint(1, 3))
        ]
        for n in range(count)
    ]


@pytest.mark.parametrize(("largest", "share"), [(100, 1), (3000, 0.9)])
def test_the_knapsack_is_as_good_as_trying_everything(largest, share):
    rng = random.Random(7)
    for _ in range(150):
        offers, budget = random_offers(rng, 5, largest), rng.randint(0, 3 * largest)
        chosen = fit(offers, budget)
        assert sum(each.tokens for each in chosen) <= budget
        assert len({each.text for each in chosen}) == len(chosen)
        ways = ([f for f in way if f] for way in itertools.product(*([None, *o] for o in offers)))
        best = max(sum(f.worth for f in w) for w in ways if sum(f.tokens for f in w) <= budget)
        assert sum(each.worth for each in chosen) >= best * share - 1e-9


def symbol(name, start, end, detail="body", worth=1, text="x"):
    item = {"type": "symbol", "reason": "", "path": "a.py", "name": name, "detail": detail}
    return form(worth, f"{name}\n{text}", start_line=start, end_line=end, **item)


def test_what_a_body_already_shows_is_a_duplicate():
    outer, inner, after = symbol("A", 1, 9), symbol("b", 2, 3, "signature"), symbol("c", 10, 11)
    assert nested([inner, outer, after]) == [inner]
    assert nested([symbol("A", 1, 9, "signature"), symbol("b", 2, 3)]) == []
    assert len(nested([symbol("x", 1, 1), symbol("y", 1, 1)])) == 1


def test_of_two_copies_of_a_body_the_lesser_keeps_only_its_signature():
    first = [symbol("a", 1, 2, "signature"), symbol("a", 1, 2, worth=5, text="return  1")]
    copy = [symbol("b", 5, 6, "signature"), symbol("b", 5, 6, worth=3, text="return 1")]
    assert distinct([copy, first]) == [first, copy[:1]]


def test_older_session_history_is_shortened_and_then_dropped():
    def handoff(day, is_match=False):
        state = {"kind": "handoff", "text": "x", "layer": "."}
        given = content_of(state) | {"id": str(day), "updated": f"0{day}"}
        return Routed(Entry(**dict.fromkeys(Entry._fields) | given), 1, "", is_match=is_match)

    kept = compacted([handoff(0, is_match=True), *map(handoff, range(1, 6))])
    told = [(each.entry.id, each.in_brief) for each in kept]
    assert told == [("5", False), ("4", True), ("3", True), ("0", False)]


def test_centrality_churn_and_company_break_ties_and_overturn_no_clear_match():
    def order(worth, *context):
        found = boosted({Spot(p, 0): Candidate(w, "") for p, w in worth.items()}, *context)
        return [spot.path for spot in sorted(found, key=lambda spot: -found[spot].worth)]

    for context in ({"a": 0.1, "b": 0.9}, {}), ({}, {"b": 9}), ({}, {}, ["b"]):
        assert order({"a": 1, "b": 1}, *context) == ["b", "a"]
        assert order({"a": 5, "b": 1}, *context) == ["a", "b"]


def test_a_task_gives_up_its_names_paths_and_question():
    task = read_task("How do I make `parse` and getUser call run() in src/a.py? See HTTP docs")
    assert {"parse", "getUser", "run"} <= task.names and not {"make", "HTTP"} & task.names
    assert task.paths == ("src/a.py",) and task.asks_how and not task.asks_what_happened
    rng = random.Random(3)
    for _ in range(300):
        text = "".join(rng.choices("aB_.:#/-`( \n\0é中\udc80", k=rng.randrange(200)))
        assert all(name in text for name in read_task(text).names)


@pytest.mark.parametrize("path", ["tests/a.py", "a_test.go", "x/a.spec.ts", "src/FooTest.java"])
def test_tests_are_told_from_code_that_only_looks_like_them(path):
    assert is_test(path)
    assert not any(map(is_test, ["src/latest.py", "contest/a.go", "src/testing.py"]))
