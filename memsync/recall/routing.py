"""Which of the entries that apply a task needs, by their memory type."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsync.brain import lifecycle
from memsync.brain.entry import Entry
from memsync.brain.kinds import KINDS, Kind
from memsync.entries.excerpts import abridged
from memsync.recall.applicability import Recalled
from memsync.recall.task import Task
from memsync.search.analysis import terms

ALWAYS = 1000.0  # more than all other entries of a packet together
_WEAKEST_MATCH = 0.3
_SESSION = ("handoff", "task", "project")


class Routed(NamedTuple):
    entry: Entry
    worth: float
    reason: str
    is_asked_for: bool = True  # if not, it only fills a small share of the packet
    in_brief: bool = False

    @property
    def is_binding(self) -> bool:
        return self.entry.locked or self.entry.pinned


def route(recalled: Iterable[Recalled], task: Task) -> list[Routed]:
    routed = []
    for each in recalled:
        if reasons := sorted(_reasons(each, task), reverse=True):
            worth = sum(w if w >= ALWAYS else w * each.life.weight for w, _ in reasons)
            entry = abridged(each.entry, task.text)
            routed.append(Routed(entry, worth, reasons[0][1], reasons[0][0] >= 1))
    return routed


def is_match(recalled: Recalled) -> bool:
    """Whether this very task or file calls for it, which being always loaded does not show."""
    return recalled.match >= _WEAKEST_MATCH or bool(recalled.file and recalled.entry.files)


def _reasons(recalled: Recalled, task: Task) -> Iterator[tuple[float, str]]:
    """Each with its worth. Under 1, nothing about this task calls for the entry."""
    entry, match, file, is_standing, life = recalled
    if not is_standing:
        if match >= _WEAKEST_MATCH and _is_about(entry, task):
            yield 1 + match, "matches the task"
        return
    memory = KINDS.get(entry.kind, Kind("semantic")).memory
    is_close = bool(entry.files) or entry.layer != "."
    depth = 0.01 * min(entry.layer.count("/") + (entry.layer != "."), 10)
    if memory == "core" or entry.pinned:
        where = "everywhere" if entry.layer == "." else f"in {entry.layer}"
        # Instruction files are often longer than a whole budget, and an editor may have them.
        worth = 0.5 if entry.scope == "repo" else ALWAYS * (1 + entry.locked)
        yield worth + depth, f"is a {'pinned ' * entry.pinned}{entry.kind} that applies {where}"
    elif life.tier == lifecycle.ALWAYS:
        yield 1 + depth, "is among the most used"
    if match >= _WEAKEST_MATCH:
        asked = {"procedural": task.asks_how, "episodic": task.asks_what_happened}
        factor = (3 if asked[memory] else 0.5) if memory in asked else 1
        yield (1 + 9 * match**2) * factor, "matches the task"
    if file and entry.files:
        yield 4, f"is about {file}"
    if memory == "episodic" and task.asks_what_happened:
        yield 1, "is recent history, and the task asks what happened"
    if life.tier == lifecycle.SEARCH:
        # Whoever put it in this package chose its readers, so it may have what room is spare.
        if is_close and (file or not task.text):
            yield 0.2 + depth, f"applies to {file or entry.layer}"
        return
    if entry.kind in ("gotcha", "warning") and (file or not task.text):
        yield (3 if is_close else 0.4) + depth, f"is a {entry.kind} for {file or entry.layer}"
    if memory == "procedural" and task.asks_how:
        yield 0.6 + depth, "is a procedure, and the task asks how"
    if entry.kind in _SESSION and not task.text:
        yield 2, "is work in progress"
    if memory == "semantic" and (not task.text or (file and is_close)):
        yield 0.3 + depth, f"applies to {file or entry.layer}"


def _is_about(entry: Entry, task: Task) -> bool:
    """One word in common does not bring in another package's entry, unless it is half the task."""
    wanted = {term for term, word in task.words.items() if " " not in word}
    shared = wanted.intersection(terms(f"{entry.title or ''} {entry.text[:20_000]}"))
    return len(shared) >= min(2, len(wanted) / 2)
