"""What a session is told at its start and at a prompt. `session` is updated to say so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from memsync.brain.entry import Entry
from memsync.handoffs.context_tags import wrapped
from memsync.handoffs.handoffs import open_handoffs
from memsync.hooks.loaded import Loaded
from memsync.hooks.message import MAX_BYTES, Part, mark, room_beside
from memsync.log.chains import now
from memsync.log.codec import digest
from memsync.project.views import Views
from memsync.recall.briefing import MOST_COUNTED, Briefing
from memsync.recall.wording import first_words, in_full
from memsync.usage.store import Session
from memsync.words import plural

_FORGETTING = ("compact", "clear")
_TWIN = 10_000  # milliseconds within which a second start is the same one, told twice
_AT_A_PROMPT = 3
_INTRO = "These entries are from the team's shared memory, memsync.\n\n"
_CORE = "What holds in this folder, most important first:"
_COUNTS = " " * 200  # room that is kept for saying what did not fit


class Telling:
    def __init__(self, brain: Briefing, views: Views, editor: str, session: Session) -> None:
        self._brain, self._views, self._session = brain, views, session
        # Claude Code loads all of its own files, and an unknown editor is taken for Claude Code.
        brain.project.repo.reader = "" if editor == "claude" else editor
        self._loaded = Loaded(editor, brain.project.checkout, brain.folder)

    def at_start(self, source: str) -> str:
        session = self._session
        if session.start and not session.is_compacted:
            is_twin = session.start[0] == source and abs(now() - session.start[1]) < _TWIN
            if is_twin or source not in (*_FORGETTING, "resume"):
                return ""
        if session.is_compacted or source in _FORGETTING:
            session.sent, session.prompt = {}, (b"", ())
        session.start, session.is_compacted = (source, now()), False
        return self._briefing()

    def at_prompt(self, prompt: str) -> str:
        session = self._session
        if session.is_compacted:  # not every editor starts the session again after compacting
            session.is_compacted, session.sent = False, {}

            return self._briefing()
        # What this very prompt brought keeps its place, or a second call would send the next best.
        asked = self._hash(prompt)
        brought = session.prompt[1] if session.prompt[0] == asked else ()
        found = self._brain.bearing_on(self._views, prompt)
        binding = list(self._new(self._brain.binding_for(self._views, prompt)))
        best = islice((e for e in found if e.id in brought or self._is_new(e)), _AT_A_PROMPT)
        fresh = list({e.id: e for e in (*binding, *self._new(best))}.values())
        heading = "These entries in the team's shared memory, memsync, may bear on this prompt."
        if binding:
            part = Part(heading, fresh, room=room_beside(_COUNTS))
        else:
            part = Part(heading, fresh, room=room_beside() // 2, longest=1500)
        if part.blocks:
            session.prompt = asked, (*brought, *part.blocks)
            session.sent.update((e.id, mark(e)) for e in fresh if e.id in part.blocks)
            self._brain.note_used(entry for entry in fresh if entry.id in part.blocks)
        return wrapped(part, _left_out(len(fresh) - len(part.blocks), "search WORDS"))

    def _briefing(self) -> str:

        brain, views, session = self._brain, self._views, self._session
        core = brain.always_loaded(views)
        binding_ids, other_ids = iter(core.binding), iter(core.others)
        waiting = _waiting(*brain.waiting(views))
        parts: list[Part] = []

        def add(heading: str, entries: Iterable[Entry], room: int, **how: Any) -> Part:
            """Each part takes its room from what the earlier ones left."""
            room = min(room, room_beside(_INTRO, _COUNTS, waiting, *parts))
            unsaid = (e for e in entries if all(e.id not in part.blocks for part in parts))
            parts.append(Part(heading, self._new(unsaid), room=room, **how))
            return parts[-1]

        binding = add(_CORE, brain.in_effect(views, binding_ids), MAX_BYTES)
        handoffs = list(self._new(open_handoffs(brain.project, views)))
        handoff = add(f"The open handoff{'s' * (len(handoffs) > 1)}:", handoffs, 3200)
        focus = add("The current focus:", brain.focus(views), 1200, longest=600)
        changed = brain.news(views, session.news) if session.news else ()
        heading = "What teammates changed since this user's last session:"
        news = add(heading, changed, 1500, longest=500, whole=_as_news)
        others = Part(
            "" if binding.blocks else _CORE,
            self._new(brain.in_effect(views, other_ids)),
            room=0 if binding.misses else room_beside(_INTRO, _COUNTS, waiting, *parts),
            longest=3000,
        )
        for part in (*parts, others):
            part.drop(() if part is others else others.blocks)
            session.sent.update((e.id, mark(e)) for e in part.whole if e.id in part.blocks)
        session.news = brain.cursor(views)
        left_out = core.unread + binding.misses + others.misses + len([*binding_ids, *other_ids])
        unsaid = sum(all(each.id not in part.blocks for part in parts) for each in handoffs)
        return wrapped(
            _INTRO * any(part.blocks for part in (*parts, others)),
            *(binding, others, _left_out(left_out, "effective")),
            *(handoff, _left_out(unsaid, "handoff")),
            *(focus, news, waiting),
        )

    def _new(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return filter(self._is_new, entries)

    def _is_new(self, entry: Entry) -> bool:
        sent = self._session.sent.get(entry.id)
        return not (sent and sent == mark(entry)) and not self._loaded.shows(entry)

    @staticmethod
    def _hash(prompt: str) -> bytes:
        return digest("prompt", prompt.encode(errors="replace"), 8)


def _left_out(count: int, command: str) -> str:
    more = plural(count, "more entry", "more entries")
    return f"Up to {more} did not fit: see `memsync {command}`.\n\n" if count else ""


def _as_news(entry: Entry) -> str:
    if entry.mode == "disable":
        state = "switched off" if entry.status == "active" else "no longer switched off"
        return f"[{state} in {entry.layer}, by {entry.author}] {entry.key}\n\n"
    if entry.status != "active":
        said = f"{entry.status} by {entry.author}, and no longer holds"
        return f"[{entry.kind} {entry.id[:8]}, {said}] {first_words(entry, 120)}\n\n"
    return in_full(entry)


def _waiting(proposals: int, conflicts: int) -> str:
    counts = ((proposals, "proposal", "review"), (conflicts, "conflict", "conflicts"))
    said = [
        f"{min(count, MOST_COUNTED)}{'+' * (count >= MOST_COUNTED)} {noun}{'s' * (count > 1)} "
        f"(`memsync {command}`)"
        for count, noun, command in counts
        if count
    ]
    return f"Waiting for a person: {' and '.join(said)}." if said else ""
