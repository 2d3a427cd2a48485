"""What `show` and `add` report of an entry's standing. It is kept small, so they start fast."""

from __future__ import annotations

from memsync.brain.entry import Entry
from memsync.brain.lifecycle import ALWAYS, TOPIC, Standing, is_core
from memsync.entries.tiers import Tiers, crowding_warning
from memsync.project.project import Project
from memsync.usage.uses import UseCounts


def count_lookup(project: Project, entry: Entry) -> Standing:
    """Counts a use of an entry that someone asked for by id. Returns its standing until then."""
    with project.reading() as views:
        standing = Tiers(project.checkout, views).of(entry.id)
    if standing is None:
        return Standing(tier=ALWAYS if entry.kind == "rule" else TOPIC)
    UseCounts(project.checkout.local).note([entry.id])
    return standing


def core_size_warning(project: Project, entry: Entry) -> str | None:
    """Returns a warning if the entry is always loaded, and the room for those is nearly full."""
    if not is_core(vars(entry)):
        return None
    with project.reading() as views:
        return crowding_warning(entry.layer, Tiers(project.checkout, views).core_lines(entry.layer))
