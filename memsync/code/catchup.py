"""Brings the index up to the worktree. Each shard is one commit, so a long run can be resumed."""

from __future__ import annotations

import marshal
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import count, islice
from operator import add

from memsync.code import workers
from memsync.code.graph import centrality
from memsync.code.modules import Modules
from memsync.code.postings import SLOT_SHIFT, SLOTS
from memsync.code.records import File, Parsed, digest_of, imports_of
from memsync.code.survey import Differences
from memsync.code.view import CodeView, key_of
from memsync.log.store import Store
from memsync.signature import Signature

_BATCH_BYTES = 200_000
_SIZE = 2  # where a signature has it


def catch_up(
    store: Store,
    root: str,
    known: Mapping[str, File],
    differences: Differences,
    progress: Callable[[str, int], None],
) -> int:
    """Returns how many files were parsed. The caller keeps other writers out."""
    shards = _shards_after(known, differences)
    leaving = {known[p].number for p in (*differences.gone, *differences.changed) if p in known}
    batches = {
        shard: list(_batches(file for file in files if file.path in differences.changed))
        for shard, files in shards.items()
    }
    done = parsed = 0
    with closing(workers.parse(root, [b for each in batches.values() for b in each])) as answers:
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
                _take_out(view, shard, {n for n in leaving if n // SLOTS == shard})
                _put_in(view, shard, files, found, posted)
    with store.write() as txn:
        view = CodeView(root, txn)
        if differences.configs is not None:
            view.meta.put(b"configs", marshal.dumps(differences.configs))
        _link(view)
    return parsed


def _shards_after(known: Mapping[str, File], differences: Differences) -> dict[int, list[File]]:
    """The shards that change, with all of their files."""
    changed, touched, gone, _ = differences
    files = {path: file for path, file in known.items() if path not in gone}
    taken = {file.number for file in files.values()}
    free = (number for number in count() if number not in taken)
    signatures: dict[str, Signature] = changed | touched
    for path, signature in sorted(signatures.items()):
        file = files.get(path) or File(path, next(free), None, b"", 0, "")
        files[path] = file._replace(signature=signature)
    numbers = [*(files[path].number for path in signatures), *(known[path].number for path in gone)]
    shards: dict[int, list[File]] = {shard: [] for shard in sorted({n // SLOTS for n in numbers})}
    for file in files.values():
        shards.get(file.number // SLOTS, []).append(file)
    return shards


def _batches(files: Iterable[File]) -> Iterator[workers.Batch]:
    batch, size = [], 0
    for file in files:
        batch.append((file.number % SLOTS, file.path))
        size += file.signature[_SIZE] if file.signature else _BATCH_BYTES // 32
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _take_out(view: CodeView, shard: int, numbers: set[int]) -> None:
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


def _put_in(
    view: CodeView, shard: int, files: list[File], found: dict[str, Parsed], new: dict[bytes, bytes]
) -> None:
    prefix, rows = key_of(shard), []
    for file in files:
        if parsed := found.get(file.path):
            file = File(*file[:3], parsed.digest, parsed.symbols, parsed.skipped)
            key = key_of(file.number)
            view.stored.put(key, parsed.facts)
            view.imports.put(key, parsed.imports)
            view.terms.put(key, parsed.terms.encode(errors="replace"))
        rows.append(tuple(file))
    terms = sorted(new)
    keys, postings = [prefix + term for term in terms], map(new.__getitem__, terms)
    if view.shards.get(prefix) is not None:
        postings = map(add, [view.posted.get(key) or b"" for key in keys], postings)
    view.posted.put_all(zip(keys, postings, strict=True))
    view.shards.put(prefix, marshal.dumps(rows))
    view.meta.put(b"version", os.urandom(8))


def _link(view: CodeView) -> None:
    """Resolve imports: those of files that changed or, if what they could name did, all."""
    shape = digest_of(repr((list(view.paths), view.configs)).encode())
    before = view.load(b"edges", {})
    kept = before if view.meta.get(b"shape") == shape else {}
    modules, edges = Modules(view.paths, view.configs), {}
    for path, file in view.paths.items():
        if path in kept and kept[path][0] == file.digest:
            edges[path] = kept[path]
        else:
            imports = imports_of(view.imports.get(key_of(file.number)) or b"")
            targets = {target for each in imports for target in modules.targets(path, each)}
            edges[path] = file.digest, tuple(sorted(targets - {path}))
    graph = {path: targets for path, (_, targets) in edges.items()}
    if graph != {path: targets for path, (_, targets) in before.items()}:
        view.meta.put(b"centrality", marshal.dumps(centrality(graph)))
    view.meta.put(b"edges", marshal.dumps(edges))
    view.meta.put(b"shape", shape)
    view.meta.put(b"linked", view.version)
