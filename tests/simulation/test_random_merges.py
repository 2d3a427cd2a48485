"""The same oracle over the merge alone, with no stores: many more histories, and wilder ones.

Set MEMSYNC_MERGE_SEEDS to run more seeds.
"""

import itertools
import os
from collections import Counter
from random import Random

import pytest

from memsync.brain.state import changed, is_active
from memsync.brain.threeway import CLASH
from tests.brain.sketch import Sketch, state
from tests.simulation.ledger import Broken, Ledger, Shown, has_gap, rewritten

SEEDS = range(int(os.environ.get("MEMSYNC_MERGE_SEEDS", 100)))


class Run:
    def __init__(self, seed):
        self.random, self.ledger, self.met = Random(seed), Ledger(), Counter()
        self.used = []
        self._numbers = itertools.count()
        lines = [self.fresh() for _ in range(self.random.choice((2, 6, 20)))]
        self.replicas = [Sketch() for _ in range(5)]
        for replica in self.replicas:
            root = replica.add("|".join(lines))
        self.ledger.wrote("entry", root, set(), set(lines))

    def fresh(self):
        self.used.append(f"line {next(self._numbers)}")
        return self.used[-1]

    def play(self):
        for _ in range(50):
            replica, other = self.random.sample(self.replicas, 2)
            if (roll := self.random.random()) < 0.45:
                self.write(replica)
            else:
                arrives = 0.6 if roll < 0.55 else 1
                news = other.revisions.items()
                replica.revisions.update(n for n in news if self.random.random() < arrives)
        everything = [item for replica in self.replicas for item in replica.revisions.items()]
        one, other = Sketch(everything), Sketch(self.random.sample(everything, len(everything)))
        if one.merge() != other.merge():
            raise Broken("diverged", one.heads())
        self.ledger.check_removals({"entry": self.look(one)[1]})
        return self.met

    def look(self, replica):
        merged, heads = replica.merge(), replica.heads()
        states = [replica.state(head) for head in heads] if merged.disputed else [merged.state]
        shown = Shown(
            tuple(s["text"] for s in states), any(map(is_active, states)), merged.disputed
        )
        self.ledger.check({"entry": shown}, replica.revisions.__contains__)
        self.met["opposite resolves"] += self.ledger.check_resolves(
            "entry", shown, replica.parents(), lambda id_: replica.state(id_)["text"]
        )
        self.met["conflict" if merged.disputed else "clean merge"] += len(heads) > 1
        return merged.state, shown

    def write(self, replica):
        (now, shown), heads = self.look(replica), replica.heads()
        if shown.disputed:
            now = replica.take(self.random.choice(heads))
            assert CLASH not in now.values() and now["text"]
            id_ = replica.add(now, *heads, resolves=True)
            self.ledger.resolved("entry", id_, shown.lines, set(now["text"].split("\n")))
        elif not shown.active or self.random.random() < 0.05:
            now = changed(now, status="archived" if shown.active else "active")
            replica.add(now, *heads)
        else:
            lines = rewritten(self.random, now["text"].split("\n"), self.fresh, self.used[-4:])
            id_ = replica.add(state("|".join(lines)), *heads)
            self.ledger.wrote("entry", id_, shown.lines, set(lines))
        if has_gap(replica.parents()):
            self.ledger.wrote("entry", None, shown.lines, shown.lines, upholds=True)
        if not is_active(now):
            self.ledger.archived("entry", shown.lines)


@pytest.mark.timeout(300 + len(SEEDS))
def test_random_histories_lose_invent_and_double_nothing():
    met = Counter()
    for seed in SEEDS:
        try:
            met += Run(seed).play()
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise
    print(dict(met))
    assert min(met[name] for name in ("conflict", "clean merge", "opposite resolves")) > 0
