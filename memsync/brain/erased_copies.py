"""Removes erased text from the entries that memsync made, and from none that a person wrote."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.erase import erase, is_rewrite_of, mark_clean
from memsync.brain.erased_revisions import ErasedRevisions, all_text
from memsync.brain.erased_text import PLACEHOLDER, ErasedText
from memsync.brain.history import History
from memsync.brain.proposals import Terms, findings
from memsync.brain.state import State, changed
from memsync.brain.view import Row, View
from memsync.brain.writer import Writer
from memsync.errors import MemsyncError

_VIA_HANDOFF, _VIA_AGENT = "agent:handoff", "agent:"


def erase_team_copies(writer: Writer, erased: ErasedRevisions, *, is_eraser: bool) -> None:
    """Erases the team's proposals that repeat the text, as far as this device may.

    Only the device that erased it matches other people's proposals by their words alone. One that
    hears of the erase later cannot tell whether they were written since, on purpose.
    """
    view, clean = writer.view, []
    for row in [row for row in view.holding("proposal") if "proposal" in row.state]:
        history = History(view, row.id)
        is_tied = not erased.revisions.isdisjoint(Terms.of(row.state).base)
        if not any(_is_copy(history.state(id_), erased) for id_ in history.nodes):
            clean += [row.id] if is_tied else []
            continue
        signers = {view.log.get(number).header.signer for number, _ in history.carriers}
        if is_eraser or is_tied or writer.author.device.public in signers:
            keep = not any(_is_copy(state, erased) for state in row.states()) and not row.disputed
            with suppress(MemsyncError):  # it is left to its other authors, and to the admins
                mine = writer.author.seat().role != "admin"
                erase(writer, row, keep_current=keep, mine=mine)
    if is_eraser and writer.author.seat().role == "admin":
        for entry in erased.entries - erased.gone:
            mark_clean(writer.author, entry, clean)


def erase_local_copies(writer: Writer, erased: ErasedRevisions) -> None:
    """Erases copies in a private or personal log, and redacts its drafts and warnings."""
    view, text = writer.view, erased.text
    for row in list(view.all()):
        history = History(view, row.id)
        states = {id_: history.state(id_) for id_ in history.nodes}
        holders = [
            state
            for state in states.values()
            if text.is_in(all_text(state)) or _is_copy(state, erased)
        ]
        is_proposal = "proposal" in row.state
        # A team entry that was set aside here, as when its author could not write, keeps its id.
        is_set_aside = row.id in erased.shared
        generated = {
            states[id_]["text"]
            for id_, node in history.nodes.items()
            if _is_generated(states[id_], node.credit.via)
        }
        is_ours = is_proposal or is_set_aside or all(s["text"] in generated for s in holders)
        if not holders or not is_ours:
            continue
        is_copy = row.disputed or _is_copy(row.state, erased) or row.id in erased.gone
        if not is_copy and (state := _redacted(row.state, text)) != row.state:
            # With the credit that it had, so that a draft stays a draft and gets no younger.
            new = revision.make(row.id, row.parents, state)
            writer.write(new, via=row.credit.via, time=row.credit.time)
            catch_up(view)
            row = view.row(row.id) or row
        erase(writer, row, keep_current=not is_copy, mine=False)


def keep_late_edits(team: Writer, private: Writer, erased: ErasedRevisions) -> None:
    """Writes this device's hidden edits again on the kept text or, failing that, privately."""
    text = erased.text
    for entry, merged, new_lines in erased.late_edits:
        row = team.view.row(entry)
        words = all_text(merged) if merged else ""
        if row and merged and not text.is_in(words) and not text.shares_a_line(words):
            with suppress(MemsyncError):  # it is locked or disputed, or we may no longer write
                team.edit(row, merged)
                continue
        lines = text.redact("\n".join(new_lines), every_word=True).strip()
        if lines.replace(PLACEHOLDER, "").strip():
            title = f"Your edit of entry {entry[:8]}, whose history was erased meanwhile"
            private.add(changed({}, kind="note", layer=".", title=title, text=lines))


def quoting(view: View, text: ErasedText) -> Iterator[Row]:
    """Yields the entries that have the text, now or in their history."""
    for row in view.all():
        states = row.states()
        if any(head.parents for head in row.heads) or len(row.heads) > 1:
            history = History(view, row.id)
            states = [history.state(id_) for id_ in history.nodes]
        if any(text.is_in(all_text(state)) for state in states):
            yield row


def _is_copy(state: State, erased: ErasedRevisions) -> bool:
    """Whether it is a proposal that came from the erased text."""
    if "proposal" not in state:
        return False
    words, terms = all_text(state), Terms.of(state)
    if is_rewrite_of(state, erased.tainted):
        is_gone = not erased.gone.isdisjoint((terms.target, *state.get("supersedes", ())))
        return is_gone or erased.text.shares_a_word(words) or erased.text.is_in(words)
    if not erased.revisions.isdisjoint(terms.base):
        return erased.text.is_in(words)
    return erased.text.is_copied_in(state["text"]) or erased.text.is_copied_in(words)


def _is_generated(state: State, via: str) -> bool:
    """Whether it is a drafted handoff, or an agent's warning."""
    is_warning = state["kind"] == "warning" and via.startswith(_VIA_AGENT) and bool(findings(state))
    return is_warning or via == _VIA_HANDOFF


def _redacted(state: State, text: ErasedText) -> State:
    # A draft's tags say which branch it is for.
    names = ("text", "title", "key", "proposal", *(("tags",) if "proposal" in state else ()))
    return changed(state, **{n: text.redact_all(state.get(n)) for n in names if n in state})
