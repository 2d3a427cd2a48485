"""The settings that a search or a hook reads, cached to spare them the TOML parser."""

from __future__ import annotations

import os

from memsync.errors import MemsyncError
from memsync.project import settings
from memsync.project.checkout import Checkout
from memsync.project.setting_list import SETTINGS
from memsync.system import caches
from memsync.system.file_stamp import all_unchanged, sign


def changed_numbers(checkout: Checkout) -> dict[str, int]:
    """Returns the half-lives and the recall budget, by name, where they are not the usual ones."""
    path = checkout.notes / "settings"
    label = b"%b\0%b" % (os.fsencode(checkout.root), os.fsencode(checkout.home))
    if (stored := caches.load(path, label)) and all_unchanged(stored[0]):
        return dict(stored[1])
    files = checkout.root / settings.TEAM_FILE, checkout.home / settings.USER_FILE
    signatures = {str(file): sign(str(file)) for file in files}
    names = [name for name in SETTINGS if name.startswith(("half_life.", "recall."))]
    try:
        chosen = settings.load(checkout)
        found = {name: chosen[name] for name in names if chosen[name] != SETTINGS[name].default}
    except MemsyncError:  # reading goes on with the usual ones; `doctor` names the mistake
        found = {}
    caches.save(path, label, (signatures, found))
    return found
