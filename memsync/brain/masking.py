"""Masks the credentials in entries that an assistant reads, and restores them in its edits.

All text for an assistant passes through `secrets.masked`. That cannot recognise half a credential,
so whatever shortens an entry must start from `masked_entry`.
"""

from typing import Any, TypeVar

from memsync.brain.entry import Content, Entry
from memsync.brain.secrets import find_secrets, masked
from memsync.errors import MemsyncError

AnyContent = TypeVar("AnyContent", bound=Content)


def masked_entry(entry: AnyContent) -> AnyContent:
    changes: dict[str, Any] = {"text": masked(entry.text)}
    changes["title"] = entry.title and masked(entry.title)
    if isinstance(entry, Entry):
        changes["versions"] = tuple(map(masked_entry, entry.versions))
    return entry._replace(**changes)


def masked_json(value: Any) -> Any:
    """Masks each string apart, since masking the JSON text could break its escapes."""
    if isinstance(value, dict):
        return {name: masked_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [masked_json(each) for each in value]
    return masked(value) if isinstance(value, str) else value


def with_credentials_of(old: str, new: str) -> str:
    """Puts the credentials of `old` back into `new`, which was written from its masked form.

    A line with a mask may be kept, moved or deleted. Changing it is refused, as the credential
    could land in the wrong place, or in one where it is no longer masked.
    """
    if not (found := list(find_secrets(old))):
        return new
    joined = old  # a private key's lines are masked as one; no text holds a NUL
    for _, _, start, end in found:
        joined = joined[:start] + joined[start:end].replace("\n", "\0") + joined[end:]
    originals: dict[str, list[str]] = {}
    for shown, line in zip(masked(old).split("\n"), joined.split("\n"), strict=True):
        originals.setdefault(shown, []).append(line.replace("\0", "\n"))
    masks, lines = {f"[{each.kind}]" for each in found}, new.split("\n")
    for shown in {line for line in lines if any(mask in line for mask in masks)}:
        places = [number for number, line in enumerate(lines) if line == shown]
        # Lines that look alike are told apart by their order, so all of them must be there.
        if len(originals.get(shown, ())) != len(places):
            raise _refusal(shown)
        for number, line in zip(places, originals[shown], strict=True):
            lines[number] = line
    if masked(restored := "\n".join(lines)) != masked(new):
        raise _refusal(min(masks))
    return restored


def _refusal(line: str) -> MemsyncError:
    return MemsyncError(
        "masked",
        f"a mask stands for a credential that the entry holds, and this would lose it: {line}",
        "keep each line that has a mask exactly as it is, or ask the user to make this edit",
    )
