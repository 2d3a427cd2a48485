"""The checks that `doctor` makes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsync.agents.agent import Scene
from memsync.agents.roster import AGENTS
from memsync.agents.runner import rules_for, switched_off
from memsync.brain.view import View
from memsync.code.index import CodeIndex
from memsync.code.view import CodeView
from memsync.errors import MemsyncError
from memsync.log.author import Author
from memsync.log.crypto import KeyPair
from memsync.log.data_files import generations
from memsync.log.store import Store
from memsync.project import data_folder, hook_log, settings, vector_indexes
from memsync.project.checkout import Checkout
from memsync.project.home import Home
from memsync.project.personal import Personal
from memsync.project.project import Callbacks, Progress, Project, silent
from memsync.project.repo_entries import RepoEntries
from memsync.project.results import Check
from memsync.project.views import Views
from memsync.sync import remotes
from memsync.sync.addresses import display_url
from memsync.upkeep.inspection import Place, inspect
from memsync.upkeep.repair import repair_place
from memsync.upkeep.status import UNSYNCED, is_unsynced
from memsync.vault.vault_file import VaultFile

_DAMAGE = ("damaged_store", "index_damaged")


def _ok(name: str, detail: str) -> Check:
    return Check(name=name, status="ok", detail=detail, hint=None)


def _warn(name: str, detail: str, hint: str) -> Check:
    return Check(name=name, status="warning", detail=detail, hint=hint)


def _fail(name: str, detail: str, hint: str) -> Check:
    return Check(name=name, status="failed", detail=detail, hint=hint)


def run_doctor(project: Project, *, repair: bool = False) -> list[Check]:
    """Checks every page, hash and signature, and the set-up; with `repair`, rebuilds first."""
    return diagnose(project.checkout, project.callbacks, repair=repair, progress=project.progress)


def diagnose_old_store(
    checkout: Checkout, *, repair: bool, progress: Progress
) -> tuple[list[Check], list[Check]]:
    """Returns the failed checks and the repairs of a store that is still inside its clone."""
    if not (checkout.is_in_place and generations(checkout.store)):
        return [], []
    place = Place("store", "logs", checkout.store)
    faults, repairs = _inspected([place], checkout, repair, progress)
    return _failures(faults), repairs


def diagnose(
    checkout: Checkout, callbacks: Callbacks, *, repair: bool, progress: Progress
) -> list[Check]:
    """No store is opened in this process until a child process has found it sound."""
    faults, repairs = _inspected(_places(checkout), checkout, repair, progress)
    if repair:
        repairs += _repair_vault(checkout)
    checks = _failures(faults)
    damaged = {place.folder for place in faults}
    if checkout.store not in damaged:
        project = Project(checkout, callbacks, progress=progress)
        with project.reading_here() as views:
            checks += _examine(checkout, project.home, project.device, views, project.repo)
    if (personal := Personal(checkout)).folder not in damaged:
        checks += _examine_personal(personal)
    return [*checks, *_vault(checkout), *repairs]


def _inspected(
    places: list[Place], checkout: Checkout, repair: bool, progress: Progress
) -> tuple[dict[Place, MemsyncError], list[Check]]:
    """What is wrong in the end, and what any repairs had to say."""
    progress("checking", 0)
    faults, repairs = inspect(places), []
    due = [place for place, fault in faults.items() if repair and fault.code in _DAMAGE]
    for place in due:
        try:
            repairs += repair_place(place, checkout, progress)
        except MemsyncError as error:
            repairs.append(_fail("repair", error.message, error.hint))
    return inspect([place for place in faults if place.folder.exists()]) if due else faults, repairs


def _failures(faults: dict[Place, MemsyncError]) -> list[Check]:
    return [_fail(place.name, fault.message, fault.hint) for place, fault in faults.items()]


def _places(checkout: Checkout) -> list[Place]:
    stores = [
        Place("store", "logs", checkout.store),
        Place("usage", "usage", checkout.local / "usage"),
        Place("code index", "code", checkout.cache / "code"),
    ]
    if not checkout.token:
        stores.insert(1, Place("personal log", "logs", Personal(checkout).folder))
    indexes = [
        Place("search index", kind, folder)
        for parent in (checkout.cache, *(place.folder for place in stores if place.kind == "logs"))
        for kind in ("text", "vectors")
        for folder in parent.glob(f"{kind}*")
    ]
    return [*(place for place in stores if Store.exists(place.folder)), *indexes]


def _sound(view: View) -> Check:
    return _ok(f"{view.scope} log", f"{view.log.last} records, every hash and signature true")


def _examine(
    checkout: Checkout, home: Home, device: KeyPair, views: Views, repo: RepoEntries
) -> Iterator[Check]:
    log = views.team.log
    yield from map(_sound, views.here)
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
    if (disk := data_folder.file_system(checkout.store)) in data_folder.NETWORK_DISKS:
        yield _warn(
            "disk",
            f"the store is on {disk}, where LMDB is unsafe",
            f"make {checkout.home / 'local-disk'} a link to a folder on a local disk",
        )
    if is_unsynced(log):
        yield _warn("remotes", *UNSYNCED)
    elif urls := remotes.urls(log):
        yield _ok(
            "remotes", ", ".join(f"{name} ({display_url(url)})" for name, url in urls.items())
        )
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


def _examine_personal(personal: Personal) -> Iterator[Check]:
    with personal.reading() as view:
        if personal.trouble:
            yield _fail("personal log", personal.trouble.message, personal.trouble.hint)
        elif view and os.name == "posix" and personal.folder.stat().st_mode & 0o077:
            yield _fail("personal log", f"other users can read {personal.folder}", "`chmod 700` it")
        elif view:
            yield _sound(view)


def _vault(checkout: Checkout) -> Iterator[Check]:
    try:
        VaultFile(checkout).read()
    except MemsyncError as error:
        said = _fail if error.code == "damaged_vault" else _warn  # a keyring may just be locked
        yield said("vault", error.message, error.hint)


def _repair_vault(checkout: Checkout) -> Iterator[Check]:
    with suppress(MemsyncError):  # the check that follows tells of it
        if kept := VaultFile(checkout).correct():
            yield _ok("repair", f"a flipped bit in the vault was corrected; the old file is {kept}")


def _rules(chosen: settings.Settings) -> Iterator[Check]:
    """An agent checks its rules before it looks, so each is shown an empty folder."""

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

    nowhere = Path(os.devnull)  # so that the index stays in memory
    yield from CodeIndex(nowhere / "empty", nowhere).read(tried, (), silent)
    for name in sorted(switched_off(chosen) - AGENTS.keys()):
        detail = f"agents.off: there is no agent {name[:80]!r}"
        yield _warn("settings", detail, f"use one of {', '.join(AGENTS)}")


def _model(checkout: Checkout) -> Check:
    try:
        if not (model := vector_indexes.model_for(checkout)):
            raise vector_indexes.absence(checkout)
        model.load()
    except MemsyncError as error:
        if error.code in ("model_off", "no_model"):
            return _ok("model", f"{error.message}, so search is by keyword; {error.hint}")
        return _warn("model", error.message, error.hint)
    return _ok("model", str(model.folder))
