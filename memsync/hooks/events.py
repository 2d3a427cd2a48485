"""What each event does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.handoffs.capture_queue import queue
from memsync.hooks import background_agents, background_sync
from memsync.hooks.inject import Telling
from memsync.hooks.payload import Event
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.recall.briefing import Briefing
from memsync.system.background import detach
from memsync.usage.store import Session, Usage
from memsync.workspace import project_of


def respond(event: Event, deliver: Callable[[str], None]) -> None:
    """The editor goes on once `deliver` is called. If that raises, nothing counts as sent."""
    checkout = event.checkout()
    if not Store.exists(checkout.store):
        if checkout.token and checkout.in_git and event.name == "session-start":
            background_sync.start(checkout)  # a bot's first sync sets its checkout up
        return
    if event.name in ("session-start", "prompt"):
        _tell(event, checkout, lambda text: deliver(masked(text)))
    else:
        _hand_over(event, checkout)

    background_sync.start_if_due(checkout, eager=event.name == "session-start")
    if event.name == "session-start":
        background_agents.start_if_due(checkout)


def _tell(event: Event, checkout: Checkout, deliver: Callable[[str], None]) -> None:

    if not event.takes_context or (event.name == "prompt" and not event.prompt):
        return
    brain = Briefing(project_of(checkout))
    with brain.reading() as views, _session(event, checkout.local) as session:
        telling = Telling(brain, views, event.editor, session)
        is_prompt = event.name == "prompt"
        deliver(telling.at_prompt(event.prompt) if is_prompt else telling.at_start(event.source))
    brain.look_everywhere()


def _hand_over(event: Event, checkout: Checkout) -> None:

    folder = queue(
        checkout,
        editor=event.editor,
        event=event.name,
        session=event.session,
        transcript=event.transcript,
        last_message=event.last_message,
    )
    if folder:
        with suppress(OSError):
            detach(["memsync.hooks.workers", "capture", str(folder)], checkout.cwd)
    # Gemini fires this before it has checked whether to compact, so mostly for nothing.
    if event.name == "pre-compact" and (event.editor != "gemini" or event.source == "manual"):
        with _session(event, checkout.local) as session:
            session.is_compacted = True


@contextmanager
def _session(event: Event, local: Path) -> Iterator[Session]:
    """A blank one if it has no name, or at a start if the record of usage is out of order."""
    with ExitStack() as stack:
        session = Session()
        try:
            if event.session:
                session = stack.enter_context(Usage(local).session(event.session))
        except MemsyncError:
            if event.name == "session-start":
                yield session
            raise
        yield session
