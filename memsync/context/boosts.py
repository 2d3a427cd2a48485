"""Among like matches, prefer files that much depends on, and files that often change."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from memsync.context.candidates import Candidates, scaled

_CENTRALITY, _CHURN = 0.1, 0.2  # powers, so that neither can outweigh the task
_COMPANION = 2.0


def boosted(
    candidates: Candidates,
    centrality: Mapping[str, float],
    churn: Mapping[str, int],
    companions: Collection[str] = (),
) -> Candidates:
    """`companions` are the files that tend to change together with the active one."""

    def factor(path: str) -> float:
        rank = centrality.get(path, 0) * len(centrality) or 1  # 1 is the mean
        together = _COMPANION if path in companions else 1
        return float(rank**_CENTRALITY * (1 + churn.get(path, 0)) ** _CHURN * together)

    return scaled({s: c._replace(worth=c.worth * factor(s.path)) for s, c in candidates.items()}, 1)
