"""Erasing an entry's records, for good and on every replica."""

from __future__ import annotations

import os
from collections.abc import Sequence

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.editor import Editor
from memsync.brain.history import History, Node
from memsync.brain.judge import verdicts_of
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.log import team
from memsync.log.author import Author
from memsync.log.chains import LOCAL, Log

_REVISIONS_PER_RECORD = 10_000


def erase(editor: Editor, row: Row, *, keep_current: bool, mine: bool) -> int:
    """Returns how many records lost their bodies."""
    view, author = editor.view, editor.author
    carriers = History(view, row.id).carriers
    is_local = view.log.name == LOCAL
    is_admin = is_local or author.seat().role == "admin"
    own = [c for c in carriers if view.log.get(c[0]).header.signer == author.device.public]
    if not own if mine else not is_admin and len(own) < len(carriers):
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
        editor.write(revision.make(row.id, (), row.state, salt=os.urandom(8).hex()))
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


def _declare(
    author: Author, entry: str, carriers: Sequence[tuple[int, Node]], *, hide_copies: bool
) -> None:
    ids = sorted({node.id for _, node in carriers}) if hide_copies else []
    bodies: list[dict[str, object]] = [
        {"entry": entry, "revisions": ids[start : start + _REVISIONS_PER_RECORD]}
        for start in range(0, len(ids), _REVISIONS_PER_RECORD)
    ]
    team.erase(author, [author.log.get(number).id for number, _ in carriers], bodies)
