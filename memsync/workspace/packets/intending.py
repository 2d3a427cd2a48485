"""The uncommitted work, for the compiler. It is worked out again when a source or HEAD changes."""

from __future__ import annotations

import marshal
from contextlib import suppress
from typing import Any

from memsync.code.history import head_stamp
from memsync.code.view import CodeView
from memsync.files import write_file
from memsync.workspace.checkout import Checkout

_LAYOUT = 1
_MOST_FILES = 40  # a sweeping change says nothing of where the work is


def work_in(checkout: Checkout, view: CodeView) -> Any:
    """The fields of a `Work`, or None if there is none to speak of."""
    if not (head := head_stamp(checkout.root)):
        return None
    file, key = checkout.cache / "intent", (_LAYOUT, view.version, head)
    with suppress(OSError, ValueError, TypeError, EOFError):
        known, work = marshal.loads(file.read_bytes())
        if known == key:
            return work
    work = _worked_out(checkout, view)
    if head_stamp(checkout.root) == head:
        with suppress(OSError):
            write_file(file, marshal.dumps((key, work)), durable=False)
    return work


def _worked_out(checkout: Checkout, view: CodeView) -> Any:
    from memsync.agents import intent
    from memsync.code import changes
    from memsync.code.languages import language_of
    from memsync.workspace import settings

    if not changes.commit_named(view.root, "HEAD"):
        return None
    every = changes.since(view.root, "HEAD", settings.load(checkout)["index.ignore"])
    changed = {path: change for path, change in every.items() if language_of(path)}
    if len(changed) > _MOST_FILES:
        return None
    edits = intent.edits(view, changed)
    if not (kind := intent.likely(edits, changed)):
        return None
    spots = [(edit.path, edit.number, edit.action) for edit in edits if edit.number >= 0]
    rest = sorted((changed.keys() & view.paths.keys()) - {path for path, _, _ in spots})
    return kind, intent.KINDS[kind], spots + [(path, -1, "changed") for path in rest]
