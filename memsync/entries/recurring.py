"""Finds the preferences that the user wrote in several repositories.

Their stores are read afresh each time, so what was archived or erased there stops counting.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memsync.brain.erase import erase
from memsync.brain.history import History
from memsync.brain.proposals import Terms, finding_field
from memsync.brain.secrets import find_secrets
from memsync.brain.state import State, changed, field
from memsync.brain.view import Row, View
from memsync.entries.proposals import submit_proposal
from memsync.errors import MemsyncError
from memsync.project.home import marks_of
from memsync.project.index_cleanup import scrub_indexes
from memsync.project.project import Project
from memsync.project.stores import all_checkouts
from memsync.search.claims import ParsedText, read
from memsync.search.comparison import compare

VIA = "agent:profile"
_MAX_PREFERENCES = 200  # of a clone's newest preferences, as each is compared with all the others


class _Preference(NamedTuple):
    repository: int
    where: str
    state: State
    parsed: ParsedText


class _Clone(NamedTuple):
    root: Path
    places: set[str]  # its team, its folder and its origin
    commits: set[str]
    has_origin: bool
    rows: list[Row]

    def is_same_repository(self, other: _Clone) -> bool:
        # Two that were started alike in one second share a first commit, but have no origin.
        is_cloned = (self.has_origin or other.has_origin) and self.commits & other.commits
        return bool(self.places & other.places or is_cloned)


def propose_recurring(project: Project) -> None:
    """Proposes a personal entry for each preference found in more than one repository."""
    groups = _recurring_groups(project)
    _withdraw(project, groups)
    if not groups:
        return
    with project.changing_entries(personal=True) as views:
        view = project.personal.required(views.personal)
        # Of any status: what was dismissed or archived stays away.
        known = [(row.state["text"], read(row.state["text"])) for row in view.all()]
        for group in groups:
            if not any(_relation(each, *old) for each in group for old in known):
                said = group[0].state
                state = changed({}, kind="preference", layer=".", text=said["text"])
                state = changed(state, files=field(said, "files"), title=field(said, "title"))
                state = changed(state, **{finding_field(VIA, said["text"]): True})
                evidence = tuple(e.where for e in group if not any(find_secrets(e.where)))
                submit_proposal(project, views, view, state, Terms(VIA, evidence=evidence))


def withdraw_proposals(project: Project) -> None:
    """Erases waiting proposals whose preference no longer recurs, as after it was erased."""
    with project.reading() as views:
        is_waiting = bool(views.personal and _waiting(views.personal))
    if is_waiting:
        _withdraw(project, _recurring_groups(project))


def _withdraw(project: Project, groups: Sequence[Sequence[_Preference]]) -> None:
    texts = {each.state["text"] for group in groups for each in group}
    with project.writing() as base, project.with_personal(base) as views:
        if view := views.personal:
            for row in _waiting(view):
                if row.state["text"] not in texts:
                    erase(project.writer(views, view), row, keep_current=False, mine=False)
    project.personal.scrub(scrub_indexes)


def _waiting(view: View) -> list[Row]:
    """Returns the profile's proposals, except those that the user has reworded or restored."""
    rows = (row for row in view.proposed() if Terms.of(row.state).via == VIA)
    return [row for row in rows if not row.heads[0].parents]


def _recurring_groups(project: Project) -> list[list[_Preference]]:
    """Groups preferences that say the same in several repositories, shortest wording first."""
    clones = list(_clones(project))
    repository = list(range(len(clones)))
    for at, clone in enumerate(clones):
        same = {repository[n] for n in range(at) if clone.is_same_repository(clones[n])}
        repository = [at if each in same else each for each in repository]
    left = [
        _Preference(number, f"{row.id[:8]} in {clone.root}", row.state, read(row.state["text"]))
        for number, clone in zip(repository, clones, strict=True)
        for row in clone.rows
    ]
    left.sort(key=lambda each: (len(each.parsed.terms), each.state["text"]))
    groups = []
    while left:
        first, *rest = left
        group, left = [first], []
        for each in rest:
            is_alike = field(each.state, "files") == field(first.state, "files")
            relation = is_alike and _relation(first, each.state["text"], each.parsed)
            (group if relation == "duplicate" else left).append(each)
        if len({each.repository for each in group}) > 1:
            groups.append(group)
    return groups


def _relation(one: _Preference, text: str, parsed: ParsedText) -> str | None:
    if one.state["text"].casefold() == text.casefold():
        return "duplicate"
    if set(one.parsed.terms).isdisjoint(parsed.terms):
        return None
    likeness = compare(one.parsed, parsed)
    return likeness.relation if likeness else None


def _clones(project: Project) -> Iterator[_Clone]:
    for checkout in {each.local: each for each in all_checkouts(project.checkout)}.values():
        rows: list[Row] = []
        with suppress(MemsyncError):  # it is gone or damaged, which is for its own commands to say
            other = project.sibling(checkout)
            with other.reading_without_personal() as views:
                team, me = views.team.log.team, views.private.name(b"")
                rows = [
                    row
                    for view in views
                    for row in _preferences(view)
                    if _is_mine(view, row, project.device.public, me)
                ]
        if rows:
            marks = set(marks_of(checkout, commits=True))
            commits = {mark for mark in marks if mark.startswith("commit:")}
            rows = sorted(rows, key=lambda row: -row.created)[:_MAX_PREFERENCES]
            places = marks - commits
            yield _Clone(checkout.root, places | {team.hex()}, commits, len(places) > 1, rows)


def _preferences(view: View) -> Iterator[Row]:
    for row in view.in_group("core", None):
        state = row.state
        is_preference = state["kind"] == "preference" and state["text"] and not row.disputed
        if is_preference and not any(find_secrets(f"{state.get('title', '')}\n{state['text']}")):
            yield row


def _is_mine(view: View, row: Row, device: bytes, me: str) -> bool:
    """Whether this device wrote the entry's present text. Tagging or importing does not count."""
    history, text = History(view, row.id), row.state["text"]

    def says_it(id_: bytes) -> bool:
        return id_ in history.nodes and history.state(id_)["text"] == text

    return "source" not in row.state and any(
        view.log.get(number).header.signer == device
        and node.credit.claimed in (None, me)
        and says_it(node.id)
        and not any(map(says_it, node.parents))
        for number, node in history.carriers
    )
