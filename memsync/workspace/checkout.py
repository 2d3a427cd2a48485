"""Where a checkout's root and store are, and what a typed path means in it."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memsync import ignores
from memsync.errors import MemsyncError
from memsync.log.chains import LOCAL
from memsync.log.store import Store


class Checkout(NamedTuple):
    cwd: Path
    root: Path
    git_dir: Path | None  # the one that all worktrees of the clone share
    store: Path  # the team's log, and the private logs of its repositories
    private_log: bytes  # the name of this repository's, in `store`
    local: Path  # what else is kept for this repository: its vault, counts and capture
    cache: Path  # what can be rebuilt from this worktree's files alone, so nothing of an entry
    main_cache: Path  # the same, of the clone's main worktree
    notes: Path  # this worktree's caches that depend on entries
    home: Path  # the user's own folder
    token: str  # a bot's, which then stands in for the user

    @property
    def in_git(self) -> bool:
        return self.git_dir is not None

    def relative(self, typed: str | os.PathLike[str]) -> str:
        """A path typed in the working directory, as we show and store it."""
        text = os.fspath(typed)
        parts: list[str] | None = None
        if "\0" not in text and _can_name_a_file(text):
            real, root = os.path.realpath(os.path.join(self.cwd, text)), os.path.join(self.root, "")
            if os.path.normcase(real + os.sep).startswith(os.path.normcase(root)):
                parts = [part for part in real[len(root) :].split(os.sep) if part]
        if parts and sys.platform == "darwin":
            parts = list(_as_on_disk(self.root, parts))
        if parts is None or ".git" in parts:
            raise MemsyncError(
                "bad_layer",
                f"{text[:200]} is outside the repository at {self.root}",
                "give a path inside it, relative to the working directory",
            )
        return unicodedata.normalize("NFC", "/".join(parts)) or "."

    def layer(self, typed: str | os.PathLike[str]) -> str:
        layer = self.relative(typed)
        if os.path.isfile(os.path.join(self.root, layer)):
            raise MemsyncError(
                "bad_layer",
                f"{layer} is a file, and a layer is a folder",
                f"to tie an entry to one file, use --file {layer}",
            )
        return layer

    def has_folder(self, layer: str) -> bool:
        if sys.platform == "win32" and ":" in layer:  # a teammate's `C:/x` is no folder of ours
            return False
        return os.path.isdir(os.path.join(self.root, layer))

    def git(self, *arguments: str) -> str:
        """What a quick, local git command prints; nothing if it fails or there is no git."""
        answer = ignores.ask(str(self.root), list(arguments)) or ""
        return os.fsencode(answer).decode(errors="replace").strip()


def locate(path: str | os.PathLike[str]) -> Checkout:
    """Found without running git, which would cost more than the rest of most commands."""
    found = _found(path)
    for folder in (found.root, found.store, found.home):
        try:
            str(folder).encode()
        except UnicodeEncodeError:  # LMDB, tantivy and libgit2 are all given their paths as UTF-8
            raise MemsyncError(
                "unusable_path",
                f"cannot use {os.fsencode(folder).decode(errors='replace')}: "
                "the path is not valid UTF-8",
                "rename that folder; or, if its name is sound, choose a UTF-8 locale",
            ) from None
    return found


def _found(path: str | os.PathLike[str]) -> Checkout:
    try:
        cwd = Path(os.path.realpath(path))
    except (OSError, ValueError):
        cwd = None
    if cwd is None or not os.path.isdir(cwd):
        raise MemsyncError("not_found", f"there is no folder {os.fspath(path)}", "check the path")
    for folder in (cwd, *cwd.parents):
        git = git_folder(folder)
        store = _common_folder(git) / "memsync" if git else None
        plain = folder / ".memsync"
        # It may have been made before `git init`. One that a clone brought along is not private.
        if not (store and Store.exists(store)) and Store.exists(plain) and _is_private(plain):
            return _at(cwd, folder, git and _common_folder(git), plain, plain / "worktree")
        if git and store:
            cache = store / "worktree" if store.parent == git else git / "memsync-worktree"
            return _at(cwd, folder, store.parent, store, cache)
    for folder in (cwd, *cwd.parents):  # outside git, a copy may have lost its permissions
        if Store.exists(folder / ".memsync"):
            break
    else:
        folder = cwd
    return _at(cwd, folder, None, folder / ".memsync", folder / ".memsync" / "worktree")


def _at(cwd: Path, root: Path, git: Path | None, store: Path, cache: Path) -> Checkout:
    user = _home_folder(), os.environ.get("MEMSYNC_TOKEN", "").strip()
    return Checkout(cwd, root, git, store, LOCAL, store, cache, store / "worktree", cache, *user)


def _home_folder() -> Path:
    if chosen := os.environ.get("MEMSYNC_HOME"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home()) / "memsync"
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / usual) / "memsync"


def _as_on_disk(folder: Path, parts: list[str]) -> Iterator[str]:
    """macOS finds a name in any letter case, but a teammate on Linux needs the true one."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFD", name).casefold()

    for part in parts:
        with suppress(OSError):
            if os.path.lexists(folder / part) and part not in (names := os.listdir(folder)):
                part = next((name for name in names if folded(name) == folded(part)), part)
        folder /= part
        yield part


def _is_private(folder: Path) -> bool:
    if sys.platform == "win32":  # which has no such modes, so git says if a clone brought it
        return ignores.tracks(str(folder.parent), folder.name) is False
    try:
        return folder.stat().st_mode & 0o077 == 0
    except OSError:
        return False


def git_folder(folder: Path) -> Path | None:
    mark = folder / ".git"
    if os.path.isdir(mark):
        return mark
    if not os.path.isfile(mark):
        return None
    target = _pointer(mark)
    if target is None or not os.path.isdir(target):
        raise MemsyncError(
            "not_found",
            f"{mark} points to a git folder that is not there",
            "if the worktree or its repository was moved, run `git worktree repair`",
        )
    return target


def _common_folder(git: Path) -> Path:
    return _pointer(git / "commondir") or git


def _pointer(file: Path) -> Path | None:
    try:
        with file.open("rb") as stream:
            line = os.fsdecode(stream.read(8192)).removeprefix("gitdir:").strip()
        return Path(os.path.realpath(file.parent / line))
    except (OSError, ValueError):
        return None


def _can_name_a_file(text: str) -> bool:
    """JSON can hold half a surrogate pair, which no file system takes."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return False
    return True
