"""Builds a new replica's view in a second process, while its records are still arriving.

The view grows in a scratch file and is copied in once: in the store, each batch would rewrite most
of its pages. If that process fails, the next reader catches the view up as usual.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path

import lmdb

from memsync.brain.view import View
from memsync.log.address_space import map_size
from memsync.log.chains import Log
from memsync.log.store import Store
from memsync.log.tables import Rows, Txn

WORTH_A_PROCESS = 3000  # records
_IS_POSSIBLE = os.name == "posix" and (os.cpu_count() or 1) > 1
_PAUSE = 0.01
_VIEW_START, _VIEW_END = b"vt", b"vu"  # the keys of the team's view lie between


@contextmanager
def built_alongside(store: Store) -> Iterator[Callable[[int], None]]:
    """Around a transfer, which calls what this yields with the number of records so far."""
    with store.read() as txn:
        is_due = _IS_POSSIBLE and Log(txn).last < WORTH_A_PROCESS

    with ExitStack() as stack:

        def arrived(count: int) -> None:
            nonlocal is_due
            if is_due and count >= WORTH_A_PROCESS:
                is_due = False
                with suppress(OSError):
                    stack.enter_context(_builder(store.folder))

        yield arrived


@contextmanager
def _builder(folder: Path) -> Iterator[None]:
    from subprocess import DEVNULL, PIPE, Popen

    command = [sys.executable, "-P", "-m", __name__]
    with Popen(command, cwd=folder, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL) as child:
        try:
            yield
        except BaseException:
            child.kill()  # so far it has only read, and it may be far behind
            child.wait()
            raise
        child.communicate(b"!")


def _build(store: Store) -> None:
    """Follow the log until stdin says that it is whole. If stdin only closes, change nothing."""
    from select import select
    from tempfile import NamedTemporaryFile

    from memsync.brain.catchup import catch_up

    # It holds entries in the clear, so it loses its name at once: no crash can leave it behind.
    with NamedTemporaryFile(dir=store.folder) as file:
        env = lmdb.open(file.name, map_size(0, write=True), subdir=False, lock=False, writemap=True)
    scratch = Txn(env.begin(write=True), {}, True)

    def caught_up(txn: Txn) -> View:
        view = View(Log(scratch))
        view.log = Log(txn)
        catch_up(view)
        return view

    while not select([sys.stdin], [], [], _PAUSE)[0]:
        with store.read() as txn:
            caught_up(txn)
    if not sys.stdin.read(1):  # not to its end: a fork of the parent may hold it open
        return
    with store.read() as txn:  # so that the write lock is held for little but the copy
        caught_up(txn)

    def with_view(txn: Txn) -> Rows:
        caught_up(txn)
        whole = txn.table(b"")
        before = takewhile(lambda row: row[0] < _VIEW_START, whole.items())
        return chain(before, scratch.table(b"").items(), whole.items(start=_VIEW_END))

    store.compact(with_view)


if __name__ == "__main__":
    _build(Store(Path.cwd()))
