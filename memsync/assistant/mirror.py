"""A folder for agents that can only read and write files: the entries, and a way to change them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import BinaryIO

from memsync.brain.masking import masked_json
from memsync.errors import MemsyncError
from memsync.project.project import Project
from memsync.standing.marks import Marks
from memsync.system import gitignore
from memsync.system.files import replacing

ENTRIES, ACK, GUIDE = "entries.json", "pending.ack.json", "README.md"
_IGNORE_ALL = b"# Made by memsync.\n*\n"


class Mirror:
    """One worktree's mirror folder. It reads the project's entries, and changes none."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = project.root / gitignore.MIRROR
        # The journal of requests is in the data folder, where no checkout can plant one.
        self.journal = project.checkout.notes.with_suffix(".mirror.json")

    def position(self) -> list[int]:
        """Returns the length of each log, which changes with every write."""
        with self._project.reading() as views:
            return [view.log.last for view in views]

    def check(self) -> None:
        """Refuses a folder that came with the checkout, before anything in it is used."""
        if self.folder.is_symlink() or (self.folder.exists() and not self.folder.is_dir()):
            raise MemsyncError("untrusted", f"{gitignore.MIRROR} is not a folder", "delete it")
        if (is_tracked := gitignore.tracks(str(self._project.root), gitignore.MIRROR)) is not False:
            raise MemsyncError(
                "untrusted",
                f"git {'tracks' if is_tracked else 'cannot say if it tracks'} {gitignore.MIRROR}",
                f"see `git ls-files {gitignore.MIRROR}`, and remove those files with `git rm`",
            )

    def prepare(self) -> None:
        """Makes the folder, with its .gitignore and its guide."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        guide = (files("memsync.assistant") / "MIRROR.md").read_bytes()
        for name, content in ((".gitignore", _IGNORE_ALL), (GUIDE, guide)):
            if not self._holds(name, content):
                with self.writing(name) as stream:
                    stream.write(content)

    def publish(self) -> None:
        """Writes the team's active entries, one to a line so that grep gives whole entries."""
        with self._project.reading() as views, self.writing(ENTRIES) as stream:
            stream.write(b'{"format": 1, "entries": [')
            active = [views.team.entry(row) for row in views.team.all() if row.active]
            entries = Marks(self._project, views).of_grounded(active)
            for number, entry in enumerate(e for e in entries if e.standing != "elsewhere"):
                line = json.dumps(masked_json(entry.to_json()), ensure_ascii=False)
                stream.write((b",\n" if number else b"\n") + line.encode())
            stream.write(b"\n]}\n")

    def withdraw(self) -> None:
        """Deletes the mirror, since a stale copy would mislead, and would outlive an erase."""
        if self._holds(".gitignore", _IGNORE_ALL):
            for name in (ENTRIES, ACK, GUIDE):
                (self.folder / name).unlink(missing_ok=True)
            if os.listdir(self.folder) == [".gitignore"]:
                (self.folder / ".gitignore").unlink()
                self.folder.rmdir()
            self.journal.unlink(missing_ok=True)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """Replaces a file in the folder, whole or not at all."""
        path = self.folder / name
        if path.is_symlink() or not path.is_file():  # or the write would go through it
            path.unlink(missing_ok=True)
        with replacing(path, durable=name == ACK) as stream:
            yield stream

    def _holds(self, name: str, content: bytes) -> bool:
        path = self.folder / name
        with suppress(OSError):
            return path.lstat().st_size == len(content) and path.read_bytes() == content
        return False
