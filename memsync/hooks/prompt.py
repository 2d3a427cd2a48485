"""The `prompt` hook: injects the entries for the user's words, and the files that they name."""

from __future__ import annotations

import os
import re

from memsync.handoffs.context_tags import wrap_in_tags
from memsync.handoffs.corrections import is_correction
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.conversation import in_hundredths, open_conversation, repository_paths
from memsync.hooks.payload import Event
from memsync.hooks.session_start import briefing_text, forget_everything
from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.recall.recall import Situation

_MAX_CHARS, _MAX_PATHS = 4000, 10  # of a prompt, at each end, and of the paths that it names


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    if not (event.accepts_context and event.prompt):
        return
    paths = named_paths(checkout, event.prompt)
    with open_conversation(event, checkout, paths) as conversation:
        session, request = conversation.session, digest("prompt", ascii(event.prompt).encode(), 8)
        has_worked = bool(session.task_paths or session.failures or session.prompts)
        is_repeat = request == session.request
        if session.request and not is_repeat:  # the briefing counts towards the first prompt
            session.spent, session.task_paths = 0, ()
        session.request, session.running = request, 0
        conversation.touch(paths)
        situation = Situation(conversation.briefing.folder, paths=paths, request=event.prompt)
        if session.is_compacted:  # not every editor starts the session again after compacting
            forget_everything(session)
            deliver(briefing_text(conversation, situation))
            return
        recall = conversation.recall(situation)
        parts = conversation.needed_parts(recall)
        session.request_scores = in_hundredths(recall.request_scores)
        session.prompts += not is_repeat
        corrects = not is_repeat and has_worked and is_correction(event.prompt)
        reminder = conversation.reminder() if corrects else ""
        deliver(conversation.counted(wrap_in_tags(*parts, reminder)))


def named_paths(checkout: Checkout, text: str) -> list[str]:
    """Returns the files and folders of the checkout that a text names by their paths."""
    text = text if len(text) <= 2 * _MAX_CHARS else f"{text[:_MAX_CHARS]} {text[-_MAX_CHARS:]}"
    words = (word.lstrip("@").rstrip(".") for word in re.findall(r"[\w@./\[\]-]+", text, re.ASCII))
    candidates = [word for word in dict.fromkeys(words) if "." in word or "/" in word.strip("/")]
    found = (
        os.path.join(base, word)
        for word in candidates[:100]
        for base in dict.fromkeys((checkout.cwd, checkout.root))
        if word.strip("./") and os.path.exists(os.path.join(base, word))
    )
    return repository_paths(checkout, found)[:_MAX_PATHS]
