"""The checks that `doctor` makes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsync.brain.view import View
from memsync.errors import MemsyncError
from memsync.log.admission import faults
from memsync.log.author import Author
from memsync.log.crypto import KeyPair
from memsync.sync import remotes
from memsync.sync.addresses import shown
from memsync.workspace import settings
from memsync.workspace.checkout import Checkout
from memsync.workspace.entries.repo_entries import RepoEntries
from memsync.workspace.home import Home
from memsync.workspace.indexes import meaning
from memsync.workspace.own.personal import Personal
from memsync.workspace.project import Views, silent
from memsync.workspace.results import Check
from memsync.workspace.sessions import hook_log
from memsync.workspace.upkeep.health import UNSYNCED, is_unsynced

_NETWORK_DISKS = ("nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "fuse.sshfs", "vboxsf", "afs")


def _ok(name: str, detail: str) -> Check:
    return Check(name=name, status="ok", detail=detail, hint=None)


def _warn(name: str, detail: str, hint: str) -> Check:
    return Check(name=name, status="warning", detail=detail, hint=hint)


def _fail(name: str, detail: str, hint: str) -> Check:
    return Check(name=name, status="failed", detail=detail, hint=hint)


def examine(
    checkout: Checkout, home: Home, device: KeyPair, views: Views, repo: RepoEntries
) -> Iterator[Check]:
    log = views.team.log
    for view in views.here:
        if found := list(faults(view.log)):
            yield _fail(
                f"{view.scope} log",
                f"{len(found)} damaged; the first is record {found[0][0]}: {found[0][1]}",
                "save what is readable with `memsync export --jsonl FILE --private`, move "
                f"{checkout.store} aside, run `memsync join`, and import the file",
            )
        else:
            yield _ok(
                f"{view.scope} log", f"{view.log.last} records, every hash and signature true"
            )
    if unreadable := sum(view.unreadable() for view in views.here):
        yield _warn(
            "readable",
            f"{unreadable} records cannot be read yet",
            "sync to fetch their keys, or upgrade memsync",
        )
    try:
        seat = Author(log, device).seat()
        if said := remotes.refusal(log):
            raise MemsyncError("removed", said, remotes.UNSHARED)
        yield _ok("membership", f"{views.team.name(seat.id)}, {seat.role}")
    except MemsyncError as error:
        yield _fail("membership", error.message, error.hint)
    private = [("store", checkout.store, 700), ("device key", home.key_file, 600)]
    for name, path, mode in private[: 1 if checkout.token else 2]:
        if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
            yield _fail(name, f"other users can read {path}", f"run `chmod {mode}` on it")
        else:
            yield _ok(name, str(path))
    if home.recovery_file(log.team).exists() and remotes.urls(log):
        yield _warn(
            "recovery key",
            "it is still on this machine, and would be lost or stolen with it",
            "run `memsync team recovery-key`, and keep what it prints somewhere else",
        )
    if (disk := _file_system(checkout.store)) in _NETWORK_DISKS:
        yield _warn(
            "disk", f"the store is on {disk}, where LMDB is unsafe", "use a clone on a local disk"
        )
    if is_unsynced(log):
        yield _warn("remotes", *UNSYNCED)
    elif urls := remotes.urls(log):
        yield _ok("remotes", ", ".join(f"{name} ({shown(url)})" for name, url in urls.items()))
    else:
        yield _warn(
            "remotes",
            "there are none, so this may be the only copy",
            "run `memsync remote add origin URL`, or keep a `memsync export --jsonl FILE`",
        )
    for path_name, reason in repo.skipped():
        yield _warn("instruction file", f"{path_name}: {reason}", "fix it, or ignore this")
    chosen = settings.load(checkout)
    for mistake in chosen.mistakes():
        yield _fail("settings", mistake.message, mistake.hint)
    for detail, hint in chosen.ignored():
        yield _warn("settings", detail, hint)
    if not any(chosen.mistakes()):
        yield from _rules(chosen)
    if failed := hook_log.recent(checkout.local):
        yield _warn(
            "hooks",
            f"{len(failed)} failed in the last day; the latest: {failed[-1]}",
            f"{checkout.local / hook_log.NAME} lists them; no editor was blocked",
        )
    yield _model(checkout)


def examine_personal(personal: Personal, view: View | None) -> Iterator[Check]:
    if view:
        with personal.noting():
            sum(1 for _ in view.all())
            if any(faults(view.log)) or view.unreadable():
                personal.note_garbled()
    if personal.trouble:
        yield _fail("personal log", personal.trouble.message, personal.trouble.hint)
    elif view and os.name == "posix" and personal.folder.stat().st_mode & 0o077:
        yield _fail("personal log", f"other users can read {personal.folder}", "`chmod 700` it")
    elif view:
        yield _ok("personal log", f"{view.log.last} records, every hash and signature true")


def _rules(chosen: settings.Settings) -> Iterator[Check]:
    """An agent checks its rules before it looks, so each is shown an empty folder."""
    from tempfile import TemporaryDirectory

    from memsync.agents.agent import Scene
    from memsync.agents.roster import AGENTS
    from memsync.code.index import CodeIndex
    from memsync.code.view import CodeView
    from memsync.workspace.runs.running import rules_for, switched_off

    def tried(view: CodeView, _: int) -> list[Check]:
        count, failed = 0, []
        for name, agent in AGENTS.items():
            try:
                rules = rules_for(chosen, name)
                agent.run(Scene(view, {}, rules))
                count += len(rules)
            except MemsyncError as error:
                failed.append(_fail("rules", error.message, error.hint))
        return failed or [_ok("rules", f"{count} for the local agents")]

    with TemporaryDirectory() as folder:
        yield from CodeIndex(Path(folder, "empty"), Path(folder)).read(tried, (), silent)
    for name in sorted(switched_off(chosen) - AGENTS.keys()):
        detail = f"agents.off: there is no agent {name[:80]!r}"
        yield _warn("settings", detail, f"use one of {', '.join(AGENTS)}")


def _model(checkout: Checkout) -> Check:
    try:
        if not (model := meaning.model_for(checkout)):
            raise meaning.absence(checkout)
        model.load()
    except MemsyncError as error:
        if error.code in ("model_off", "no_model"):
            return _ok("model", f"{error.message}, so search is by keyword; {error.hint}")
        return _warn("model", error.message, error.hint)
    return _ok("model", str(model.folder))


def _file_system(path: Path) -> str:
    """The type of the disk that holds `path`, where the system says."""
    with suppress(OSError, ValueError):
        mounts = [line.split()[1:3] for line in Path("/proc/mounts").read_text().splitlines()]
        return max((len(at), kind) for at, kind in mounts if path.is_relative_to(at))[1]
    return ""
