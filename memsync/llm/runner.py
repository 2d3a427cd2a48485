"""Sends the requests of one `extract` or `consolidate` command, and collects the results."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from memsync.brain.entry import Entry, headline
from memsync.brain.proposals import Proposal, as_proposal
from memsync.brain.secrets import masked
from memsync.brain.value import Value
from memsync.brain.view import View
from memsync.errors import MemsyncError
from memsync.llm import replies
from memsync.llm.client import configured_model
from memsync.project import settings
from memsync.project.project import Project

_MAX_UNUSABLE_IN_A_ROW = 3  # replies


class Unused(Value):
    """Something that the model said, or would have been asked, which was not proposed."""

    item: str  # the start of its text, or the request's number
    reason: str

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class Proposed(Value):
    """The result of `extract` or `consolidate`."""

    proposals: tuple[Proposal, ...]  # in a dry run, those that would be made
    skipped: tuple[Unused, ...]  # what the model said that was not taken
    requests: int
    unfinished: bool  # the limit of requests was reached


class Request(NamedTuple):
    system: str
    prompt: str
    propose: Callable[[Any], None]  # proposes one item of the reply, or raises


class ModelRun:
    """One command's use of the user's model. No transaction is open while the model is asked."""

    def __init__(self, project: Project, dry_run: bool, limit: int) -> None:
        if limit < 1:
            raise MemsyncError("invalid", "the limit must be at least 1", "try --limit 50")
        if (model := configured_model(settings.load(project.checkout))) is None:
            raise MemsyncError(
                "no_language_model",
                "no language model is configured",
                f"under [llm] in {project.checkout.home / settings.USER_FILE}, set `model`, and "
                'either `provider` ("anthropic" or "openai") or the `url` of a server',
            )
        self._project, self._limit = project, limit
        self.model, self.dry_run = model, dry_run
        self.proposals: list[Proposal] = []
        self.skipped: list[Unused] = []

    def ask_all(self, requests: Iterable[Request]) -> Proposed:
        """Sends requests up to the limit, and proposes the items of each reply.

        If it fails, the proposals so far are kept, and the error says so.
        """
        asked, in_a_row, usable, unfinished, fault = 0, 0, False, False, None
        try:
            for request in requests:
                if unfinished := asked == self._limit:
                    break
                self._project.progress(f"asking {self.model.name}", asked)
                items, fault = replies.ask_for_items(self.model, request.system, request.prompt)
                asked, in_a_row = asked + 1, in_a_row + 1 if fault else 0
                usable = usable or not fault
                self._propose_items(request, items)
                if fault:
                    self.skipped.append(Unused(item=f"request {asked}", reason=fault.message))
                    if in_a_row == _MAX_UNUSABLE_IN_A_ROW:
                        raise fault
            if fault and not usable:
                raise fault
        except MemsyncError as error:
            raise MemsyncError(error.code, error.message + self._so_far(), error.hint) from None
        return Proposed(
            proposals=tuple(self.proposals),
            skipped=tuple(self.skipped),
            requests=asked,
            unfinished=unfinished,
        )

    def _propose_items(self, request: Request, items: list[Any]) -> None:
        for item in items[: replies.MAX_ITEMS]:
            try:
                request.propose(item)
            except MemsyncError as error:
                if error.code not in ("model_reply", "invalid", "secret", "too_large"):
                    raise
                self.skipped.append(
                    Unused(item=replies.describe_item(item), reason=masked(error.message))
                )
        if items[replies.MAX_ITEMS :]:
            reason = f"only its first {replies.MAX_ITEMS} items are read"
            self.skipped.append(Unused(item="the rest of a reply", reason=reason))

    def _so_far(self) -> str:
        if not self.proposals:
            return ""
        if self.dry_run:
            found = ", ".join(f'"{headline(each)}"' for each in self.proposals)
            return f"; until then it would have proposed {found}"
        return f"; what was proposed until then ({len(self.proposals)}) waits in `memsync review`"

    def record(self, view: View, entry: Entry) -> None:
        """Adds a proposal that was just stored to the result."""
        if row := view.row(entry.id):
            self.proposals.append(as_proposal(entry, row.state))
