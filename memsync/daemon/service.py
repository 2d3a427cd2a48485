"""Has the system start the daemon at login, by a systemd user unit or a launchd agent."""

from __future__ import annotations

import os
import plistlib
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from memsync.daemon.clones import clone_roots, open_worktree
from memsync.daemon.control import command_line
from memsync.errors import MemsyncError
from memsync.log.codec import digest
from memsync.project.project import Project
from memsync.system.files import on_disk, write_file


class Service(NamedTuple):
    path: Path
    content: bytes
    enable: str  # the shell command that switches it on


def describe(project: Project, listen: str | None, platform: str = sys.platform) -> Service:
    """Returns the service file. It is named after the clone, so all its worktrees share it."""
    clone = project.checkout.clone
    label = re.sub(r"[^A-Za-z0-9]+", "-", clone.anchor.name).strip("-")[:40]
    name = f"memsync-{label}-{digest('service', os.fsencode(clone.folder), 4).hex()}"
    command = command_line(project.root, listen)
    env = {"MEMSYNC_HOME": str(project.checkout.home), "PATH": os.environ.get("PATH", os.defpath)}
    if platform == "darwin":
        return _launchd(name, command, env)
    if platform == "win32":
        raise MemsyncError(
            "unsupported",
            "there is no service file for Windows",
            "have Task Scheduler run `memsync daemon start` at login",
        )
    return _systemd(name, command, env)


def of_other_clones(project: Project) -> list[Service]:
    """Returns the services of the store's other clones, which would start the same daemon."""
    roots = (root for root in clone_roots(project.checkout) if root != project.root)
    return [describe(open_worktree(str(root)), None) for root in roots]


def install(service: Service) -> None:
    with on_disk(service.path):
        service.path.parent.mkdir(parents=True, exist_ok=True)
        write_file(service.path, service.content, mode=0o644)


def uninstall(service: Service) -> bool:
    """Deletes the service, and returns whether it was installed."""
    existed = service.path.exists()
    service.path.unlink(missing_ok=True)
    (service.path.parent / "default.target.wants" / service.path.name).unlink(missing_ok=True)
    return existed


def _launchd(name: str, command: list[str], env: dict[str, str]) -> Service:
    path = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    agent = {
        "Label": name,
        "ProgramArguments": command,
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},  # so that `daemon stop` stops it
        "ProcessType": "Background",
    }
    enable = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}"
    try:
        return Service(path, plistlib.dumps(agent), enable)
    except ValueError:
        raise MemsyncError(
            "unusable_path",
            "a launchd agent cannot name a path that has control characters or is not UTF-8",
            "rename the folder, or run `memsync daemon start` at login",
        ) from None


def _systemd(name: str, command: list[str], env: dict[str, str]) -> Service:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    words = [_quoted(command[0]), *(_quoted(word).replace("$", "$$") for word in command[1:])]
    lines = [
        "[Unit]",
        f"Description=memsync daemon ({name})",
        # Or it would be tried for ever once the checkout is deleted.
        "StartLimitIntervalSec=120",
        "StartLimitBurst=5",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in env.items()),
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    return Service(
        config / "systemd" / "user" / f"{name}.service",
        "\n".join(lines).encode(),
        f"systemctl --user daemon-reload && systemctl --user enable --now {name}",
    )


def _quoted(word: str) -> str:
    """Quotes a word so that systemd reads it back unchanged, whatever it holds."""
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\x{byte:02x}"
        for byte in os.fsencode(word)
    )
    return '"' + "".join(escaped).replace("%", "%%") + '"'
