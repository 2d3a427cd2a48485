"""Updates the index to match the worktree. Each shard is one commit, so a long run can resume."""

from __future__ import annotations

import marshal
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, count, islice
from operator import add, attrgetter

from memsync.code import worker_pool
from memsync.code.differences import Differences
from memsync.code.edges import link
from memsync.code.file_list import columns_of
from memsync.code.postings import SLOT_SHIFT, SLOTS
from memsync.code.records import File, Parsed
from memsync.code.view import CodeView, key_of
from memsync.log.memory import MemoryStore
from memsync.log.store import Store
from memsync.system.file_stamp import Signature

_BATCH_BYTES = 200_000
_MAX_EDITS = 60
_SIZE = 2  # the position of the size in a `Signature`


def catch_up(
    store: Store | MemoryStore,
    root: str,
    differences: Differences,
    progress: Callable[[str, int], None],
) -> int:
    """Stores the differences, and returns how many files it parsed. The caller holds the lock."""
    with store.read() as txn:
        view = CodeView(root, txn)
        before, shards = view.file_list, _shards_after(view, differences)
        was_linked = view.is_linked
        paths = {*differences.gone, *differences.changed}
        replaced = dict(_packed_facts(view, paths)) if len(paths) <= _MAX_EDITS else {}
    leaving = {before.numbers[path] for path in paths & before.numbers.keys()}
    batches = {
        shard: list(_batches(file for file in files if file.path in differences.changed))
        for shard, files in shards.items()
    }
    done = parsed = 0
    with closing(
        worker_pool.parse(root, [b for each in batches.values() for b in each])
    ) as answers:
        for shard, files in shards.items():
            found: dict[str, Parsed] = {}
            posted: dict[bytes, bytes] = defaultdict(bytes)
            for some, postings in islice(answers, len(batches[shard])):
                found |= some
                for term, data in postings.items():
                    posted[term] += data
                progress("indexing files", done := done + len(some))
            parsed += sum(not each.skipped for each in found.values())
            with store.write() as txn:
                view = CodeView(root, txn)
                _remove_files(view, shard, {n for n in leaving if n // SLOTS == shard})
                _write_shard(view, shard, files, found, posted)
    with store.write() as txn:
        view = CodeView(root, txn)
        if (configs := differences.configs) is not None:
            was_linked &= view.configs == {path: text for path, (_, text) in configs.items()}
            view.meta.put(b"configs", marshal.dumps(configs))
            view = CodeView(root, txn)
        after = view.file_list
        changed = leaving | {after.numbers[path] for path in differences.changed}
        came_or_went = [path for path in paths if before.has(path) != after.has(path)]
        link(view, changed if was_linked else None, came_or_went)
        is_in_place = was_linked and not differences.gone and len(leaving) == len(paths)
        _record_edits(view, paths if is_in_place else None)
        view.meta.put(b"ignore", marshal.dumps(differences.ignore))
        if replaced:
            view.meta.put(b"replaced", marshal.dumps(replaced))
    return parsed


def _packed_facts(view: CodeView, paths: set[str]) -> Iterator[tuple[object, object]]:
    for file in map(view.paths.__getitem__, filter(view.file_list.has, paths)):
        key = key_of(file.number)
        yield (file.path, file.digest), (view.stored.get(key), view.imports.get(key))


def _record_edits(view: CodeView, paths: set[str] | None) -> None:
    """Adds to `CodeView.edits`, or starts a new epoch if `paths` is None or there are too many."""
    epoch, edited = view.edits
    if paths is None or len(edited := edited | paths) > _MAX_EDITS:
        epoch, edited = os.urandom(8), set()
    view.meta.put(b"edits", marshal.dumps((epoch, edited)))


def _shards_after(view: CodeView, differences: Differences) -> dict[int, list[File]]:
    """Returns each shard that changes, with all the files that it will hold."""
    changed, touched, gone = differences.changed, differences.touched, differences.gone
    file_list = view.file_list
    unused = (n for n, path in enumerate(file_list.paths) if not path or path in gone)
    free = chain(unused, count(len(file_list.paths)))
    files: dict[int, File | None] = dict.fromkeys(file_list.numbers[path] for path in gone)
    signatures: dict[str, Signature] = changed | touched
    for path, signature in sorted(signatures.items()):
        file = view.file(path) or File(path, next(free), None, b"", 0, "")
        files[file.number] = file._replace(signature=signature)
    shards: dict[int, list[File]] = {shard: [] for shard in sorted({n // SLOTS for n in files})}
    for shard in shards.keys() & file_list.shards:
        for number, file in view.files_in(shard).items():
            files.setdefault(number, file)
    for file in sorted(filter(None, files.values()), key=attrgetter("number")):
        shards[file.number // SLOTS].append(file)
    return shards


def _batches(files: Iterable[File]) -> Iterator[worker_pool.Batch]:
    batch, size = [], 0
    for file in files:
        batch.append((file.number % SLOTS, file.path))
        size += file.signature[_SIZE] if file.signature else _BATCH_BYTES // 32
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _remove_files(view: CodeView, shard: int, numbers: set[int]) -> None:
    """Deletes some files' facts and postings from a shard."""
    terms: set[bytes] = set()
    for key in map(key_of, numbers):
        terms.update((view.terms.get(key) or b"").split(b"\n"))
        for table in (view.stored, view.imports, view.terms):
            table.delete(key)
    slots = {number % SLOTS for number in numbers}
    for key in (key_of(shard) + term for term in terms):
        postings = array("I", view.posted.get(key) or b"")
        if kept := [posting for posting in postings if posting >> SLOT_SHIFT not in slots]:
            view.posted.put(key, array("I", kept).tobytes())
        else:
            view.posted.delete(key)


def _write_shard(
    view: CodeView, shard: int, files: list[File], found: dict[str, Parsed], new: dict[bytes, bytes]
) -> None:
    """Writes a shard's list of files, and the facts and postings of the newly parsed ones."""
    prefix, rows = key_of(shard), []
    for file in files:
        if parsed := found.get(file.path):
            file = File(*file[:3], parsed.digest, parsed.symbols, parsed.skipped)
            key = key_of(file.number)
            view.stored.put(key, parsed.facts)
            view.imports.put(key, parsed.imports)
            view.terms.put(key, parsed.terms.encode(errors="replace"))
        rows.append(file)
    terms = sorted(new)
    keys, postings = [prefix + term for term in terms], map(new.__getitem__, terms)
    if view.shards.get(prefix) is not None:
        postings = map(add, [view.posted.get(key) or b"" for key in keys], postings)
    view.posted.put_all(zip(keys, postings, strict=True))
    view.shards.put(prefix, marshal.dumps([*map(tuple, rows)]))
    view.columns.put(prefix, columns_of(rows))
    view.meta.put(b"version", os.urandom(8))
