"""The uncommitted work, for the compiler. It is worked out again when a source or HEAD changes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from memsync.code import records
from memsync.code.languages import language_of
from memsync.code.view import CodeView
from memsync.project import settings
from memsync.project.checkout import Checkout
from memsync.system import caches
from memsync.system.git_folder import head_stamp

if TYPE_CHECKING:
    from memsync.code.changes import Change

_LAYOUT = b"intent 3"
_MOST_FILES = 40  # a sweeping change says nothing of where the work is

Former = dict[tuple[str, bytes], tuple[bytes, bytes]]  # by path and digest, facts as of HEAD


def work_in(checkout: Checkout, view: CodeView) -> Any:
    """The fields of a `Work`, or None if there is none to speak of."""
    if not (head := head_stamp(checkout.root)):
        return None
    (since, edited), suspects, former = view.edits, None, Former()
    file, key = checkout.cache / "intent", (view.meta.get(b"layout"), head, since)
    if saved := caches.load(file, _LAYOUT):
        known, version, work, paths, parsed = saved
        if (known, version) == (key, view.version):
            return work
        former = dict(parsed) if known[0] == key[0] else {}
        suspects = edited.union(paths) if known == key and paths is not None else None
    changed = _changed(checkout, suspects)
    work, paths, parsed = None, None, {}
    if len(changed) <= _MOST_FILES:
        paths = [*changed, *(change.old_path for change in changed.values())]
        parsed = _parse_former(changed, former | view.replaced)
        work = _worked_out(view, changed)
    if head_stamp(checkout.root) == head:
        caches.save(file, _LAYOUT, (key, view.version, work, paths, [*parsed.items()]))
    return work


def _changed(checkout: Checkout, suspects: set[str] | None) -> dict[str, Change]:
    from memsync.code import changes  # noqa: PLC0415 - loads json and tree_sitter

    root, ignore = str(checkout.root), settings.load(checkout)["index.ignore"]
    if not changes.commit_named(root, "HEAD"):
        return {}
    if suspects is None:
        every = changes.since(root, "HEAD", ignore)
    else:
        every = changes.among(root, suspects, ignore)
    return {path: change for path, change in every.items() if language_of(path)}


def _parse_former(changed: dict[str, Change], known: Former) -> Former:
    """Loading a grammar takes longer than all the rest, so each text is parsed only once."""
    found = {}
    for change in changed.values():
        key = change.old_path, records.digest_of(change.before or b"")
        if key in known:
            change.facts_before = records.facts_of(*known[key])
        if change.facts_before:
            found[key] = records.packed(change.facts_before)
    return found


def _worked_out(view: CodeView, changed: dict[str, Change]) -> Any:
    from memsync.agents import intent  # noqa: PLC0415 - loads json and tree_sitter

    edits = intent.edits(view, changed)
    if not (kind := intent.likely(edits, changed)):
        return None
    spots = [(edit.path, edit.number, edit.action) for edit in edits if edit.number >= 0]
    rest = sorted(set(filter(view.roster.has, changed)) - {path for path, _, _ in spots})
    return kind, intent.KINDS[kind], (*spots, *((path, -1, "changed") for path in rest))
