"""Removes erased text from the entries that memsync made, and from none that a person wrote."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.dropped import Dropped, all_text
from memsync.brain.erased_text import PLACEHOLDER, ErasedText
from memsync.brain.erasing import erase, is_rewrite_of, spare
from memsync.brain.history import History
from memsync.brain.proposals import Terms, findings
from memsync.brain.state import State, changed
from memsync.brain.view import Row, View
from memsync.brain.writer import Editor
from memsync.errors import MemsyncError

_DRAFTER, _AGENT = "agent:handoff", "agent:"


def erase_team_copies(editor: Editor, dropped: Dropped, *, is_eraser: bool) -> None:
    """Erase the team's proposals that repeat the text, as far as this device may.

    Only the eraser judges other people's by their words alone. Whoever hears of the erase later
    cannot tell whether they were written since, on purpose.
    """
    view, clean = editor.view, []
    for row in [row for row in view.holding("proposal") if "proposal" in row.state]:
        history = History(view, row.id)
        is_tied = not dropped.revisions.isdisjoint(Terms.of(row.state).base)
        if not any(_is_copy(history.state(id_), dropped) for id_ in history.nodes):
            clean += [row.id] if is_tied else []
            continue
        signers = {view.log.get(number).header.signer for number, _ in history.carriers}
        if is_eraser or is_tied or editor.author.device.public in signers:
            keep = not any(_is_copy(state, dropped) for state in row.states()) and not row.disputed
            with suppress(MemsyncError):  # it is left to its other authors, and to the admins
                mine = editor.author.seat().role != "admin"
                erase(editor, row, keep_current=keep, mine=mine)
    if is_eraser and editor.author.seat().role == "admin":
        for entry in dropped.entries - dropped.gone:
            spare(editor.author, entry, clean)


def erase_local_copies(editor: Editor, dropped: Dropped) -> None:
    """In a private or personal log: erase copies, and take the text out of drafts and warnings."""
    view, text = editor.view, dropped.text
    for row in list(view.all()):
        history = History(view, row.id)
        states = {id_: history.state(id_) for id_ in history.nodes}
        holders = [
            state
            for state in states.values()
            if text.is_in(all_text(state)) or _is_copy(state, dropped)
        ]
        is_proposal = "proposal" in row.state
        # A team entry that was set aside here, as when its author could not write, keeps its id.
        is_set_aside = row.id in dropped.shared
        generated = {
            states[id_]["text"]
            for id_, node in history.nodes.items()
            if _is_generated(states[id_], node.credit.via)
        }
        is_ours = is_proposal or is_set_aside or all(s["text"] in generated for s in holders)
        if not holders or not is_ours:
            continue
        is_copy = row.disputed or _is_copy(row.state, dropped) or row.id in dropped.gone
        if not is_copy and (state := _redacted(row.state, text)) != row.state:
            # With the credit that it had, so that a draft stays a draft and gets no younger.
            new = revision.make(row.id, row.parents, state)
            editor.write(new, via=row.credit.via, time=row.credit.time)
            catch_up(view)
            row = view.row(row.id) or row
        erase(editor, row, keep_current=not is_copy, mine=False)


def keep_late_edits(team: Editor, private: Editor, dropped: Dropped) -> None:
    """Write this device's hidden edits again on the kept text or, failing that, privately."""
    text = dropped.text
    for entry, merged, new_lines in dropped.late_edits:
        row = team.view.row(entry)
        said = all_text(merged) if merged else ""
        if row and merged and not text.is_in(said) and not text.shares_a_line(said):
            with suppress(MemsyncError):  # it is locked or disputed, or we may no longer write
                team.edit(row, merged)
                continue
        lines = text.redact("\n".join(new_lines), every_word=True).strip()
        if lines.replace(PLACEHOLDER, "").strip():
            title = f"Your edit of entry {entry[:8]}, whose history was erased meanwhile"
            private.add(changed({}, kind="note", layer=".", title=title, text=lines))


def quoting(view: View, text: ErasedText) -> Iterator[Row]:
    """The entries that have the text, now or in their history."""
    for row in view.all():
        states = row.states()
        if any(head.parents for head in row.heads) or len(row.heads) > 1:
            history = History(view, row.id)
            states = [history.state(id_) for id_ in history.nodes]
        if any(text.is_in(all_text(state)) for state in states):
            yield row


def _is_copy(state: State, dropped: Dropped) -> bool:
    """Whether it is a proposal that came from the erased text."""
    if "proposal" not in state:
        return False
    said, terms = all_text(state), Terms.of(state)
    if is_rewrite_of(state, dropped.tainted):
        is_gone = not dropped.gone.isdisjoint((terms.target, *state.get("supersedes", ())))
        return is_gone or dropped.text.shares_a_word(said) or dropped.text.is_in(said)
    if not dropped.revisions.isdisjoint(terms.base):
        return dropped.text.is_in(said)
    return dropped.text.is_copied_in(state["text"]) or dropped.text.is_copied_in(said)


def _is_generated(state: State, via: str) -> bool:
    """Whether it is a drafted handoff, or an agent's warning."""
    is_warning = state["kind"] == "warning" and via.startswith(_AGENT) and bool(findings(state))
    return is_warning or via == _DRAFTER


def _redacted(state: State, text: ErasedText) -> State:
    # A draft's tags say which branch it is for.
    names = ("text", "title", "key", "proposal", *(("tags",) if "proposal" in state else ()))
    return changed(state, **{n: text.redact_all(state.get(n)) for n in names if n in state})
