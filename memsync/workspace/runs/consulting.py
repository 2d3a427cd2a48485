"""Having the user's language model propose entries and merges."""

from __future__ import annotations

from os import PathLike

from memsync.brain.proposals import Proposal
from memsync.brain.value import Value
from memsync.workspace.entries.proposing import Proposing

MOST_REQUESTS = 50


class Unused(Value):
    item: str  # the start of its text, or which request it was
    reason: str

    def __str__(self) -> str:
        return f"{self.item}: {self.reason}"


class Proposed(Value):
    proposals: tuple[Proposal, ...]  # in a dry run, those that would be made
    skipped: tuple[Unused, ...]  # what the model said that was not taken
    requests: int
    unfinished: bool  # the limit of requests was reached


class Consulting(Proposing):
    def extract(
        self, transcript: str | PathLike[str], *, dry_run: bool = False, limit: int = MOST_REQUESTS
    ) -> Proposed:
        """Propose the entries that your language model draws from a transcript.

        It makes at most `limit` requests. If one fails, the proposals so far are kept.
        """
        from memsync.workspace.runs.consultation import Consultation

        return Consultation(self, dry_run, limit).extract(self._checkout.cwd / transcript)

    def consolidate(self, *, dry_run: bool = False, limit: int = MOST_REQUESTS) -> Proposed:
        """Propose your language model's merges of overlapping entries and of an overfull core."""
        from memsync.workspace.runs.consultation import Consultation

        return Consultation(self, dry_run, limit).consolidate()
