"""What `show` and `add` report of an entry's rating. It is kept small, so they start fast."""

from __future__ import annotations

from memsync.brain.entry import Entry
from memsync.brain.lifecycle import ALWAYS, TOPIC, Rating, is_core
from memsync.entries.tiers import Tiers, crowding_warning
from memsync.project.project import Project
from memsync.usage.uses import UseCounts


def count_lookup(project: Project, entry: Entry) -> Rating:
    """Counts a use of an entry that someone asked for by id. Returns its rating until then."""
    with project.reading() as views:
        rating = Tiers(project.checkout, views).of(entry.id)
    if rating is None:
        return Rating(tier=ALWAYS if entry.kind == "rule" else TOPIC)
    UseCounts(project.checkout.local).note([entry.id])
    return rating


def core_size_warning(project: Project, entry: Entry) -> str | None:
    """Returns a warning if the entry is always loaded, and the room for those is nearly full."""
    if not is_core(vars(entry)):
        return None
    with project.reading() as views:
        return crowding_warning(entry.layer, Tiers(project.checkout, views).core_lines(entry.layer))
