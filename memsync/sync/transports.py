"""One way to call on a remote, whatever carries the records."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.log.admission import Intake
from memsync.log.crypto import KeyPair
from memsync.sync.addresses import is_git
from memsync.sync.replica import Replica, Tally


class Site(NamedTuple):
    """What the git transport needs to know of this end."""

    checkout: Path
    mirrors: Path
    interactive: bool  # whether git may ask for a password
    resolved: Mapping[str, str] = {}  # the repository that each `git+NAME` was found to mean


class Visit(NamedTuple):
    """What is wanted of one exchange."""

    replica: Replica
    device: KeyPair
    send: bool
    receive: bool
    take: Callable[[Sequence[Sequence[bytes]]], list[Intake]]  # stores the batches that come
    progress: Callable[[int], None]
    site: Site
    # Whether to send the unsent records too. The remote's membership records are taken in first,
    # as they are by every visit, even one that is not to `receive`.
    release: bool = False


class Outcome(NamedTuple):
    sent: Tally
    received: Tally
    held: list[bytes]  # tips that the remote is known to hold


def visit(url: str, wanted: Visit) -> Outcome:
    if is_git(url):
        from memsync.sync import git

        return git.visit(url, wanted)
    from memsync.sync import client

    return client.visit(url, wanted)


def fetch_membership(url: str, team: bytes, key: KeyPair, site: Site) -> list[bytes]:
    """The records that a newcomer needs in order to join. `key` is an invite's or a device's."""
    if is_git(url):
        from memsync.sync import git

        return git.fetch_membership(url, team, site)
    from memsync.sync import client

    return client.fetch_membership(url, team, key)
