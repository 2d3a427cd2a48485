"""Reads a PDF in a child process, since a small file can take any amount of time or memory."""

from __future__ import annotations

import io
import json
import logging
import re
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from memsync.error_codes import ErrorCode
from memsync.errors import MemsyncError

_MAX_MEMORY, _MAX_PAGES, _MAX_TEXT = 1 << 30, 5000, 8 << 20
_MAX_PAGE_BYTES, _MAX_TOTAL_BYTES = 8 << 20, 64 << 20  # of drawing instructions, unpacked
_PAGE_TIMEOUT, _TOTAL_TIMEOUT = 5, 120  # seconds of CPU time, and of wall-clock time
_HARMLESS = "^Ignoring|check if output is OK"  # of what pypdf logs about streams
_FAULTS: dict[ErrorCode, tuple[str, str]] = {
    "encrypted_pdf": ("needs a password", "save a copy without one"),
    "no_text": ("has no text; it may be a scan", "run OCR on it first, as with ocrmypdf"),
    "damaged_pdf": ("is damaged or cut short", "download or export it again"),
    "too_large": (
        "is over the limits on a PDF's pages, unpacked size, time or memory",
        "split it, or save it as text",
    ),
}


class _Refused(Exception):
    """Stops the child's parsing. Its argument is a key of `_FAULTS`."""


def read(data: bytes, name: str) -> tuple[str, str]:
    """Returns a PDF's title and text. `name` is for error messages."""
    command = (sys.executable, "-P", "-m", __name__)
    answer: dict[str, Any] = {"fault": "too_large"}  # what it means if the child is stopped
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(command, input=data, capture_output=True, timeout=_TOTAL_TIMEOUT)
        if done.returncode > 0:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
            message = f"the PDF reader failed on {name}: {said}"
            raise MemsyncError("unreadable_file", message, "reinstall memsync, or add it as text")
        if done.returncode == 0:
            answer = json.loads(done.stdout)
    if fault := answer.get("fault"):
        cause, hint = _FAULTS[fault]
        raise MemsyncError(fault, f"{name} {cause}", hint)
    return answer["title"], answer["text"]


def _main() -> None:
    from pypdf.errors import LimitReachedError  # noqa: PLC0415 - only the child needs pypdf

    if sys.platform != "win32":
        import resource  # noqa: PLC0415 - not on every system

        with suppress(ValueError, OSError):  # macOS refuses, and the limit may be lower already
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    try:
        answer = _extract(sys.stdin.buffer.read())
    except _Refused as refused:
        answer = {"fault": str(refused)}
    except (MemoryError, RecursionError, LimitReachedError):
        answer = {"fault": "too_large"}
    except Exception:  # pypdf lets all kinds through on a broken file
        answer = {"fault": "damaged_pdf"}
    json.dump(answer, sys.stdout)


def _extract(data: bytes) -> dict[str, str]:
    from pypdf import PdfReader  # noqa: PLC0415 - only the child needs pypdf

    # pypdf makes do with what is left of a file, or of a stream, and at most logs it.
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-1024:]:
        raise _Refused("damaged_pdf")
    log = io.StringIO()
    logging.getLogger("pypdf.filters").addHandler(logging.StreamHandler(log))
    _limit_cpu_time(2 * _PAGE_TIMEOUT)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only restricts editing opens
        raise _Refused("encrypted_pdf")
    _check_size(len(reader.pages), _MAX_PAGES)
    unpacked = length = 0
    for page in reader.pages:  # first, as unpacking is far quicker than parsing
        size = 0 if (contents := page.get_contents()) is None else len(contents.get_data())
        _check_size(size, _MAX_PAGE_BYTES)
        _check_size(unpacked := unpacked + size, _MAX_TOTAL_BYTES)
    pages = []
    for page in reader.pages:
        _limit_cpu_time(_PAGE_TIMEOUT)
        pages.append(_clean(page.extract_text()))
        _check_size(length := length + len(pages[-1]), _MAX_TEXT)
    losses = [line for line in log.getvalue().splitlines() if not re.search(_HARMLESS, line)]
    if losses or not any(pages):
        raise _Refused("damaged_pdf" if losses else "no_text")
    title = reader.metadata and reader.metadata.title
    text = "\n\n".join(page or f"[Page {n} has no text.]" for n, page in enumerate(pages, 1))
    return {"title": _clean(title) if isinstance(title, str) else "", "text": text}


def _limit_cpu_time(seconds: int) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)  # which ends the process


def _check_size(amount: int, limit: int) -> None:
    if amount > limit:
        raise _Refused("too_large")


def _clean(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode().strip()


if __name__ == "__main__":
    _main()
