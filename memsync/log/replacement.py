"""Puts a repaired data file in the place of a damaged one, beside processes that have it open.

The damaged file stays the store's truth until it is unlinked, which is the last step. So a repair
that is killed has changed nothing, and can be run again.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from memsync.log.damage import KEPT_FOLDER_PREFIX
from memsync.log.data_files import generation, generations, rewrite
from memsync.log.pages import Pages, readable_bytes
from memsync.log.store import MOVED, Store
from memsync.system.files import flush_folder, locked, on_disk, remove_folder

# A process of its own holds LMDB's write lock, as opening a damaged file can kill a process.
_HOLD_WRITE_LOCK = (
    "import lmdb, sys; env = lmdb.open(sys.argv[1], 1, subdir=False, max_readers=512, mode=0o600); "
    "txn = env.begin(write=True); print(flush=True); sys.stdin.read()"
)


class Replacement:
    """A repair in progress: the damaged file's `pages`, and the `draft` store to replace it."""

    def __init__(self, folder: Path, pages: Pages, draft: Store) -> None:
        self._folder, self.pages, self.draft = folder, pages, draft

    def finish(self) -> Path:
        """Makes the draft the store. Returns the folder in which the damaged files are kept."""
        folder, marker = self._folder, self._folder / "FORMAT"
        kept = Path(mkdtemp(prefix=time.strftime(f"{KEPT_FOLDER_PREFIX}%Y%m%d-"), dir=folder))
        for file in filter(os.path.exists, [marker, *generations(folder)]):
            try:
                os.link(file, kept / file.name)
            except OSError:
                shutil.copyfile(file, kept / file.name)
        flush_folder(kept)
        # A lock file may be all that is left of the one that other processes have open.
        number = max((generation(n.removesuffix("-lock")) for n in os.listdir(folder)), default=0)
        with self.draft.read() as txn:  # copied, so that nothing lingers in the draft's free pages
            rewrite(txn.table(b"").items(), self.draft.folder / "finished")
        with locked(folder / "open.lock"):
            old = generations(folder)
            os.replace(self.draft.folder / "FORMAT", marker)
            os.replace(self.draft.folder / "finished", folder / f"log-{number + 1}.mdb")
            flush_folder(folder)
            for file in reversed(old):
                file.unlink()
            flush_folder(folder)
            for lock in folder.glob("log-*.mdb-lock"):
                with suppress(OSError):
                    lock.unlink()
        return kept


@contextmanager
def replacing_store(folder: Path) -> Iterator[Replacement]:
    """Starts a repair. Writers wait until the block ends, then open the new file, if any."""
    draft = folder / ".repair"
    with on_disk(folder), locked(folder / "repair.lock"), ExitStack() as stack:
        pages, passed = Pages(b""), 0
        while later := generations(folder, after=passed):
            passed = generation(later[0].name)
            with suppress(FileNotFoundError):  # it was compacted meanwhile
                stack.enter_context(_write_lock(later[0]))
                pages = Pages(readable_bytes(later[0]))
                if MOVED not in pages.rows:
                    break
        remove_folder(draft)
        stack.callback(remove_folder, draft)
        yield Replacement(folder, pages, Store(draft, create=True))


@contextmanager
def _write_lock(file: Path) -> Iterator[None]:
    """Holds LMDB's write lock. If LMDB cannot open the file for that, no new writer can either."""
    if not file.stat().st_size:  # LMDB would make a new store of it
        yield
        return
    command = [sys.executable, "-P", "-c", _HOLD_WRITE_LOCK, str(file)]
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=null) as child:
        try:
            if child.stdout:
                child.stdout.readline()
            if sys.platform == "win32":  # which cannot unlink a file that the child has open
                child.kill()
            yield
        finally:
            child.kill()
