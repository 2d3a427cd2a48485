"""Watches folders from a thread, and passes their changes to the event loop."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

# watchfiles wakes at each step to look. It reports after a quiet step, or after the debounce.
_STEP_MS, _DEBOUNCE_MS = 100, 1000
# Linux watches a folder at a time, so we leave out the ignored ones. macOS and Windows watch a
# tree for the price of a folder, and macOS fails in silence when it is given many folders.
_BY_TREE = sys.platform in ("darwin", "win32")
# watchfiles does not say when Linux's queue of 16,384 events overflows, so a batch this large
# counts as a broken watch. It is far smaller than the queue, as one change is several events.
_MAX_BATCH = 1000

Events = list[tuple[str, bool]]  # each path, and whether it came or went


class Watcher:
    """Watches a fixed set of folders, since watchfiles cannot add one to a running watch.

    `on_broken` is called when changes may have been missed.
    """

    def __init__(
        self,
        folders: Collection[str],
        on_events: Callable[[Events], None],
        on_broken: Callable[[], None],
    ) -> None:
        self._on_events, self._on_broken = on_events, on_broken
        self._loop = asyncio.get_running_loop()
        self._started = asyncio.Event()
        self._is_watching = self._is_ending = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._watch, args=(folders,), daemon=True)
        self._thread.start()

    async def wait_until_watching(self) -> Exception | None:
        """Waits until no change can be missed, or returns why the folders cannot be watched."""
        await self._started.wait()
        return self._error

    async def end(self) -> None:
        self._is_ending = True
        await asyncio.to_thread(self._thread.join)

    def is_set(self) -> bool:
        """Acts as the stop event of watchfiles, which first asks once every watch is in place."""
        if not self._is_watching:
            self._is_watching = True
            self._call_in_loop(self._started.set)
        return self._is_ending

    def _watch(self, folders: Collection[str]) -> None:
        try:
            from watchfiles import Change, watch  # noqa: PLC0415 - loads anyio

            for changes in watch(
                *(_outermost(folders) if _BY_TREE else folders),
                watch_filter=None,
                debounce=_DEBOUNCE_MS,
                step=_STEP_MS,
                stop_event=self,
                rust_timeout=0,
                recursive=_BY_TREE,
                ignore_permission_denied=False,  # or it would hide that a limit was reached
            ):
                events = [(path, change != Change.modified) for change, path in changes]
                self._call_in_loop(self._on_events, events)
                if len(events) > _MAX_BATCH and not _BY_TREE:
                    self._call_in_loop(self._on_broken)
        except Exception as error:  # once it is watching, a file whose name is not UTF-8 is enough
            if self._is_watching:
                self._call_in_loop(self._on_broken)
            else:
                self._error = error
                self._call_in_loop(self._started.set)

    def _call_in_loop(self, callback: Callable[..., None], *arguments: Events) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(callback, *arguments)


def _outermost(folders: Collection[str]) -> list[Path]:
    paths = set(map(Path, folders))
    return [path for path in paths if paths.isdisjoint(path.parents)]
