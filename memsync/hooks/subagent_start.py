"""The `subagent-start` hook: briefs a subagent, which has seen nothing that its parent was told."""

from __future__ import annotations

from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.conversation import open_conversation
from memsync.hooks.payload import Event
from memsync.hooks.session_start import briefing_text
from memsync.log.chains import now
from memsync.project.checkout import Checkout
from memsync.recall.recall import Situation
from memsync.usage.store import UsageStore


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    if not event.accepts_context:
        return
    scores, about, paths = dict[str, int](), list[str](), list[str]()
    if event.session:
        with UsageStore(checkout.local).session(event.session) as parent:
            if parent.delegated:  # subagents start in the order of the calls that ask for them
                (scores, about, paths), *rest = parent.delegated
                parent.delegated = tuple(rest)
    with open_conversation(event, checkout, paths) as conversation:
        session = conversation.session
        if session.start and event.agent:  # an editor may run two sets of hooks
            return
        session.start, session.request_scores = ("subagent", now()), scores
        conversation.touch(paths)
        situation = Situation(conversation.briefing.folder, paths=paths, asked_for=about)
        deliver(briefing_text(conversation, situation, is_subagent=True))
