"""Tracks which entries an editor's session has already, so that none is injected twice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from memsync.brain.entry import Entry
from memsync.errors import MemsyncError
from memsync.hooks.editor_files import EditorFiles
from memsync.hooks.payload import Event
from memsync.log.codec import digest
from memsync.project.checkout import Checkout
from memsync.project.views import Views
from memsync.recall.briefing import Briefing
from memsync.recall.wording import in_full
from memsync.usage.store import Session, UsageStore
from memsync.workspace import project_of


class Conversation:
    """The entries to choose from (`briefing`, `views`) and what was sent so far (`session`)."""

    def __init__(
        self, briefing: Briefing, views: Views, session: Session, editor_files: EditorFiles
    ) -> None:
        self.briefing, self.views, self.session = briefing, views, session
        self._editor_files = editor_files

    def is_new(self, entry: Entry) -> bool:
        """Says whether the entry, as it reads now, was neither sent nor loaded by the editor."""
        sent = self.session.sent.get(entry.id)
        return not (sent and sent == _text_hash(entry)) and not self._editor_files.contain(entry)

    def only_new(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return filter(self.is_new, entries)

    def mark_sent(self, entries: Iterable[Entry]) -> None:
        self.session.sent.update((entry.id, _text_hash(entry)) for entry in entries)


@contextmanager
def open_conversation(event: Event, checkout: Checkout) -> Iterator[Conversation]:
    """Opens the event's session. Changes to it are saved only if the block ends without error."""
    project = project_of(checkout)
    briefing = Briefing(project)
    with briefing.reading() as views, _open_session(event, checkout) as session:
        # Claude Code loads all of its own files, and an unknown editor is taken for Claude Code.
        project.repo_entries.tool = "" if event.editor == "claude" else event.editor
        editor_files = EditorFiles(event.editor, checkout, briefing.folder)
        yield Conversation(briefing, views, session, editor_files)
    briefing.rescan_instruction_files()


@contextmanager
def _open_session(event: Event, checkout: Checkout) -> Iterator[Session]:
    """Yields the stored session, or a blank one if the event names none."""
    with ExitStack() as stack:
        session = Session()
        try:
            if event.session:
                session = stack.enter_context(UsageStore(checkout.local).session(event.session))
        except MemsyncError:
            if event.name == "session-start":  # send the briefing anyway, then report the error
                yield session
            raise
        yield session


def _text_hash(entry: Entry) -> bytes:
    return digest("sent", in_full(entry).encode(errors="replace"), 8)
