"""Fetches the embedding model's files from the Hugging Face hub."""

import hashlib
import os
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.search.model import NAME, Counted
from memsync.system.files import locked

REPOSITORY = f"Xenova/{NAME}"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
CONNECT_SECONDS = 5
_PIECE = 1 << 18


class File(NamedTuple):
    name: str
    size: int
    sha256: str


# The weights come last: a folder that has them is whole.
FILES = (
    File(
        "tokenizer_config.json",
        366,
        "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
    ),
    File(
        "tokenizer.json",
        711_661,
        "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    ),
    File(
        "onnx/model.onnx",
        90_387_606,
        "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    ),
)


def download(folder: Path, progress: Callable[[str, int], None]) -> None:
    """One process fetches while others wait. A file gets its name only once it is checked."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                held.enter_context(locked(folder / "lock", wait=False))
            except BlockingIOError:
                progress("waiting for another process to download the model", 0)
                held.enter_context(locked(folder / "lock"))
            wanted = [file for file in FILES if not _is_sound(folder / file.name, file)]
            doing = Counted("downloading the model", sum(file.size for file in wanted))
            done = 0
            for file in wanted:
                with closing(_fetch(folder / file.name, file)) as counts:
                    for count in counts:
                        progress(doing, done + count)
                done += file.size
    except OSError as error:
        raise MemsyncError(
            "download_failed",
            f"cannot save the model in {folder}: {error.strerror}",
            "it needs 91 MB there; check the space and the folder's permissions",
        ) from None


def _is_sound(path: Path, file: File) -> bool:
    if not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256


def _fetch(path: Path, file: File) -> Generator[int, None, None]:
    """Yields how many bytes it holds. What an earlier try left is not fetched again."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(path.name + ".part")
    with draft.open("ab") as stream:
        held = stream.tell()
        yield min(held, file.size)
        if held < file.size:
            with closing(_pieces(file, held)) as pieces:
                for at, piece in pieces:
                    if at < held:  # the server would not resume
                        stream.truncate(at)
                    held = at + stream.write(piece)
                    if held > file.size:
                        break
                    yield held
        stream.flush()
        os.fsync(stream.fileno())
    if not _is_sound(draft, file):
        draft.unlink()
        raise _failed(f"{file.name} arrived with the wrong checksum")
    os.replace(draft, path)


def _pieces(file: File, start: int) -> Generator[tuple[int, bytes], None, None]:
    """Each piece with its offset. The hub client's own download retries for long, and prints."""
    from huggingface_hub import constants, get_session, hf_hub_url

    endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    url = hf_hub_url(REPOSITORY, file.name, revision=REVISION, endpoint=endpoint)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    patience = max(30, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    timeout = CONNECT_SECONDS, patience, patience, patience
    try:
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            if response.status_code not in (200, 206):
                raise ValueError(f"the hub answered with status {response.status_code}")
            at = start if response.status_code == 206 else 0
            for piece in response.iter_bytes(_PIECE):
                yield at, piece
                at += len(piece)
    except Exception as error:  # which classes depends on the HTTP library that the client uses
        raise _failed(str(error)[:200] or type(error).__name__) from None


def _failed(cause: str) -> MemsyncError:
    return MemsyncError(
        "download_failed",
        f"cannot download the model {REPOSITORY}: {cause}",
        "check the network and try again, or set HF_ENDPOINT to a mirror or MEMSYNC_MODEL to a "
        "folder that holds the model; search by keyword works without it",
    )
