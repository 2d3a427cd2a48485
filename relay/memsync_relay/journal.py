"""What the relay tells its operator: log lines in JSON, and counters for Prometheus."""

from __future__ import annotations

import json
import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

_METRICS = {
    "connections": ("gauge", "Open websocket connections."),
    "teams": ("gauge", "Teams with a store here."),
    "connections_total": ("counter", "Websocket connections accepted."),
    "records_stored_total": ("counter", "New records written to disk."),
    "records_refused_total": ("counter", "Records that were forged or malformed."),
    "received_bytes_total": ("counter", "Bytes of records received."),
    "refusals_total": ("counter", "Connections ended by an error, by its code."),
    "log_lines_dropped_total": ("counter", "Log lines that nothing was reading."),
}


class Journal:
    """Logs and counts. A thread writes the lines, so an unread log cannot stall the relay."""

    def __init__(self, descriptor: int = 2) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._lines: queue.Queue[bytes | None] = queue.Queue(10_000)
        self._writer = threading.Thread(target=self._write, args=[descriptor], daemon=True)
        self._writer.start()

    def log(self, level: str, event: str, **facts: object) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        line = json.dumps({"time": stamp, "level": level, "event": event, **facts})
        try:
            self._lines.put_nowait(line.encode() + b"\n")
        except queue.Full:
            self.count("log_lines_dropped_total")

    def count(self, name: str, amount: int = 1, code: str = "") -> None:
        self._counts[name, code] += amount

    def metrics(self, gauges: Mapping[str, int]) -> str:
        lines = []
        for name, (sort, about) in _METRICS.items():
            full = f"memsync_relay_{name}"
            lines += [f"# HELP {full} {about}", f"# TYPE {full} {sort}"]
            if name == "refusals_total":
                found = sorted(
                    (code, n) for (each, code), n in self._counts.items() if each == name
                )
                lines += (f'{full}{{code="{code}"}} {n}' for code, n in found)
            else:
                lines.append(f"{full} {gauges.get(name, self._counts[name, ''])}")
        return "\n".join(lines) + "\n"

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._writer.join(1)

    def _write(self, descriptor: int) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError):
                os.write(descriptor, line)
