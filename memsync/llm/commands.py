"""Having the user's language model propose entries and merges."""

from __future__ import annotations

from os import PathLike

from memsync.llm.consultation import Consultation, Proposed
from memsync.project.project import Project


def extract_entries(
    project: Project,
    transcript: str | PathLike[str],
    *,
    dry_run: bool = False,
    limit: int,
) -> Proposed:
    """Propose the entries that your language model draws from a transcript.

    It makes at most `limit` requests. If one fails, the proposals so far are kept.
    """

    return Consultation(project, dry_run, limit).extract(project.checkout.cwd / transcript)


def consolidate_entries(project: Project, *, dry_run: bool = False, limit: int) -> Proposed:
    """Propose your language model's merges of overlapping entries and of an overfull core."""

    return Consultation(project, dry_run, limit).consolidate()
