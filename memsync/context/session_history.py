"""Shortens and then drops older handoffs, episodes and tasks, which grow without end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from memsync.context.entry_worth import Routed

# By kind: how many of the newest are whole, and how many are kept. A match is always kept.
_KEPT = {"handoff": (1, 3), "episode": (3, 12), "task": (5, 12), "project": (2, 5)}


def compacted(routed: Iterable[Routed]) -> list[Routed]:
    seen: Counter[str] = Counter()
    kept = []
    for each in sorted(routed, key=lambda r: (r.entry.updated, r.entry.id), reverse=True):
        kind = each.entry.kind
        is_addressed = kind == "handoff" and any(tag.startswith("to:") for tag in each.entry.tags)
        if kind not in _KEPT or each.is_binding or is_addressed or each.is_match:
            kept.append(each)
            continue
        whole, most = _KEPT[kind]
        if seen[kind] < most:
            kept.append(
                each._replace(worth=each.worth * 0.9 ** seen[kind], in_brief=seen[kind] >= whole)
            )
        seen[kind] += 1
    return kept
