"""Named secrets. They are not entries, so nothing that shows or sends entries can reach them."""

from __future__ import annotations

import unicodedata

from memsync.brain.secrets import find_secrets
from memsync.brain.state import MAX_TEXT
from memsync.errors import MemsyncError
from memsync.project.project import Project
from memsync.vault.vault_file import VaultFile

_MAX_NAME_LENGTH = 200


def vault_set(project: Project, name: str, value: str) -> str | None:
    """Stores a secret, replacing any of that name. Returns a note for the user, if any."""
    name = _checked_name(name)
    if any(find_secrets(name)):
        message = "the name looks like a credential"
        raise MemsyncError("invalid", message, "give the name first, and then the value")
    _check_value(value)
    vault = VaultFile(project.checkout)
    with vault.editing() as secrets:
        secrets[name] = value
    return vault.note


def vault_get(project: Project, name: str) -> str:
    """Returns a secret's value, exactly as it was set."""
    secrets = VaultFile(project.checkout).read()
    return secrets[_existing_name(secrets, name)]


def vault_remove(project: Project, name: str) -> None:
    with VaultFile(project.checkout).editing() as secrets:
        del secrets[_existing_name(secrets, name)]


def vault_list(project: Project) -> list[str]:
    """Returns the secrets' names, sorted."""
    return sorted(VaultFile(project.checkout).read())


def too_long_error() -> MemsyncError:
    return MemsyncError(
        "too_large", "the value is over the limit of 256 KiB", "keep only the secret itself"
    )


def not_text_error() -> MemsyncError:
    return MemsyncError("invalid", "the value is not text", "encode binary data, as with base64")


def _checked_name(typed: object) -> str:
    """Normalises a name. The error does not quote it, as it may be a value in the wrong place."""
    name = unicodedata.normalize("NFC", typed.strip()) if isinstance(typed, str) else ""
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        raise MemsyncError(
            "invalid",
            f"a secret's name is one line of 1 to {_MAX_NAME_LENGTH} printable characters",
            "choose one such as staging-db",
        )
    return name


def _existing_name(secrets: dict[str, str], typed: str) -> str:
    if (name := _checked_name(typed)) not in secrets:
        message = f"the vault has no secret named {name!r}"
        raise MemsyncError("not_found", message, "`memsync vault list` shows the names")
    return name


def _check_value(value: object) -> None:
    if not isinstance(value, str) or "\0" in value:
        raise not_text_error()
    if not value:
        hint = "to delete a secret, use `memsync vault remove`"
        raise MemsyncError("invalid", "the value is empty", hint)
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise not_text_error() from None
    if size > MAX_TEXT:
        raise too_long_error()
