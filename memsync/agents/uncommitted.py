"""Sums up the uncommitted work for context packets, cached until a source file or HEAD changes."""

from __future__ import annotations

from typing import NamedTuple

from memsync.agents import intent
from memsync.code import changes, records
from memsync.code.changes import FileDiff
from memsync.code.languages import language_of
from memsync.code.view import CodeView
from memsync.project import settings
from memsync.project.checkout import Checkout
from memsync.system import caches
from memsync.system.git_folder import head_stamp

_CACHE_FORMAT = b"intent 3"
_MAX_FILES = 40  # a larger change does not show where the work is

_HeadFacts = dict[tuple[str, bytes], tuple[bytes, bytes]]  # packed facts, by path and digest


class UncommittedWork(NamedTuple):
    kind: str  # a key of `intent.KINDS`
    phrase: str  # the same, as words to follow "look like"
    spots: tuple[tuple[str, int, str], ...]  # each changed symbol's path, number and action


def uncommitted_work(checkout: Checkout, view: CodeView) -> UncommittedWork | None:
    """Returns what the uncommitted changes are likely for, or None if that cannot be told."""
    if not (head := head_stamp(checkout.root)):
        return None
    epoch, edited = view.edits
    file, key = checkout.cache / "intent", (view.meta.get(b"layout"), head, epoch)
    head_facts: _HeadFacts = {}
    candidates = None  # the only files that can differ from HEAD, if the cache can tell
    if saved := caches.load(file, _CACHE_FORMAT):
        saved_key, version, fields, saved_paths, saved_facts = saved
        if (saved_key, version) == (key, view.version):
            return UncommittedWork(*fields) if fields else None
        if saved_key[0] == key[0]:
            head_facts = dict(saved_facts)
        if saved_key == key and saved_paths is not None:
            candidates = edited.union(saved_paths)
    changed = _changed_sources(checkout, candidates)
    work, paths, parsed = None, None, {}
    if len(changed) <= _MAX_FILES:
        paths = [*changed, *(change.old_path for change in changed.values())]
        parsed = _load_head_facts(changed, head_facts | view.replaced)
        work = summarize(view, changed)
    if head_stamp(checkout.root) == head:
        caches.save(file, _CACHE_FORMAT, (key, view.version, work, paths, [*parsed.items()]))
    return work


def _changed_sources(checkout: Checkout, candidates: set[str] | None) -> dict[str, FileDiff]:
    root, ignore = str(checkout.root), settings.load(checkout)["index.ignore"]
    if not changes.commit_named(root, "HEAD"):
        return {}
    if candidates is None:
        every = changes.since(root, "HEAD", ignore)
    else:
        every = changes.among(root, candidates, ignore)
    return {path: change for path, change in every.items() if language_of(path)}


def _load_head_facts(changed: dict[str, FileDiff], known: _HeadFacts) -> _HeadFacts:
    """Gives each change its `facts_before` from `known` if it can, and returns them all, packed.

    Loading a grammar takes longer than all the rest, so each text is parsed only once.
    """
    found = {}
    for change in changed.values():
        key = change.old_path, records.digest_of(change.before or b"")
        if key in known:
            change.facts_before = records.facts_of(*known[key])
        if change.facts_before:
            found[key] = records.packed(change.facts_before)
    return found


def summarize(view: CodeView, changed: dict[str, FileDiff]) -> UncommittedWork | None:
    """Returns what these changes of source files are likely for, and where they are."""
    edits = intent.edits(view, changed)
    if not (kind := intent.likely_kind(edits, changed)):
        return None
    spots = [(edit.path, edit.number, edit.action) for edit in edits if edit.number >= 0]
    rest = sorted(set(filter(view.file_list.has, changed)) - {path for path, _, _ in spots})
    spots += [(path, -1, "changed") for path in rest]
    return UncommittedWork(kind, intent.KINDS[kind], tuple(spots))
