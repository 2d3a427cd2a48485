"""The relay's limits, for one team and for all together, and the errors for exceeding them."""

from __future__ import annotations

from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.words import size_name

_SAVED = "your work is saved, and goes out with a later sync"


class Quotas(NamedTuple):
    team_bytes: int = 4 << 30
    team_connections: int = 2000
    connections: int = 10_000
    rate: int = 600_000  # records and connections a minute, for one team

    def storage_error(self) -> MemsyncError:
        return MemsyncError(
            "quota",
            f"your team has used up its {size_name(self.team_bytes)} on this relay",
            f"ask its operator to raise --max-team-bytes; {_SAVED}",
        )

    def connections_error(self, *, team: bool) -> MemsyncError:
        who, limit = (
            ("your team", self.team_connections) if team else ("the relay", self.connections)
        )
        flag = "--max-team-connections" if team else "--max-connections"
        return MemsyncError(
            "quota",
            f"{who} is at its limit of {limit:,} connections",
            f"try again later, or ask the relay's operator to raise {flag}; {_SAVED}",
        )

    def rate_error(self) -> MemsyncError:
        return MemsyncError(
            "quota",
            f"your team is over this relay's rate of {self.rate:,} records a minute",
            f"try again in a minute, or ask its operator to raise --max-rate; {_SAVED}",
        )


class RateLimiter:
    """A token bucket that holds a minute's worth.

    It may go into debt, so that a batch of any size can pass, but by no more than a minute repays.
    """

    def __init__(self, rate: int, now: float) -> None:
        self._rate, self._left, self._updated = rate, float(rate), now

    def spend(self, amount: int, now: float) -> bool:
        """Takes `amount` from the bucket, or returns False if it is empty."""
        self._left = min(self._rate, self._left + (now - self._updated) * self._rate / 60)
        self._updated = now
        if self._left < 1:
            return False
        self._left = max(self._left - amount, 1 - self._rate)
        return True
