"""A PDF's title and text. A child parses it, as a small file can take any time or memory."""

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

_MOST_MEMORY, _MOST_PAGES, _MOST_TEXT = 1 << 30, 5000, 8 << 20
_PAGE_BYTES, _ALL_BYTES = 8 << 20, 64 << 20  # of drawing instructions, unpacked
_PAGE_SECONDS, _ALL_SECONDS = 5, 120  # of the processor for one page; of the clock for them all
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
    """With a key of `_FAULTS`."""


def read(data: bytes, name: str) -> tuple[str, str]:
    command = (sys.executable, "-P", "-m", __name__)
    answer: dict[str, Any] = {"fault": "too_large"}  # what it means if the child is stopped
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(command, input=data, capture_output=True, timeout=_ALL_SECONDS)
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
    from pypdf.errors import LimitReachedError  # noqa: PLC0415 - slow to import

    if sys.platform != "win32":
        import resource  # noqa: PLC0415 - not on every system

        with suppress(ValueError, OSError):  # macOS refuses, and the limit may be lower already
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        answer = _extracted(sys.stdin.buffer.read())
    except _Refused as refused:
        answer = {"fault": str(refused)}
    except (MemoryError, RecursionError, LimitReachedError):
        answer = {"fault": "too_large"}
    except Exception:  # pypdf lets all kinds through on a broken file
        answer = {"fault": "damaged_pdf"}
    json.dump(answer, sys.stdout)


def _extracted(data: bytes) -> dict[str, str]:
    from pypdf import PdfReader  # noqa: PLC0415 - slow to import

    # pypdf makes do with what is left of a file, or of a stream, and at most logs it.
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-1024:]:
        raise _Refused("damaged_pdf")
    log = io.StringIO()
    logging.getLogger("pypdf.filters").addHandler(logging.StreamHandler(log))
    _allow(2 * _PAGE_SECONDS)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # one that only restricts editing opens
        raise _Refused("encrypted_pdf")
    _within(len(reader.pages), _MOST_PAGES)
    unpacked = length = 0
    for page in reader.pages:  # first, as unpacking is far quicker than parsing
        size = 0 if (contents := page.get_contents()) is None else len(contents.get_data())
        _within(size, _PAGE_BYTES)
        _within(unpacked := unpacked + size, _ALL_BYTES)
    pages = []
    for page in reader.pages:
        _allow(_PAGE_SECONDS)
        pages.append(_clean(page.extract_text()))
        _within(length := length + len(pages[-1]), _MOST_TEXT)
    losses = [line for line in log.getvalue().splitlines() if not re.search(_HARMLESS, line)]
    if losses or not any(pages):
        raise _Refused("damaged_pdf" if losses else "no_text")
    title = reader.metadata and reader.metadata.title
    text = "\n\n".join(page or f"[Page {n} has no text.]" for n, page in enumerate(pages, 1))
    return {"title": _clean(title) if isinstance(title, str) else "", "text": text}


def _allow(seconds: int) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)  # which ends the process


def _within(amount: int, limit: int) -> None:
    if amount > limit:
        raise _Refused("too_large")


def _clean(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode().strip()


if __name__ == "__main__":
    _main()
