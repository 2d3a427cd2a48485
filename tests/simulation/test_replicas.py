"""Five real replicas keep the promises, and the checks notice when the merge does not.

Set MEMSYNC_SEEDS to run more seeds.
"""

import shutil
from collections import Counter

import pytest

from memsync.brain import merge, threeway
from memsync.brain.history import History
from memsync.brain.merge import Merged, Merger
from memsync.brain.state import changed
from tests.simulation.ledger import Broken
from tests.simulation.team import Run, found_team, seeds

SITUATIONS = (
    "add",
    "one entry added twice",
    "edit",
    "identical edits from different parents",
    "archive",
    "restore",
    "archive against edit",
    "clean merge",
    "conflict",
    "resolve",
    "resolve of three versions or more",
    "opposite resolves",
    "import",
    "import over earlier ones",
    "stale import",
    "forked chain",
    "sync cut short",
    "partial delivery",
    "reordered delivery",
    "a revision before its parent",
)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return found_team(tmp_path_factory.mktemp("team"))


def play(team, folder, seed):
    try:
        return Run(team, folder / str(seed), seed).play()
    except Exception as error:
        error.add_note(f"with seed {seed}")
        raise
    finally:
        shutil.rmtree(folder / str(seed))


@pytest.mark.timeout(300 + 30 * len(seeds(0)))
def test_five_replicas_converge_and_lose_invent_and_double_nothing(team, tmp_path):
    met = sum((play(team, tmp_path, seed) for seed in seeds(5)), Counter())
    print(dict(met))
    assert [situation for situation in SITUATIONS if not met[situation]] == []


def last_writer_wins(patch):
    def shown(history, heads):
        latest = max(heads, key=lambda head: history.nodes[head].credit.time)
        return Merged(history.state(latest), False)

    patch.setattr(History, "shown", shown)


def equal_changes_count_twice(patch):
    def apart(ours, theirs):
        return overlapping(ours, theirs | {hunk for hunk in ours if hunk.start == hunk.end})

    overlapping = threeway._overlapping  # noqa: SLF001
    patch.setattr(threeway, "_overlapping", apart)
    patch.setattr(threeway, "interleave", lambda one, other: (*one, *other))
    patch.setattr(threeway, "_miscounted", lambda *_: ())


def the_first_to_arrive_is_shown(patch):
    def shown(history, heads):
        merged = original(history, heads)
        first = next(node.id for _, node in history.carriers if node.id in heads)
        text = history.state(first)["text"] if merged.disputed else merged.state["text"]
        return merged._replace(state=changed(merged.state, text=text))

    original = History.shown
    patch.setattr(History, "shown", shown)


def opposite_resolves_are_ignored(patch):
    """As in a plain three-way merge, where one version stands in for a disputed base."""

    def fold(merger, heads, *, as_base):
        merged = yield from original(merger, heads, as_base=as_base)
        return Merged(merger._state_of(heads[0]), False) if as_base and merged.disputed else merged  # noqa: SLF001

    original, fork = Merger._fold, merge.Graph.fork  # noqa: SLF001
    patch.setattr(Merger, "_fold", fold)
    patch.setattr(merge.Graph, "fork", lambda *sides: fork(*sides)._replace(resolved=(False,) * 2))


def clashing_lines_are_spliced(patch):
    def combine(base, left, right, **how):
        state, clashed = original(base, left, right, **how)
        spliced = left["text"][-6:].strip() + "/" + right["text"][-1:]
        if threeway.CLASH in state["text"] and state.get("status") is None:
            return changed(state, text=state["text"].replace(threeway.CLASH, spliced, 1)), False
        return state, clashed

    original = threeway.combine
    patch.setattr(threeway, "combine", combine)


def an_archive_beats_an_edit(patch):
    patch.setattr(threeway, "_RETIRED", ())


def removals_are_undone(patch):
    def diff(old, new):
        return [h for h in original(old, new) if h.lines or set(old[h.start : h.end]) & set(new)]

    def doubled(texts, *_):
        return [line for line in texts[0] if texts[0].count(line) > 1]

    original = threeway.diff
    patch.setattr(threeway, "diff", diff)
    patch.setattr(threeway, "_miscounted", doubled)


BREAKAGES = {
    last_writer_wins: "lost",
    equal_changes_count_twice: "doubled",
    the_first_to_arrive_is_shown: "diverged",
    opposite_resolves_are_ignored: "guessed",
    clashing_lines_are_spliced: "invented",
    an_archive_beats_an_edit: "buried",
    removals_are_undone: "revived",
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_the_simulation_fails_when_the_merge_is_broken(breakage, team, tmp_path, monkeypatch):
    breakage(monkeypatch)
    with pytest.raises(Broken) as failure:
        for seed in range(10):
            play(team, tmp_path, seed)
    assert failure.value.promise == BREAKAGES[breakage]
