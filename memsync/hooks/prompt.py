"""The `prompt` hook: injects the entries that the user's prompt is about."""

from __future__ import annotations

from itertools import islice

from memsync.handoffs.context_tags import wrap_in_tags
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.conversation import Conversation, open_conversation
from memsync.hooks.message import RESERVED, Part, left_out_note, room_beside
from memsync.hooks.payload import Event
from memsync.hooks.session_start import briefing_text
from memsync.log.codec import digest
from memsync.project.checkout import Checkout

_MAX_MATCHES = 3  # besides locked and pinned entries
_HEADING = "These entries in the team's shared memory, memsync, may bear on this prompt."


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    if not (event.accepts_context and event.prompt):
        return
    with open_conversation(event, checkout) as conversation:
        session = conversation.session
        if session.is_compacted:  # not every editor starts the session again after compacting
            session.is_compacted, session.sent = False, {}
            deliver(briefing_text(conversation))
        else:
            deliver(_matches_text(conversation, event.prompt))


def _matches_text(conversation: Conversation, prompt: str) -> str:
    """Returns the matching entries that the assistant lacks, and records them as sent."""
    briefing, views, session = conversation.briefing, conversation.views, conversation.session
    # An editor may call twice for one prompt. What the first call sent still counts towards the
    # limit, or the second would send the next best.
    prompt_hash = digest("prompt", prompt.encode(errors="replace"), 8)
    sent_before = session.prompt[1] if session.prompt[0] == prompt_hash else ()

    binding = list(conversation.only_new(briefing.locks_and_pins_for(views, prompt)))
    matches = briefing.relevant_to(views, prompt)
    best = islice(
        (each for each in matches if each.id in sent_before or conversation.is_new(each)),
        _MAX_MATCHES,
    )
    entries = list({each.id: each for each in (*binding, *conversation.only_new(best))}.values())

    if binding:
        part = Part(_HEADING, entries, room=room_beside(RESERVED))
    else:
        part = Part(_HEADING, entries, room=room_beside() // 2, max_entry=1500)
    if sent := [entry for entry in entries if entry.id in part.blocks]:
        session.prompt = prompt_hash, (*sent_before, *part.blocks)
        conversation.mark_sent(sent)
        briefing.note_used(sent)
    return wrap_in_tags(part, left_out_note(len(entries) - len(sent), "search WORDS"))
