"""What the workspace's methods return. The command line's JSON is these, field for field."""

from __future__ import annotations

from memsync.brain.entry import Entry, Version
from memsync.brain.value import Value


class Added(Value):
    action: str  # added or unchanged
    entry: Entry
    similar: tuple[str, ...]


class Hit(Entry):
    score: float


class Found(Value):
    mode: str
    results: tuple[Hit, ...]


class Conflict(Value):
    id: str
    versions: tuple[Version, ...]


class Change(Value):
    id: str
    rev: str
    author: str | None
    via: str
    time: str
    summary: str


class Layer(Value):
    layer: str
    entries: int
    repo_entries: int
    package: bool


class Skipped(Value):
    path: str
    reason: str


class Imported(Value):
    added: int
    updated: int
    unchanged: int
    removed: tuple[str, ...]
    skipped: tuple[Skipped, ...]


class Remote(Value):
    name: str
    url: str
    last_sync: str | None


class Synced(Value):
    sent: int  # changes to entries; records about the team are counted in `membership`
    received: int
    membership: int
    conflicts: int  # all that are open afterwards


class Invitation(Value):
    id: str
    invite: str
    role: str
    expires: str
    warning: str | None  # why it may not work yet


class Invite(Value):
    id: str
    role: str
    expires: str
    state: str  # live, expired or revoked
    by: str
    joined: tuple[str, ...]


class Token(Value):
    token: str
    device: str
    role: str
    warning: str | None


class Revoked(Value):
    invite: Invite
    warning: str | None


class Erased(Value):
    erased: int  # records
    survives: tuple[str, ...]  # where copies may remain
    warning: str | None


class Member(Value):
    name: str
    device: str
    role: str
    removed: bool
    joined: str


class Removal(Value):
    removed: tuple[Member, ...]
    warnings: tuple[str, ...]


class Status(Value):
    team: str
    device: str
    name: str | None
    role: str | None
    entries: int
    conflicts: int
    unpushed: int
    unreadable: int
    last_sync: str | None
    digest: str
    warning: str | None


class Check(Value):
    name: str
    status: str  # ok, warning or failed
    detail: str
    hint: str | None
