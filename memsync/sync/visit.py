"""What every transport is given for a visit, which is one exchange with a remote, and returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.log.admission import Intake
from memsync.log.crypto import KeyPair
from memsync.sync.replica import Replica, Tally


class GitSettings(NamedTuple):
    """What the git transport needs to know of this machine."""

    checkout: Path
    mirrors: Path
    interactive: bool  # whether git may ask for a password
    resolved: Mapping[str, str] = {}  # the repository that each `git+NAME` was found to mean


class Visit(NamedTuple):
    """What the caller wants of one exchange with a remote."""

    replica: Replica
    device: KeyPair
    send: bool
    receive: bool
    take: Callable[[Sequence[Sequence[bytes]]], list[Intake]]  # stores the batches that come
    progress: Callable[[int], None]
    site: GitSettings
    # Whether to send the unsent records too. The remote's membership records are taken in first,
    # as they are by every visit, even one that is not to `receive`.
    release: bool = False


class Outcome(NamedTuple):
    """What a visit sent and received."""

    sent: Tally
    received: Tally
    held: list[bytes]  # tips that the remote is known to hold
