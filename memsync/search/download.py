"""Downloads the embedding model's files from the Hugging Face hub."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from memsync.errors import MemsyncError
from memsync.search.model import NAME, CountedStep
from memsync.system.files import locked

REPOSITORY = f"Xenova/{NAME}"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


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
    """Downloads whichever files are missing or damaged in `folder`, one process at a time."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                held.enter_context(locked(folder / "lock", wait=False))
            except BlockingIOError:
                progress("waiting for another process to download the model", 0)
                held.enter_context(locked(folder / "lock"))
            wanted = [file for file in FILES if not _is_intact(folder / file.name, file)]
            doing = CountedStep("downloading the model", sum(file.size for file in wanted))
            # A file moves out of here once it is checked.
            staging, done = folder / "partial", 0
            held.callback(shutil.rmtree, staging, ignore_errors=True)

            def report(count: int) -> None:
                progress(doing, done + count)

            for file in wanted:
                report(0)
                for parent in (staging, (folder / file.name).parent):
                    parent.mkdir(exist_ok=True)
                _fetch(file, staging, report)
                if not _is_intact(staging / file.name, file):
                    raise _failed(f"{file.name} arrived with the wrong checksum")
                os.replace(staging / file.name, folder / file.name)
                done += file.size
    except OSError as error:
        raise MemsyncError(
            "download_failed",
            f"cannot save the model in {folder}: {error.strerror}",
            "it needs 91 MB there; check the space and the folder's permissions",
        ) from None


def _is_intact(path: Path, file: File) -> bool:
    if not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256


def _fetch(file: File, folder: Path, report: Callable[[int], None]) -> None:
    """Saves one file under `folder`, and reports how many of its bytes have arrived."""
    # The hub client is heavy, and most runs download nothing.
    from huggingface_hub import constants, hf_hub_download  # noqa: PLC0415
    from huggingface_hub.utils.tqdm import tqdm  # noqa: PLC0415

    class Progress(tqdm):
        """Stands in for the hub's progress bar, which would print."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: int = 1) -> None:
            self.n += n
            report(min(self.n, file.size))

    constants.HF_HUB_DISABLE_TELEMETRY = True  # or it tells the hub which assistant runs it
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        hf_hub_download(
            REPOSITORY,
            file.name,
            revision=REVISION,
            local_dir=folder,
            endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None,
            token=False,
            force_download=True,  # or it would retry a hub that is out of reach for half a minute
            tqdm_class=Progress,
        )
    except Exception as error:  # which classes depends on the HTTP library that the client uses
        if isinstance(error, OSError) and error.errno:
            raise  # the disk's fault
        cause = error.__cause__ or error
        raise _failed(" ".join(str(cause).split())[:200] or type(cause).__name__) from None


def _failed(cause: str) -> MemsyncError:
    return MemsyncError(
        "download_failed",
        f"cannot download the model {REPOSITORY}: {cause}",
        "check the network and try again, or set HF_ENDPOINT to a mirror or MEMSYNC_MODEL to a "
        "folder that holds the model; search by keyword works without it",
    )
