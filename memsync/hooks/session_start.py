"""The `session-start` hook: injects a briefing of rules, open handoffs, focus and news."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from memsync.brain.entry import Entry
from memsync.handoffs.context_tags import wrap_in_tags
from memsync.handoffs.listing import open_handoffs
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.conversation import Conversation, open_conversation
from memsync.hooks.message import MAX_BYTES, RESERVED, Part, left_out_note, room_beside
from memsync.hooks.payload import Event
from memsync.log.chains import now
from memsync.project.checkout import Checkout
from memsync.recall.briefing import MAX_COUNTED
from memsync.recall.wording import first_words, in_full
from memsync.usage.store import Session
from memsync.words import plural

_RESETS = ("compact", "clear")  # the sources of a start after which the assistant has lost it all
_DUPLICATE_MS = 10_000  # a second start this soon is the same one, reported twice
_INTRO = "These entries are from the team's shared memory, memsync.\n\n"
_CORE_HEADING = "What holds in this folder, most important first:"


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    if not event.accepts_context:
        return
    with open_conversation(event, checkout) as conversation:
        session = conversation.session
        if not _needs_briefing(session, event.source):
            deliver("")
            return
        if session.is_compacted or event.source in _RESETS:
            session.sent, session.prompt = {}, (b"", ())
        session.start, session.is_compacted = (event.source, now()), False
        deliver(briefing_text(conversation))


def _needs_briefing(session: Session, source: str) -> bool:
    if not session.start or session.is_compacted:
        return True
    is_duplicate = session.start[0] == source and abs(now() - session.start[1]) < _DUPLICATE_MS
    return not is_duplicate and source in (*_RESETS, "resume")


def briefing_text(conversation: Conversation) -> str:
    """Returns the briefing, less what the assistant has, and records its entries as sent."""
    briefing, views, session = conversation.briefing, conversation.views, conversation.session
    core = briefing.always_loaded(views)
    binding_ids, other_ids = iter(core.binding), iter(core.others)  # counted below if left unread
    waiting = _waiting_note(*briefing.waiting(views))
    parts: list[Part] = []

    def is_unplaced(entry: Entry) -> bool:
        return all(entry.id not in part.blocks for part in parts)

    def add(heading: str, entries: Iterable[Entry], room: int, **options: Any) -> Part:
        """Adds a part, which takes its room from what the earlier ones left."""
        room = min(room, room_beside(_INTRO, RESERVED, waiting, *parts))
        new = conversation.only_new(filter(is_unplaced, entries))
        parts.append(Part(heading, new, room=room, **options))
        return parts[-1]

    binding = add(_CORE_HEADING, briefing.in_effect(views, binding_ids), MAX_BYTES)
    handoffs = list(conversation.only_new(open_handoffs(briefing.project, views)))
    heading = "The open handoffs:" if len(handoffs) > 1 else "The open handoff:"
    handoff = add(heading, handoffs, 3200)
    focus = add("The current focus:", briefing.focus(views), 1200, max_entry=600)
    changed = briefing.news(views, session.news) if session.news else ()
    heading = "What teammates changed since this user's last session:"
    news = add(heading, changed, 1500, max_entry=500, render=_news_item)
    others = Part(
        "" if binding.blocks else _CORE_HEADING,
        conversation.only_new(briefing.in_effect(views, other_ids)),
        room=0 if binding.left_out else room_beside(_INTRO, RESERVED, waiting, *parts),
        max_entry=3000,
    )
    for part in parts:
        part.drop(others.blocks)
    for part in (*parts, others):
        conversation.mark_sent(entry for entry in part.uncut if entry.id in part.blocks)
    session.news = briefing.cursor(views)
    left_out = core.unread + binding.left_out + others.left_out + len([*binding_ids, *other_ids])
    return wrap_in_tags(
        _INTRO if any(part.blocks for part in (*parts, others)) else "",
        *(binding, others, left_out_note(left_out, "effective")),
        *(handoff, left_out_note(sum(map(is_unplaced, handoffs)), "handoff")),
        *(focus, news, waiting),
    )


def _news_item(entry: Entry) -> str:
    if entry.mode == "disable":
        state = "switched off" if entry.status == "active" else "no longer switched off"
        return f"[{state} in {entry.layer}, by {entry.author}] {entry.key}\n\n"
    if entry.status != "active":
        state = f"{entry.status} by {entry.author}, and no longer holds"
        return f"[{entry.kind} {entry.id[:8]}, {state}] {first_words(entry, 120)}\n\n"
    return in_full(entry)


def _waiting_note(proposals: int, conflicts: int) -> str:
    counts = ((proposals, "proposal", "review"), (conflicts, "conflict", "conflicts"))
    phrases = []
    for count, noun, command in counts:
        if count:
            amount = f"{MAX_COUNTED}+ {noun}s" if count >= MAX_COUNTED else plural(count, noun)
            phrases.append(f"{amount} (`memsync {command}`)")
    return f"Waiting for a person: {' and '.join(phrases)}." if phrases else ""
