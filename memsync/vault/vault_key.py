"""A vault's key: in the system keyring or, without one, in a private file of the user's.

Each vault has its own, named by its hash, so a new key can never take an old one's place. One
in the keyring has a file too, with the random name that it has there: that ties it to one home.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.log.codec import digest
from memsync.project.data_folder import is_dev_container
from memsync.system.files import make_private_folder, write_file

_SERVICE = "memsync vault"
_IN_FILE, _IN_KEYRING = "memsync-vault-1-key-", "memsync-vault-1-keyring-"
# In seconds. A locked keyring waits for a dialog, which only a person can answer.
_TERMINAL_TIMEOUT, _NO_TERMINAL_TIMEOUT = 120.0, 5.0


def id_of(key: bytes) -> str:
    return digest("vault-id", key, 16).hex()


def file_of(home: Path, id_: str) -> Path:
    return home / f"vault-{id_}.key"


def make(home: Path) -> tuple[bytes, bool]:
    """Creates and saves a key. Returns it, and whether the keyring holds it."""
    key, account = os.urandom(32), os.urandom(16).hex()

    def keep(keyring: Any) -> object:
        keyring.set_password(_SERVICE, account, key.hex())
        return keyring.get_password(_SERVICE, account)  # the null backend takes it, and forgets

    make_private_folder(home)
    # A dev container's keyring goes with its home.
    is_kept = not is_dev_container() and _call_keyring(keep) == key.hex()
    line = _IN_KEYRING + account if is_kept else _IN_FILE + key.hex()
    write_file(file_of(home, id_of(key)), f"{line}\n".encode())
    return key, is_kept


def load(home: Path, id_: str, vault: Path) -> bytes:
    """Returns the key with that id, or raises an error that says how to get it back."""
    file = file_of(home, id_)
    anew = f"to start an empty vault instead, move {vault} aside"
    try:
        line = file.read_text("ascii", "replace").strip()
    except FileNotFoundError:
        raise MemsyncError(
            "vault_key",
            f"the vault's key is missing: there is no {file}",
            f"use the MEMSYNC_HOME that made the vault, or restore that file; {anew}",
        ) from None
    if line.startswith(_IN_KEYRING):
        account = line.removeprefix(_IN_KEYRING)
        line = str(_call_keyring(lambda keyring: keyring.get_password(_SERVICE, account)))
        cause = "the vault's key is in the system keyring, which is locked, absent or has lost it"
        hint = "unlock the keyring, or run this in your desktop session"
    else:
        cause = f"the vault's key {file} is damaged, or from a newer version"
        hint = "restore it from a backup"
    with suppress(ValueError):
        if id_of(key := bytes.fromhex(line.removeprefix(_IN_FILE))) == id_:
            return key
    raise MemsyncError("vault_key", cause, f"{hint}; {anew}")


def _call_keyring(question: Callable[[Any], object]) -> object:
    """Returns the keyring's answer, or None if it fails or takes too long."""
    import keyring  # noqa: PLC0415 - slow, and a key in a file does not need it

    answers: list[object] = []

    def ask() -> None:
        with suppress(Exception):  # each backend has errors of its own, which may quote the key
            answers.append(question(keyring))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    has_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    thread.join(_TERMINAL_TIMEOUT if has_terminal else _NO_TERMINAL_TIMEOUT)
    return answers[0] if answers else None
