"""A view's revisions as a feed, each with a line that says what it did."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from memsync.brain.entry import Version, headline
from memsync.brain.history import History, Node
from memsync.brain.state import field
from memsync.brain.view import Credit, View
from memsync.log.codec import unpack

_VERBS = {"active": "restored", "archived": "archived", "superseded": "superseded"}


def recent(
    view: View, since: int, author: str | None, via: str | None
) -> Iterator[tuple[Version, str]]:
    """Newest first."""
    found = []
    for key, data in view.nodes.items():
        node = Node(*unpack(data))
        credit = Credit(*node.credit)
        if (
            credit.time >= since
            and (via is None or via.lower() in (credit.via.lower(), credit.via.partition(":")[0]))
            and (author is None or author.casefold() == view.author(credit).casefold())
        ):
            name, _, number = key.partition(b"\0")
            found.append((credit.time, number, name.decode(), node.id, credit))
    history_of = lru_cache(256)(lambda entry: History(view, entry))
    told = set()
    for _, _, entry, id_, credit in sorted(found, reverse=True):
        history = history_of(entry)
        if id_ in history.nodes and history.nodes[id_].credit == credit and id_ not in told:
            told.add(id_)
            version = history.version(id_)
            yield version, f"{_verb(history, version, id_)}: {headline(version)}"


def _verb(history: History, version: Version, id_: bytes) -> str:
    node, parents = history.nodes[id_], history.graph.parents[id_]
    if node.resolves:
        return "resolved"
    if version.status == "proposed":
        return "proposed"
    if not parents:
        return "imported" if node.imported else "added"
    before = history.state(parents[0])
    if field(before, "status") == "proposed":
        approved = version.status == "active" or history.state(id_).get("verdict") == "approved"
        return "approved" if approved else "dismissed"
    if version.status != field(before, "status"):
        return _VERBS.get(version.status, "edited")
    return "edited" if version.layer == before["layer"] else "moved"
