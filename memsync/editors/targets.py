"""Finds the files that an install touches, and rewrites them in their own encoding and mode."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memsync.editors import jsonc
from memsync.editors.catalog import EDITORS, Editor, Location, user_path
from memsync.editors.configs import Addition, PriorState, hook_additions, server_addition
from memsync.errors import MemsyncError
from memsync.system.files import (
    encoding_of,
    make_private_folder,
    read_bytes,
    read_json_or_empty,
    write_file,
)

_MAX_CONFIG_BYTES = 8 << 20


class FileText(NamedTuple):
    """A file's text with its own line ends, and what it takes to write the same bytes again."""

    text: str | None  # None: there is no such file
    bom: str = ""
    encoding: str = "utf-8"


class Template(NamedTuple):
    """A file in this folder that an install copies. A copy without the marker is the user's."""

    name: str
    marker: str

    def text(self, present: str | None) -> str:
        """Returns the text with the present copy's line ends, which git may have converted."""
        text = Path(__file__).with_name(self.name).read_text("utf-8")
        return text.replace("\n", jsonc.line_end(present or ""))


SKILL = Template("SKILL.md", "<!-- memsync:skill")
PLUGIN = Template("opencode-plugin.js", "// memsync:plugin")


class Target(NamedTuple):
    """One file that an install writes: a config, the skill or a plugin."""

    path: Path
    top: Path  # the repository's root, or the user's home
    user: bool
    additions: tuple[Addition, ...]  # to a config
    template: Template | None  # for a file that is ours as a whole

    @property
    def name(self) -> str:
        if not self.path.is_relative_to(self.top):
            return str(self.path)
        relative = self.path.relative_to(self.top).as_posix()
        return f"~/{relative}" if self.user else relative

    @property
    def real(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def toml(self) -> bool:
        return self.path.suffix == ".toml"

    @property
    def leaves_repository(self) -> bool:
        """Says whether a project's link leads outside it or into `.git`. The user's own may."""
        if self.user:
            return False
        if not self.real.is_relative_to(self.top):
            return True
        return ".git" in (part.lower() for part in self.real.relative_to(self.top).parts)

    @property
    def folders(self) -> list[Path]:
        """Lists the folders that may exist only for this file, innermost first."""
        return [each for each in self.path.parents if not self.top.is_relative_to(each)]

    def read(self) -> FileText:
        if self.leaves_repository:
            raise MemsyncError(
                "outside_repository",
                f"{self.name} is behind a link that leaves the repository",
                "replace the link with a real file or folder, or use --user",
            )
        if not os.path.lexists(self.path):
            return FileText(None)
        data = read_bytes(self.path, _MAX_CONFIG_BYTES, self.name)
        encoding = encoding_of(data, self.name)
        text = data.decode(encoding)
        bom = "\ufeff" if text.startswith("\ufeff") else ""
        return FileText(text.removeprefix(bom), bom, encoding)

    def check_writable(self) -> None:
        nearest = next(each for each in self.path.parents if os.path.lexists(each))
        needed = (self.real, self.real.parent) if self.path.exists() else (nearest,)
        if not nearest.is_dir():
            raise self.unwritable(f"{nearest.name} is not a folder")
        if not all(os.access(each, os.W_OK) for each in needed):
            raise self.unwritable("it is read-only")

    def unwritable(self, cause: str | None) -> MemsyncError:
        message = f"cannot write {self.name}: {cause}"
        return MemsyncError("unwritable_file", message, "put that right, and run this again")

    def write(self, saved: FileText, priors: PriorStates) -> None:
        """Writes the file or, given no text, deletes it with the folders that we made for it."""
        if saved.text is None:
            self.path.unlink()
            for folder in self.folders:
                if folder.is_symlink() or any(folder.iterdir()):
                    break
                if priors.read(folder):
                    priors.write(folder, {})
                    break
                folder.rmdir()
            return
        for folder in reversed(self.folders):
            if folder.exists() and not any(folder.iterdir()):
                priors.write(folder, {"folder": ""})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else None
        data = (saved.bom + saved.text).encode(saved.encoding)
        write_file(self.path, data, mode=0o600 if self.user or mode else 0o666)
        if mode is not None:
            self.path.chmod(mode)


class PriorStates:
    """Stores what the user had before an install, by path. It holds none of a config's text."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "installs"

    def read(self, path: Path) -> PriorState:
        return {name: str(value) for name, value in read_json_or_empty(self._file(path)).items()}

    def write(self, path: Path, prior: PriorState) -> None:
        if prior:
            make_private_folder(self._folder)
            write_file(self._file(path), json.dumps(prior).encode(), durable=False)
        else:
            with suppress(OSError):
                self._file(path).unlink()
                self._folder.rmdir()

    def _file(self, path: Path) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]


def targets(editor: Editor, root: Path, user: bool) -> list[Target]:
    """Lists an editor's configs, the one for servers first, then its plugin and its skill."""

    def target(location: Location, template: Template | None = None) -> Target:
        if user or location.project is None:
            return Target(user_path(location), Path.home(), True, (), template)
        return Target(root / location.project, root, False, (), template)

    # Teams link one list of servers into several editors, and Claude Code expands no folder in it.
    claude = EDITORS["claude"]
    linked = target(editor.servers).real == target(claude.servers).real
    server = server_addition(editor._replace(server=claude.server) if linked else editor)
    by_file = {target(each): [server] for each in (editor.servers, editor.older_servers) if each}
    if hooks := editor.hooks:
        by_file.setdefault(target(hooks.file), []).extend(hook_additions(editor, hooks))
    found = [file._replace(additions=tuple(additions)) for file, additions in by_file.items()]
    if editor.plugin:
        found.append(target(editor.plugin, PLUGIN))
    skills = target(editor.skills, SKILL)
    return [*found, skills._replace(path=skills.path / "memsync" / "SKILL.md")]
