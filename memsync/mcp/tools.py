"""The tools. Each answers in text of bounded length."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from memsync.assistant.assistant import Assistant, Written
from memsync.brain.entry import Entry
from memsync.brain.kinds import KINDS
from memsync.context.build import build_context
from memsync.context.tokens import estimate
from memsync.entries.proposals import list_proposals
from memsync.entries.read import show_entry
from memsync.entries.search import search_entries
from memsync.errors import MemsyncError
from memsync.handoffs.handoffs import accept_handoff, open_handoff, waiting_handoffs, write_handoff
from memsync.learning.outcomes import record_outcome
from memsync.log.chains import now
from memsync.mcp.spec import Arg, tool
from memsync.project import settings
from memsync.recall.wording import first_words, in_brief, in_full, verbatim
from memsync.team.remote_list import last_refusal, list_remotes
from memsync.upkeep.prune import note_consulted
from memsync.upkeep.status import replica_status
from memsync.usage.ledger import VERDICTS

# In tokens. Claude Code warns of an answer of 10,000, and cuts it at 25,000.
_HIT, _HITS, _PAGE, _PACKET = 500, 4000, 8000, 20_000
_MOST_HITS = 25
_MORE = re.compile(r"\(more: memsync show (\S{1,8})\)$", re.MULTILINE)

# When this server's assistant last read each entry, by short id. One that no tool has shown it
# came from a hook or an exported file, no earlier than about when the server started.
_READ_AT: dict[str, int] = {}
_STARTED = now()

_ID = Arg(required=True)
_PATH = Arg(help="File or folder")


@tool(
    query=Arg(required=True),
    path=_PATH,
    kind=Arg(),
    limit=Arg(int),
    since=Arg(help="Date, or 3d"),
    until=Arg(),
    reads_only=True,
)
def memory_search(
    brain: Assistant,
    query: str,
    path: str | None = None,
    kind: str | None = None,
    limit: int = 8,
    **dates: Any,
) -> str:
    """Search the team's decisions, gotchas, rules and procedures. Use before choosing an
    approach, and on a surprising error. With path, only what applies there."""
    limit = min(max(limit, 1), _MOST_HITS)
    began = now()
    found = search_entries(
        brain.project,
        query,
        path=path and brain.project.root / path,
        kind=kind,
        limit=limit,
        **dates,
    )
    text = ""
    for count, hit in enumerate(found.results):
        whole = in_full(hit)
        part = whole if estimate(whole) <= _HIT else in_brief(hit)
        if text and estimate(text + part) > _HITS:
            text += f"{len(found.results) - count} more did not fit; narrow the query."
            break
        text += part
        _READ_AT[hit.id[:8]] = began
    text = text or "Nothing matches. Try other words, or `context` to search the code too."
    return _with_notes(text, [found.note] if found.note else [])


@tool(id=_ID, offset=Arg(int), reads_only=True)
def memory_get(brain: Assistant, id: str, offset: int = 0) -> str:
    """Read one entry whole."""
    began, entry = now(), show_entry(brain.project, id)
    if offset <= 0:  # its further pages are the same use
        note_consulted(brain.project, entry)
        _READ_AT[entry.id[:8]] = began
    return _page(_placed(brain, entry), max(offset, 0))


@tool(
    text=Arg(required=True),
    kind=Arg(choices=[kind for kind in KINDS if kind != "handoff"]),
    title=Arg(),
    layer=Arg(help="Folder where it applies; . is everywhere"),
    files=Arg(list, "Only for these globs"),
    tags=Arg(list),
    key=Arg(help="Overrides an outer layer's entry with this key"),
    supersedes=Arg(help="Id of the entry that it replaces"),
    private=Arg(bool, "Keep from the team"),
)
def memory_add(brain: Assistant, text: str, layer: str | None = None, **fields: Any) -> str:
    """Save one lasting fact that the code does not show, and why, for the whole team. No
    secrets. Rules, preferences, identity and overrides wait for a person's review."""
    done = brain.remember(text, layer=layer and brain.project.root / layer, **fields)
    _READ_AT[done.entry.id[:8]] = now()
    return _told(brain, done)


@tool(
    id=_ID,
    text=Arg(help="Replaces all of it"),
    title=Arg(),
    kind=Arg(),
    files=Arg(list),
    tags=Arg(list, "To add"),
    untags=Arg(list),
    archive=Arg(help="Why it is obsolete; proposes archiving"),
)
def memory_update(brain: Assistant, id: str, archive: str | None = None, **fields: Any) -> str:
    """Correct an entry that is wrong or out of date."""
    if (archive is None) != bool(fields):
        raise MemsyncError(
            "usage", "give either changes or archive", "pass text to correct it, or archive alone"
        )
    if archive:
        return _told(brain, brain.retire(id, reason=archive))
    done = brain.update(id, read_at=lambda id_: _READ_AT.get(id_[:8], _STARTED), **fields)
    if "text" in fields:  # it knows the text that it has just written
        _READ_AT[done.entry.id[:8]] = now()
    return _told(brain, done)


@tool(task=Arg(required=True), path=_PATH, budget=Arg(int, "In tokens"), reads_only=True)
def context(brain: Assistant, task: str, path: str | None = None, budget: int | None = None) -> str:
    """The team's memory and the code that bear on a task. Call it when starting one."""
    budget = min(budget or settings.load(brain.project.checkout)["context.budget"], _PACKET)
    began = now()
    packet = build_context(
        brain.project, task, path=brain.project.root / path if path else ".", budget=budget
    )
    _READ_AT.update((id_, began) for id_ in re.findall(r"(?m)^\[\w+ (\w{8})\b", packet.text))
    nothing = "The packet is empty." if packet.warnings else "Nothing bears on that task."
    text = packet.text.rstrip() or nothing
    return _with_notes(f"{text}\n\ncontext_id: {packet.id}", packet.warnings)


@tool(
    context_id=_ID,
    verdict=Arg(required=True, choices=list(VERDICTS)),
    model=Arg(),
    kind=Arg(help="Of task: fix, feature, refactor, test, docs"),
    tokens=Arg(int, "Used for the task"),
)
def outcome(brain: Assistant, context_id: str, verdict: str, **about: Any) -> str:
    """Report how a task that used `context` ended: its tests pass or fail, or the user accepted
    or rejected the work."""
    made = record_outcome(brain.project, context_id, verdict, **about)
    return f"Recorded {made.verdict} for {made.id}."


@tool(
    text=Arg(help="Where the work stands"),
    goal=Arg(),
    next_steps=Arg(list),
    to=Arg(help="A teammate; else private"),
    accept=Arg(bool, "Take over the open one"),
)
def handoff(brain: Assistant, accept: bool = False, **notes: Any) -> str:
    """Leave notes on unfinished work for the next session on this branch. With no arguments,
    read the open handoff."""
    if notes:
        if accept or "text" not in notes:
            hint = "pass text to write a handoff, or accept alone to take one over"
            raise MemsyncError("usage", "give either text or accept", hint)
        if "to" in notes and settings.load(brain.project.checkout)["assistant.review"]:
            raise MemsyncError(
                "needs_review",
                "here a person reviews all that an assistant sends to teammates",
                "leave out `to`; the user can send one with `memsync handoff write`",
            )
        entry = write_handoff(brain.project, **notes)
        return f"Saved the {entry.scope} handoff {entry.id[:8]}."
    found = accept_handoff(brain.project) if accept else open_handoff(brain.project)
    if found is None:
        return "There is no open handoff."
    others = [each.id[:8] for each in waiting_handoffs(brain.project) if each.id != found.id]
    more = (
        f"\n\n{len(others)} more open, for memory_get: {', '.join(others[:50])}" if others else ""
    )
    return "Accepted.\n" * accept + _page(found._replace(status="active"), 0) + more


@tool(reads_only=True)
def status(brain: Assistant) -> str:
    """Entries, conflicts, proposals and the state of sync."""
    state = replica_status(brain.project)
    sync = f"last sync: {state.last_sync or 'never'}, unpushed: {state.unpushed}"
    lines = (
        f"root: {brain.project.root}",
        f"user: {state.name} ({state.role})" if state.name else "user: not on the team",
        f"entries: {state.entries}, conflicts: {state.conflicts}, unreadable: {state.unreadable}",
        f"proposals waiting for `memsync review`: {len(list_proposals(brain.project))}",
        sync if list_remotes(brain.project) else "no remote, so nothing leaves this machine",
    )
    return _with_notes("\n".join(lines), [state.warning] if state.warning else [])


def _placed(brain: Assistant, entry: Entry) -> Entry:
    with brain.project.reading() as views:
        view = next((each for each in views if each.scope == entry.scope), None)
        row = view and view.row(entry.id)
        return brain.project.here(view, row) if view and row and "moved" in row.state else entry


def _page(entry: Entry, offset: int) -> str:
    whole = verbatim(entry) + f"tags: {', '.join(entry.tags)}" * bool(entry.tags)
    page = whole[offset:]
    while (tokens := estimate(page)) > _PAGE:
        page = page[: len(page) * (_PAGE - 100) // tokens]
    if (end := offset + len(page)) < len(whole):
        page += f"\n(more: memory_get {entry.id[:8]} with offset {end})"
    state = f"This entry is {entry.status}, so do not follow it.\n" * (entry.status != "active")
    return state + (page.rstrip() or "The entry ends before that offset.")


def _told(brain: Assistant, done: Written) -> str:
    entry = done.entry
    lines = [f"{done.action} {entry.scope} {entry.kind} {entry.id[:8]} in layer {entry.layer}"]
    if done.action == "proposed":
        lines.append(
            "It has no effect until a person approves it. "
            f"Tell the user: `memsync review approve {entry.id[:8]}` is theirs to run."
        )
    if not brain.project.checkout.has_folder(_placed(brain, entry).layer):
        lines.append("There is no such folder here, so it applies to nothing. Tell the user.")
    if entry.scope == "team" and (refusal := last_refusal(brain.project)):
        lines.append(f"This may never reach the team: {refusal}")
    if done.similar:
        lines.append("Similar entries; if one is now wrong, correct it with memory_update:")
        for each in done.relations:
            verdict = f" (likely {each.relation}; suggested: {each.suggestion})"
            said = first_words(show_entry(brain.project, each.id), 160)
            lines.append(f"{each.id[:8]} {said}{verdict if each.command else ''}")
    return "\n".join(lines)


def _with_notes(text: str, notes: Sequence[str]) -> str:
    lines = [_MORE.sub(r"(more: memory_get \1)", text).rstrip()]
    return "\n".join(lines + [f"Note for the user: {note}" for note in notes[:5]])
