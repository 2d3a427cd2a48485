"""Erasing an entry's records, for good and on every replica."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.editor import Editor
from memsync.brain.graph import Graph
from memsync.brain.history import History, Node, read_revision
from memsync.brain.judge import verdicts_of
from memsync.brain.revision import Revision
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.log import team
from memsync.log.author import Author
from memsync.log.chains import Log

_REVISIONS_PER_RECORD = 10_000


def erase(editor: Editor, row: Row, *, keep_current: bool, mine: bool) -> int:
    """Returns how many records lost their bodies."""
    view, author = editor.view, editor.author
    history = History(view, row.id)
    carriers = history.carriers
    is_local = view.log.is_local
    is_admin = is_local or author.seat().role == "admin"
    own = [c for c in carriers if view.log.get(c[0]).header.signer == author.device.public]
    if mine and not own:
        raise MemsyncError(
            "not_found",
            f"this device wrote no revision of entry {row.id[:8]}",
            "leave out --mine" if is_admin else "ask an admin to erase it",
        )
    if not mine and not is_admin and len(own) < len(carriers):
        raise MemsyncError(
            "forbidden",
            f"entry {row.id[:8]} has revisions from other devices, which only an admin can erase",
            "ask an admin" + ", or erase only your own with --mine" * bool(own),
        )
    if keep_current:
        if row.disputed:
            raise MemsyncError(
                "disputed",
                f"entry {row.id[:8]} is disputed, so it has no one current version to keep",
                f"run `memsync resolve {row.id[:8]}` first",
            )
        editor.check(row.state, [row.state])
        editor.write(_kept(history, row, own if mine else carriers))
    carriers = own if mine else carriers
    if is_local:
        for number, _ in carriers:
            view.log.set_body(number, None)
        Log(view.log.txn).meta.put(b"scrub", os.urandom(8))
    else:
        _declare(author, row.id, carriers, hide_copies=is_admin and not mine)
    catch_up(view, afresh=is_local)
    return len(carriers)


def erase_late_copies(view: View, author: Author) -> None:
    """An admin's part: erase what was written on top of an erased revision, or copies it."""
    for entry in list(filter(view.stored, verdicts_of(view.log).erased)):
        history = History(view, entry)
        if late := [(n, node) for n, node in history.carriers if node.id in history.hidden]:
            _declare(author, entry, late, hide_copies=True)


def _kept(history: History, row: Row, going: Sequence[tuple[int, Node]]) -> Revision:
    """The entry as it is now, following whatever stays of its history: it would clash with that."""
    gone = {number for number, _ in going}
    stay = {node.id for n, node in history.carriers if n not in gone} & history.nodes.keys()
    parents = Graph({id_: history.nodes[id_].parents for id_ in stay}).heads()
    imported = all(history.nodes[head].imported for head in row.parents)
    return revision.make(row.id, parents, row.state, imported=imported, salt=os.urandom(8).hex())


def _copies(log: Log, carriers: Sequence[tuple[int, Node]]) -> Iterator[bytes]:
    """The ids under which these revisions could come back."""
    for number, node in carriers:
        yield node.id
        if node.imported:  # with its parents gone, importing that file again would make a root
            old, _ = read_revision(log, log.get(number))
            yield revision.make(old.entry, (), old.state, imported=True).id


def _declare(
    author: Author, entry: str, carriers: Sequence[tuple[int, Node]], *, hide_copies: bool
) -> None:
    ids = sorted(set(_copies(author.log, carriers))) if hide_copies else []
    bodies: list[dict[str, object]] = [
        {"entry": entry, "revisions": ids[start : start + _REVISIONS_PER_RECORD]}
        for start in range(0, len(ids), _REVISIONS_PER_RECORD)
    ]
    team.erase(author, [author.log.get(number).id for number, _ in carriers], bodies)
