"""Adjusts a packet to the uncommitted changes: where they are, and what kind of work they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from memsync.code.facts import WHOLE_FILE
from memsync.code.linking import Linker, Place
from memsync.code.roles import is_test
from memsync.code.view import CodeView
from memsync.context.candidates import Candidate, Candidates, Spot, best, merged, scaled
from memsync.context.entry_worth import Recalled, Routed
from memsync.context.task import Task
from memsync.search.analysis import query_words, stems

_MAX_FOLLOWED, _MAX_CALLING_FILES = 4, 12
# The worth of the lesser seeds, of the code that the kind of work needs, and of a fix's gotcha.
_SECONDARY_WORTH, _RELATED_WORTH, _GOTCHA_WORTH = 0.25, 0.5, 5
_MIN_CHANGED_SHARE = 0.3  # of its seeds must be in changed files, for a task to be about them
_VAGUE_WORDS = """
    broken bug carry change check code complete continue current done edit finish fix going help
    implement just keep left next now off ok please progress refactor rest resume review start task
    branch diff merge mr pr pull request
    test thing uncommitted up wip work write
"""


class Work(NamedTuple):
    """A summary of the uncommitted changes."""

    kind: str  # feature, fix, refactor or test
    phrase: str  # the same, to follow "look like"
    spots: Sequence[tuple[str, int, str]]  # each changed symbol's path, number, and what was done
    is_reviewed: bool = False  # it is a diff that someone asks about, and may be committed

    @property
    def why(self) -> str:
        return f"the {'' if self.is_reviewed else 'uncommitted '}changes look like {self.phrase}"

    def adjust_seeds(
        self, view: CodeView, task: Task, prefix: str, seeds: Candidates
    ) -> Candidates:
        """Adds the changed code to the seeds, unless the task is about other code."""
        changed: Candidates = {
            Spot(path, number): Candidate(
                1 if self.kind == "test" or not is_test(path) else 0.3,
                f"was {done}, and {self.why}",
            )
            for path, number, done in self.spots
            if path.startswith(prefix)
        }
        files = {spot.path for spot in changed}
        if not changed:
            return seeds
        if is_vague(task) or self.is_reviewed:
            seeds = merged(scaled(changed, 1), scaled(seeds, _SECONDARY_WORTH))
        elif (
            sum(each.worth for spot, each in seeds.items() if spot.path in files)
            >= _MIN_CHANGED_SHARE
        ):
            seeds = merged(seeds, scaled(changed, _SECONDARY_WORTH))
        else:
            return seeds
        return scaled(merged(seeds, scaled(_related_code(view, changed, self), _RELATED_WORTH)), 1)

    def with_gotchas(self, routed: list[Routed], recalled: Sequence[Recalled]) -> list[Routed]:
        """For a fix, raises the worth of the gotchas about the files that it changes."""
        files = {path for path, _, _ in self.spots} if self.kind == "fix" else ()
        at = {each.entry.id: each.file for each in recalled if each.file in files}
        return [
            each._replace(
                worth=each.worth + _GOTCHA_WORTH / (1 if _is_close(each) else 5),
                reason=f"is a gotcha for {at[each.entry.id]}, and {self.why}",
                is_asked_for=_is_close(each),
            )
            if each.entry.kind == "gotcha" and each.entry.id in at
            else each
            for each in routed
        ]


def is_vague(task: Task) -> bool:
    """Returns whether the task names nothing, like "finish this"."""
    return not task.places and query_words(task.text, stop_words=False).keys() <= {
        *stems(_VAGUE_WORDS)
    }


def _is_close(routed: Routed) -> bool:
    return routed.is_asked_for or bool(routed.entry.files) or routed.entry.layer != "."


def _related_code(view: CodeView, changed: Candidates, work: Work) -> Candidates:
    """Returns a refactor's callers or, for tests, their files and the code under test."""
    linker, found = Linker(view), {}
    for spot in best(changed, _MAX_FOLLOWED):
        if work.kind == "test":
            found[Spot(spot.path, WHOLE_FILE)] = Candidate(1, f"holds tests, and {work.why}")
        if spot.number == WHOLE_FILE:
            continue
        name = view.symbols(spot.path)[spot.number].qualified
        if work.kind == "test":
            tested = (Spot(*to) for _, to in linker.callees(Place(*spot)) if to)
            found |= dict.fromkeys(tested, Candidate(1, f"is used by {name}, and {work.why}"))
        elif work.kind == "refactor":
            for path, call, is_resolved in linker.callers(Place(*spot), _MAX_CALLING_FILES):
                if is_resolved and call.caller >= 0:
                    found[Spot(path, call.caller)] = Candidate(1, f"uses {name}, and {work.why}")
    return found
