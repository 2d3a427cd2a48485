"""Runs the processes that parse. A grammar that crashes or hangs costs only the one file."""

from __future__ import annotations

import atexit
import marshal
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from memsync.code.records import Parsed
from memsync.errors import MemsyncError

MAX_WORKERS = 6  # each holds its grammars and a tree, so this bounds the memory
_MAX_FILES_FOR_SPARE = 20
IDLE_SECONDS = 300.0  # for which the spare waits for the next edit, with its grammars loaded
COMMAND = (sys.executable, "-P", "-m", "memsync.code.worker")

Batch = Sequence[tuple[int, str]]  # slots of one shard, and their paths
Answer = tuple[dict[str, Parsed], dict[bytes, bytes]]  # by path, and the postings by term


def parse(root: str, batches: Sequence[Batch]) -> Generator[Answer]:
    """Yields the answer to each batch, in order."""
    if sum(map(len, batches)) <= _MAX_FILES_FOR_SPARE:
        yield from (SPARE.parse(root, batch) for batch in batches)
        return

    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    workers = [_Worker() for _ in range(min(cores, MAX_WORKERS, len(batches)))]
    idle: SimpleQueue[_Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(batch: Batch) -> Answer:
        worker = idle.get()
        try:
            return worker.parse(root, batch)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(max(1, len(workers)))
    try:
        yield from threads.map(run, batches)
    finally:
        for worker in workers:
            worker.cancel()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.end()


class _Worker:
    """One parsing process, which is started when needed and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_cancelled = False

    def parse(self, root: str, batch: Batch) -> Answer:
        failures: dict[str, int] = {}
        if self._process and self._process.poll() is not None:  # while it was idle
            self.end()
        while True:
            # Once may be bad luck, such as a system short of memory.
            lost = {path for path, count in failures.items() if count > 1}
            rest = [pair for pair in batch if pair[1] not in lost]
            files = dict.fromkeys(lost, Parsed("the parser crashed on it, or took too long"))
            path = ""
            try:
                self._ask((root, rest))
                for _, path in rest:
                    files[path] = Parsed(*self._answer())
                return files, self._answer()
            except (OSError, EOFError):
                self.end()
                if not path:
                    raise _failed("it ended before its work") from None
                failures[path] = failures.get(path, 0) + 1

    def cancel(self) -> None:
        """Kills the process, from any thread, and keeps it from being started again."""
        self._is_cancelled = True
        if process := self._process:
            process.kill()

    def end(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:
                pass

    def _ask(self, value: Any) -> None:
        stream = (self._process or self._start()).stdin
        assert stream
        data = marshal.dumps(value)
        stream.write(len(data).to_bytes(4) + data)
        stream.flush()

    def _answer(self) -> Any:
        assert self._process and self._process.stdout
        size = int.from_bytes(self._process.stdout.read(4))
        data = self._process.stdout.read(size)
        if not size or len(data) < size:
            raise EOFError
        return marshal.loads(data)

    def _start(self) -> subprocess.Popen[bytes]:
        if self._is_cancelled:
            raise _failed("it was stopped")
        with _scratch_file() as stderr:
            pipe = subprocess.PIPE
            try:
                self._process = subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, stderr=stderr)
                self._answer()
            except (OSError, EOFError) as error:
                stderr.seek(0)
                last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise _failed(last_line or str(error) or "it ended at once") from None
        return self._process


class _Spare:
    """A worker that is kept for small edits, as starting one takes far longer than parsing."""

    def __init__(self) -> None:
        self._worker, self._lock = _Worker(), threading.RLock()
        self._timer: threading.Timer | None = None
        atexit.register(self._worker.end)  # without this too, it ends when its input does

    def parse(self, root: str, batch: Batch) -> Answer:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            try:
                answer = self._worker.parse(root, batch)
            except BaseException:
                self.end()  # it may be in the middle of an answer
                raise
            self._timer = threading.Timer(IDLE_SECONDS, self.end)
            self._timer.daemon = True
            self._timer.start()
            return answer

    def end(self) -> None:
        with self._lock:
            self._worker.end()


SPARE = _Spare()


def _scratch_file() -> IO[bytes]:
    """Returns a file for a worker's stderr. If nothing is writable, that output is lost."""
    with suppress(OSError):
        return tempfile.TemporaryFile()
    return open(os.devnull, "w+b")


def _failed(cause: str) -> MemsyncError:
    return MemsyncError(
        "index_failed",
        f"cannot run the process that parses code: {cause}",
        "try again; if it fails again, reinstall memsync",
    )
