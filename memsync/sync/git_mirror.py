"""One ref of a git host, mirrored in a bare repository of our own through the user's `git`.

The user's repository is only asked for its settings, so its HEAD, index, refs, objects and work
tree are never touched, and its hooks never run.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from memsync.errors import MemsyncError
from memsync.sync.addresses import check_url, is_git_remote_name

LOOK_TIMEOUT = 20.0
TRANSFER_TIMEOUT = 600.0

_MIRRORED, _DRAFT = "refs/mirrored", "refs/draft"
# Inside a git hook, these would point our commands at the user's repository.
_OF_THE_CALLER = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_HOW_TO_CONNECT = r"^(credential|http|url|ssh)\.|^core\.(sshcommand|gitproxy)$"


class Mirror:
    def __init__(self, url: str, ref: str, folder: Path, checkout: Path, interactive: bool) -> None:
        self._url, self._ref, self._folder = check_url(url), ref, folder
        self._interactive = interactive
        self._env = {
            name: value for name, value in os.environ.items() if name not in _OF_THE_CALLER
        }
        # An invite can name any URL, and git's other protocols run commands.
        self._env |= {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "LC_ALL": "C"}
        self._env |= {} if interactive else _NO_PROMPTS
        self._fetch_from, self._push_to = self._places(url.removeprefix("git+"), checkout)
        self._borrow_settings(checkout)
        self._object_format = "sha1"

    def fetch(self) -> str | None:
        """Catch up with the host, and return the ref's commit if it has one."""
        self._prepare()
        listing = self._git("ls-remote", "--", self._fetch_from, self._ref, "HEAD", quick=True)
        refs = {ref: commit for commit, ref in map(str.split, listing.splitlines())}
        if any(len(commit) == 64 for commit in refs.values()):
            self._object_format = "sha256"
            if self._git("rev-parse", "--show-object-format") != "sha256":
                self.discard()
                self._prepare()
        if self._ref not in refs:
            return None
        if refs[self._ref] != self._git("for-each-ref", "--format=%(objectname)", _MIRRORED):
            fetch = (
                "fetch",
                "-q",
                "--no-tags",
                "--",
                self._fetch_from,
                f"+{self._ref}:{_MIRRORED}",
            )
            self._git(*fetch)
            return self._git("rev-parse", _MIRRORED)
        return refs[self._ref]

    def push(
        self, files: Iterable[tuple[str, bytes]], parent: str | None, seen: str | None
    ) -> bool:
        """Put a commit of just these files on the host, unless its ref has moved from `seen`."""
        with tempfile.TemporaryFile(dir=self._folder) as script:
            script.write(f"reset {_DRAFT}\ncommit {_DRAFT}\n".encode())
            script.write(b"committer memsync <memsync@invalid> %d +0000\n" % max(0, time.time()))
            script.write(b"data 17\nEncrypted records\n")
            script.write(f"from {parent}\ndeleteall\n".encode() if parent else b"")
            for name, data in files:
                script.write(b"M 644 inline %b\ndata %d\n%b\n" % (name.encode(), len(data), data))
            script.seek(0)
            self._git("fast-import", "--quiet", "--force", stdin=script)
        lease = f"--force-with-lease={self._ref}:{seen or ''}"
        try:
            self._git(
                "push", "-q", "--no-verify", lease, "--", self._push_to, f"{_DRAFT}:{self._ref}"
            )
        except MemsyncError as error:
            if "lock" in error.message or self.fetch() != seen:
                return False
            raise
        self._git("update-ref", _MIRRORED, _DRAFT)
        return True

    @contextmanager
    def objects(self) -> Iterator[Objects]:
        with subprocess.Popen(
            ["git", "--git-dir", str(self._folder), "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._env,
        ) as reader:
            try:
                assert reader.stdin and reader.stdout
                yield Objects(reader.stdin, reader.stdout)
            finally:
                reader.kill()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _prepare(self) -> None:
        if not (self._folder / "ready").exists():
            self.discard()
            self._folder.mkdir(mode=0o700, parents=True)
            self._git(
                "init", "-q", "--bare", "--template=", f"--object-format={self._object_format}"
            )
            with (self._folder / "config").open("a") as config:
                config.write("[core]\nhooksPath = none\n[gc]\nautoDetach = false\n")
                config.write("[maintenance]\nautoDetach = false\n")
                config.write(
                    "[push]\ngpgSign = false\nfollowTags = false\nrecurseSubmodules = no\n"
                )
            (self._folder / "ready").touch()
        # Our caller holds this folder's lock, so these are from a git that was killed.
        for stale in (*self._folder.glob("*.lock"), *self._folder.glob("refs/*.lock")):
            stale.unlink(missing_ok=True)

    def _places(self, target: str, checkout: Path) -> tuple[str, str]:
        if not is_git_remote_name(target):
            return target, target
        try:
            places = [
                self._run(
                    "-C", str(checkout), "remote", "get-url", *which, "--", target, quick=True
                )
                for which in ((), ("--push",))
            ]
        except MemsyncError:
            raise MemsyncError(
                "bad_remote",
                f"{self._url} needs a git remote called {target}, and this clone has none",
                f"add it with `git remote add {target} URL`",
            ) from None
        fetch, push = (place if ":" in place else str(checkout / place) for place in places)
        return fetch, push

    def _borrow_settings(self, checkout: Path) -> None:
        """The clone's own credentials and proxies, such as those that a CI job is given."""
        with suppress(MemsyncError, ValueError):
            ask = ("config", "--local", "--includes", "-z", "--get-regexp", _HOW_TO_CONNECT)
            rows = self._run("-C", str(checkout), *ask, quick=True).split("\0")[:-1]
            for index, row in enumerate(rows, int(self._env.get("GIT_CONFIG_COUNT") or 0)):
                key, has_value, value = row.partition("\n")
                self._env[f"GIT_CONFIG_KEY_{index}"] = key
                self._env[f"GIT_CONFIG_VALUE_{index}"] = value if has_value else "true"
                self._env["GIT_CONFIG_COUNT"] = str(index + 1)

    def _git(self, *words: str, quick: bool = False, stdin: IO[bytes] | None = None) -> str:
        return self._run("--git-dir", str(self._folder), *words, quick=quick, stdin=stdin)

    def _run(self, *words: str, quick: bool = False, stdin: IO[bytes] | None = None) -> str:
        hint = "check that `git fetch` and `git push` work there without asking for anything"
        # Files, not pipes: ssh may leave a process behind that holds them open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                process = subprocess.Popen(
                    ["git", *words],
                    stdin=stdin or subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    env=self._env,
                    start_new_session=not self._interactive,  # with no terminal, ssh cannot ask
                )
            except OSError as error:
                message = f"{self._url} needs git, which cannot be run: {error.strerror}"
                raise MemsyncError("unreachable", message, "install git") from None
            try:
                patience = LOOK_TIMEOUT if quick and not self._interactive else TRANSFER_TIMEOUT
                status = _wait(process, patience, group=not self._interactive)
            except subprocess.TimeoutExpired:
                message = f"{self._url} did not answer in time"
                raise MemsyncError("unreachable", message, hint) from None
            out.seek(0)
            err.seek(0)
            if status:
                said = " ".join(err.read(600).decode(errors="replace").split())
                raise MemsyncError("unreachable", f"git failed on {self._url}: {said}", hint)
            return out.read().decode(errors="replace").rstrip("\n")


def _wait(process: subprocess.Popen[bytes], seconds: float, *, group: bool) -> int:
    try:
        return process.wait(seconds)
    except BaseException:
        if group and sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        raise


class Objects:
    """Reads objects by name, through one `git cat-file --batch`."""

    def __init__(self, ask: IO[bytes], answers: IO[bytes]) -> None:
        self._ask, self._answers = ask, answers

    def read(self, name: str, limit: int) -> bytes | None:
        """An object's bytes; None if it is missing, and no bytes if it is over `limit`."""
        self._ask.write(name.encode() + b"\n")
        self._ask.flush()
        heading = self._answers.readline().split()
        if len(heading) != 3:
            return None
        size = int(heading[2])
        if size <= limit:
            return self._answers.read(size + 1)[:-1]
        for start in range(0, size + 1, limit):
            self._answers.read(min(limit, size + 1 - start))
        return b""

    def parent(self, commit: str) -> str | None:
        lines = (self.read(commit, 1 << 20) or b"").split(b"\n", 2)
        return lines[1][7:].decode() if lines[1:] and lines[1].startswith(b"parent ") else None
