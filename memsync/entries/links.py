"""Follows `[[links]]` between entries, for `show` and to add to a search's best hits."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, islice

from memsync.brain.entry import Entry
from memsync.brain.link_resolver import LinkResolver
from memsync.entries.reader import Reader
from memsync.entries.results import Hit
from memsync.project.views import Views

_TOP_HITS = 3  # only these bring their linked entries
_LINKED_SCORE = 0.5  # the share of a hit's score that those get
_MAX_LINKS = 50  # each way from a hit, so that a hub costs no more than any other entry


def links_of(reader: Reader, entry: Entry) -> tuple[list[Entry], list[Entry]]:
    """Returns the entries that it links to, in the text's order, and those that link to it."""
    with reader.views() as views:
        links = LinkResolver(*views)
        leaving = links.outgoing(entry.id, vars(entry), entry.scope)
        rows = (view.row(entry.id) for view in views if view.scope == entry.scope)
        arriving = [view.entry(r) for row in rows if row for view, r in links.incoming(row)]
        arriving.sort(key=lambda each: (each.created, each.id))
        return [view.entry(row) for view, row in leaving], arriving


def with_neighbours(
    views: Views, hits: list[Hit], limit: int, allowed: Callable[[str], Entry | None]
) -> list[Hit]:
    """Adds the entries linked with the best hits. They displace at most a third of the hits."""
    best = hits[:_TOP_HITS]
    if not any("[[" in hit.text for hit in best) and not any(view.has_links() for view in views):
        return hits

    links = LinkResolver(*views)
    room = max(limit - len(hits), min(limit // 3, limit - len(best)))
    seen, more = {hit.id for hit in hits}, []
    for hit in best:
        rows = (view.row(hit.id) for view in views if view.scope == hit.scope)
        leaving = islice(links.outgoing(hit.id, vars(hit), hit.scope), _MAX_LINKS)
        arriving = (each for row in rows if row for each in links.incoming(row, _MAX_LINKS))
        score = min(round(hit.score * _LINKED_SCORE, 4), best[-1].score)
        for _, row in chain(leaving, arriving):
            if row.id not in seen and (entry := allowed(row.id)):
                seen.add(row.id)
                more.append(Hit(**vars(entry), score=score, linked_from=hit.id))
            if len(more) >= room:
                break
        if len(more) >= room:
            break
    rest = sorted([*hits[_TOP_HITS:], *more[:room]], key=lambda hit: -hit.score)
    return [*best, *rest][:limit]
