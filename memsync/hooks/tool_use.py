"""The `after-tool` and `before-tool` hooks: inject entries for a file, a command or an error."""

from __future__ import annotations

from memsync.handoffs.context_tags import wrap_in_tags
from memsync.hooks import quiet
from memsync.hooks.answer_pipe import Deliver
from memsync.hooks.conversation import (
    Conversation,
    in_hundredths,
    open_conversation,
    repository_paths,
)
from memsync.hooks.message import RESERVED, more_here_note
from memsync.hooks.payload import Event
from memsync.hooks.prompt import named_paths
from memsync.hooks.session_start import briefing_text, forget_everything
from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.recall.recall import Situation
from memsync.usage.store import Session

_FAILURES_BEFORE_A_LESSON, _MAX_FAILING, _MAX_DELEGATED = 2, 20, 10


def handle(event: Event, checkout: Checkout, deliver: Deliver) -> None:
    call = event.tool
    if event.name == "before-tool" and call.task:
        _note_task(event, checkout)
    paths = repository_paths(checkout, call.paths)
    if not (event.accepts_context and (paths or call.command)):
        return
    stamp = quiet.stamp(checkout.store, checkout.disk / "personal")  # before anything is read
    with open_conversation(event, checkout, paths) as conversation:
        session = conversation.session
        conversation.touch(paths)
        situation = Situation(
            conversation.briefing.folder,
            paths=session.task_paths if paths else (),
            command=call.command,
            error=call.output if call.failed else "",
        )
        if session.is_compacted:  # in mid-turn, and the editor did not start the session again
            forget_everything(session)
            deliver(briefing_text(conversation, situation))
            return
        text = _needed_text(conversation, situation, event)
        deliver(conversation.counted(text))
        if event.name == "after-tool" and (not text or conversation.room > len(text.encode())):
            is_spent = conversation.room - len(text.encode()) < 2 * len(RESERVED)
            quiet.remember(checkout.cache, event, stamp, is_spent=is_spent)


def _needed_text(conversation: Conversation, situation: Situation, event: Event) -> str:
    recall, session = conversation.recall(situation), conversation.session
    parts = conversation.needed_parts(recall)
    left_out = recall.left_out + recall.core_left_out + sum(part.left_out for part in parts)
    is_first = session.noted != session.prompts + 1  # once for each prompt is enough
    note = more_here_note(left_out) if is_first and any(part.shown for part in parts) else ""
    session.noted = session.prompts + 1 if note else session.noted
    is_lesson = event.name == "after-tool" and _passes_at_last(session, event)
    return wrap_in_tags(*parts, note, conversation.reminder() if is_lesson else "")


def _passes_at_last(session: Session, event: Event) -> bool:
    """Counts a command's failures, and says whether it has now passed after several."""
    if not event.tool.command:
        return False
    key = digest("command", ascii(event.tool.command.split()).encode(), 8)
    before = session.failures.pop(key, 0)
    if event.tool.failed:
        session.failures = dict([*session.failures.items(), (key, before + 1)][-_MAX_FAILING:])
    return not event.tool.failed and before >= _FAILURES_BEFORE_A_LESSON


def _note_task(event: Event, checkout: Checkout) -> None:
    """Keeps how entries match a subagent's task, which the hook at its start is not given."""
    with open_conversation(event, checkout) as conversation:
        situation = Situation(conversation.briefing.folder, request=event.tool.task)
        recall, session = conversation.recall(situation, for_subagent=True), conversation.session
        about = [need.entry.id for need in (*recall.binding(), *recall.others(0))]
        task = in_hundredths(recall.request_scores), about, named_paths(checkout, event.tool.task)
        session.delegated = (*session.delegated, task)[-_MAX_DELEGATED:]
